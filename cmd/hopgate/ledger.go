package main

import (
	"fmt"
	"io"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/hopgate/hopgate/shared/control/delegation"
	"github.com/hopgate/hopgate/shared/control/delegation/ledger"
	"github.com/hopgate/hopgate/shared/serve/admin"
)

func ledgerCommand() *cobra.Command {
	return noun("ledger", "Inspect and cancel delegation trees",
		listRootsCommand(),
		verb("tree ROOT", "Draw a tree", drawTree),
		verb("cancel ROOT", "Refuse a tree's new hops, and cancel its running tasks", onNamed(admin.CancelRoot, showCancelled)),
	)
}

func listRootsCommand() *cobra.Command {
	show := table("No tree was found.", "ROOT\tOWNER\tBEGAN\tHOPS\tOPEN\tREFUSED\tSTATUS\tTITLE", func(r ledger.Summary) []string {
		status := string(r.Stage())
		if r.Overspent {
			status += ", overspent"
		}
		return []string{
			r.Root, r.Owner, timestamp(r.Began), strconv.Itoa(r.Admitted), strconv.Itoa(r.Open), strconv.Itoa(r.Refused), status, r.Title,
		}
	})
	var limit uint
	var search admin.RootSearch
	cmd := limitFlag(verb("list", "List trees, newest first", func(cmd *cobra.Command, in admin.Named) error {
		return printList(cmd, limit, func(from string) (admin.Page[ledger.Summary], error) {
			search.Paged = admin.Paged{Workspace: in.Workspace, From: from}
			return request(cmd, admin.ListRoots, search)
		}, show)
	}), &limit)
	flags := cmd.Flags()
	flags.StringVar(&search.Root, "root", "", "only trees whose root's ID holds this text")
	flags.StringVar((*string)(&search.Status), "status", "", "only trees that are running, ended, stopping or cancelled")
	flags.BoolVar(&search.Budgeted, "budgeted", false, "only trees with a budget")
	flags.BoolVar(&search.Overspent, "overspent", false, "only trees in which a hop overspent")
	flags.BoolVar(&search.Refused, "refused", false, "only trees in which a hop was refused")
	return cmd
}

// drawTree reads every page of a tree, and prints them as one.
func drawTree(cmd *cobra.Command, in admin.Named) error {
	var pages []*ledger.View
	for from := ""; pages == nil || from != ""; {
		page, err := request(cmd, admin.ShowTree, admin.TreePage{Workspace: in.Workspace, ID: in.ID, From: from})
		if err != nil {
			return err
		}
		pages, from = append(pages, page), page.Next
	}
	return output(cmd, ledger.Join(pages), func(w io.Writer, tree *ledger.View) { fmt.Fprint(w, tree.Text()) })
}

func showCancelled(w io.Writer, r delegation.CancelResponse) {
	fmt.Fprintf(w, "%s is cancelled, and so are %d running tasks.\n", r.Root, len(r.Cancelled))
	if len(r.Remaining) > 0 {
		fmt.Fprintf(w, "%d agents did not confirm; `hopgate ledger tree` says which and why. Run this again to retry them.\n",
			len(r.Remaining))
	}
}
