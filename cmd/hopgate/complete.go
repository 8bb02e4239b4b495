package main

import (
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/hopgate/hopgate/shared/serve/admin"
)

// completionPatience allows for a cold start, but keeps a shell from hanging for good.
const completionPatience = 10 * time.Second

// completer offers the names on one page of a list, which begins at what has been typed.
func completer[In, T any](
	op admin.Operation[In, admin.Page[T]], input func(workspace, from string) In, name func(T) string,
) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, typed string) (names []string, _ cobra.ShellCompDirective) {
		ctx, cancel := context.WithTimeout(cmd.Context(), completionPatience)
		defer cancel()
		cmd.SetContext(ctx)
		workspace, err := cmd.Flags().GetString("workspace")
		if _, within := any(*new(In)).(admin.Paged); within && err == nil {
			workspace, _ = chooseWorkspace(cmd, workspace)
		}
		page, _ := request(cmd, op, input(workspace, typed)) // a failure only means no suggestions
		for _, item := range page.Items {
			if strings.HasPrefix(name(item), typed) {
				names = append(names, name(item))
			}
		}
		return names, cobra.ShellCompDirectiveNoFileComp
	}
}

func pagedFrom(workspace, from string) admin.Paged {
	return admin.Paged{Workspace: workspace, From: from}
}
func pagingFrom(_, from string) admin.Paging { return admin.Paging{From: from} }

var (
	workspaceNames = completer(admin.ListWorkspaces, pagingFrom, func(w admin.WorkspaceInfo) string { return w.ID })
	operatorNames  = completer(admin.ListOperators, pagingFrom, func(o admin.OperatorInfo) string { return o.Name })
	agentNames     = completer(admin.ListAgents, pagedFrom, func(a admin.AgentInfo) string { return a.ID })
	keyNames       = completer(admin.ListKeys, pagedFrom, func(k admin.KeyInfo) string { return k.ID })
)

// naming makes a command's first argument complete to the names.
func naming(names cobra.CompletionFunc, cmd *cobra.Command) *cobra.Command {
	cmd.ValidArgsFunction = func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return names(cmd, args, typed)
	}
	return cmd
}

func completeFlag(cmd *cobra.Command, flag string, names cobra.CompletionFunc) {
	if err := cmd.RegisterFlagCompletionFunc(flag, names); err != nil {
		panic(err) // the flag does not exist
	}
}

// filesIf leaves the shell to offer file names only where one is wanted.
func filesIf(wanted bool) cobra.CompletionFunc {
	if wanted {
		return nil
	}
	return cobra.NoFileCompletions
}
