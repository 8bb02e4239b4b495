package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hopgate/hopgate/shared/serve/admin"
)

const (
	defaultListen = "127.0.0.1:8080"
	defaultURL    = "http://" + defaultListen
)

func operatorToken() string { return strings.TrimSpace(os.Getenv("HOPGATE_TOKEN")) }

func gatewayURL() string {
	return strings.TrimRight(cmp.Or(strings.TrimSpace(os.Getenv("HOPGATE_URL")), defaultURL), "/")
}

// unanswered explains a request that got no answer.
func unanswered(err error) error {
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return fmt.Errorf("no gateway answers at %s (%w); start `hopgate dev`, or set HOPGATE_URL", gatewayURL(), failed.Err)
	}
	return err
}

// request runs an operation on the gateway that the environment names.
func request[In, Out any](cmd *cobra.Command, op admin.Operation[In, Out], in In) (out Out, err error) {
	client := admin.Client{URL: gatewayURL(), Token: operatorToken()}
	if client.Token == "" {
		return out, errors.New("HOPGATE_TOKEN is not set; export the operator token that `hopgate dev` or the deploy printed")
	}
	out, err = op.Call(cmd.Context(), client, in)
	return out, unanswered(err)
}

// run calls an operation and prints its output: as JSON under --json, and
// otherwise with show.
func run[In, Out any](cmd *cobra.Command, op admin.Operation[In, Out], in In, show func(io.Writer, Out)) error {
	out, err := request(cmd, op, in)
	if err != nil {
		return err
	}
	return output(cmd, out, show)
}

// noun returns a group whose verbs all take --json.
func noun(name, short string, verbs ...*cobra.Command) *cobra.Command {
	return withJSON(group(name, short, verbs...))
}

// group can be run, because cobra would otherwise answer an unknown verb with success.
func group(name, short string, verbs ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{
		Use: name, Short: short, Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(verbs...)
	return cmd
}

// globalVerb returns a command that acts on the whole deployment. If use names
// an argument, act is given it.
func globalVerb(use, short string, act func(cmd *cobra.Command, argument string) error) *cobra.Command {
	return &cobra.Command{
		Use: use, Short: short, Args: cobra.ExactArgs(strings.Count(use, " ")), ValidArgsFunction: filesIf(strings.HasSuffix(use, "FILE")),
		RunE: func(cmd *cobra.Command, args []string) error { return act(cmd, strings.Join(args, "")) },
	}
}

// verb returns a command that acts within the workspace given by -w. If use
// names an argument, it arrives as the ID.
func verb(use, short string, act func(*cobra.Command, admin.Named) error) *cobra.Command {
	var workspace string
	cmd := globalVerb(use, short, func(cmd *cobra.Command, id string) error {
		if id == "" && strings.Contains(use, " ") {
			return errors.New("the argument is empty")
		}
		workspace, err := chooseWorkspace(cmd, workspace)
		if err != nil {
			return err
		}
		return act(cmd, admin.Named{Workspace: workspace, ID: id})
	})
	workspaceFlag(cmd, &workspace)
	return cmd
}

// chooseWorkspace returns the named workspace, or else the only one that the operator can see.
func chooseWorkspace(cmd *cobra.Command, named string) (string, error) {
	if named != "" {
		return named, nil
	} else if cmd.Flags().Changed("workspace") { // a script's unset variable must not choose for it
		return "", errors.New("-w is empty; name the workspace with -w, or leave it out")
	}
	visible, err := gather(2, func(from string) (admin.Page[admin.WorkspaceInfo], error) {
		return request(cmd, admin.ListWorkspaces, admin.Paging{From: from, Limit: 2})
	})
	switch {
	case err != nil:
		return "", err
	case len(visible) == 0:
		return "", errors.New("there is no workspace yet; `hopgate apply FILE` makes one")
	case len(visible) > 1:
		return "", errors.New("there are several workspaces; name the workspace with -w, or set HOPGATE_WORKSPACE")
	}
	return visible[0].ID, nil
}

func workspaceFlag(cmd *cobra.Command, into *string) {
	cmd.Flags().StringVarP(into, "workspace", "w", os.Getenv("HOPGATE_WORKSPACE"), "the workspace, if there are several")
	completeFlag(cmd, "workspace", workspaceNames)
}

// onDeployment is a global verb's action that is one operation without input.
func onDeployment[Out any](op admin.Operation[struct{}, Out], show func(io.Writer, Out)) func(*cobra.Command, string) error {
	return func(cmd *cobra.Command, _ string) error { return run(cmd, op, struct{}{}, show) }
}

// onNamed is a verb's action that is one operation on the named thing.
func onNamed[Out any](op admin.Operation[admin.Named, Out], show func(io.Writer, Out)) func(*cobra.Command, admin.Named) error {
	return func(cmd *cobra.Command, in admin.Named) error { return run(cmd, op, in, show) }
}

// onWorkspace is a verb's action that is one operation on the workspace.
func onWorkspace[Out any](op admin.Operation[admin.InWorkspace, Out], show func(io.Writer, Out)) func(*cobra.Command, admin.Named) error {
	return func(cmd *cobra.Command, in admin.Named) error {
		return run(cmd, op, admin.InWorkspace{Workspace: in.Workspace}, show)
	}
}
