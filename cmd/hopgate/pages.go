package main

import (
	"io"
	"iter"

	"github.com/spf13/cobra"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/serve/admin"
)

// A pager fetches the page of a list that begins at from.
type pager[T any] func(from string) (admin.Page[T], error)

// each yields a list's items, page after page.
func each[T any](fetch pager[T]) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for from := ""; ; {
			page, err := fetch(from)
			if err != nil {
				yield(*new(T), err)
				return
			}
			for _, item := range page.Items {
				if !yield(item, nil) {
					return
				}
			}
			if from = page.Next; from == "" {
				return
			}
		}
	}
}

// gather returns a list's first items, or all of them if most is zero.
func gather[T any](most uint, fetch pager[T]) (items []T, _ error) {
	for item, err := range each(fetch) {
		if err != nil {
			return nil, err
		}
		if items = append(items, item); uint(len(items)) == most {
			break
		}
	}
	return items, nil
}

// printList prints what gather returns.
func printList[T any](cmd *cobra.Command, most uint, fetch pager[T], show func(io.Writer, []T)) error {
	items, err := gather(most, fetch)
	if err != nil {
		return err
	}
	return output(cmd, items, show)
}

func limitFlag(cmd *cobra.Command, into *uint) *cobra.Command {
	cmd.Flags().UintVarP(into, "limit", "n", defaults.PageSize, "the most to list; 0 for all")
	return cmd
}

func workspacePages[T any](cmd *cobra.Command, op admin.Operation[admin.Paged, admin.Page[T]], workspace string) pager[T] {
	return func(from string) (admin.Page[T], error) { return request(cmd, op, pagedFrom(workspace, from)) }
}

func deploymentPages[T any](cmd *cobra.Command, op admin.Operation[admin.Paging, admin.Page[T]]) pager[T] {
	return func(from string) (admin.Page[T], error) { return request(cmd, op, admin.Paging{From: from}) }
}

// searchPages waits for the sealer before the first page. The search is part of in.
func searchPages[In any](cmd *cobra.Command, op admin.Operation[In, admin.HistoryPage], in *In, search *admin.Search) pager[admin.Entry] {
	return func(from string) (admin.Page[admin.Entry], error) {
		search.From, search.Wait = from, from == ""
		page, err := request(cmd, op, *in)
		return page.Page, err
	}
}

// listing is a verb's action that prints a workspace's list.
func listing[T any](op admin.Operation[admin.Paged, admin.Page[T]], show func(io.Writer, []T)) func(*cobra.Command, admin.Named) error {
	return func(cmd *cobra.Command, in admin.Named) error {
		return printList(cmd, 0, workspacePages(cmd, op, in.Workspace), show)
	}
}

// listingAll is a global verb's action that prints a list.
func listingAll[T any](op admin.Operation[admin.Paging, admin.Page[T]], show func(io.Writer, []T)) func(*cobra.Command, string) error {
	return func(cmd *cobra.Command, _ string) error { return printList(cmd, 0, deploymentPages(cmd, op), show) }
}
