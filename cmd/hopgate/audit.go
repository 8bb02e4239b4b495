package main

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/hopgate/hopgate/shared/serve/admin"
)

func auditCommand() *cobra.Command {
	return noun("audit", "Search, export and verify the audit chain",
		verb("export", "Write a workspace's sealed events and checkpoints as JSON Lines", export),
		verb("checkpoint", "Write a workspace's newest checkpoint, to keep elsewhere", func(cmd *cobra.Command, in admin.Named) error {
			_, err := download(cmd, admin.Checkpoint, admin.InWorkspace{Workspace: in.Workspace})
			return err
		}),
		verb("receipt HOP", "Write the proof of one hop's events", func(cmd *cobra.Command, in admin.Named) error {
			_, err := download(cmd, admin.Receipt, in)
			return err
		}),
		&cobra.Command{
			Use: "pubkey", Short: "Write the public keys that verify the chain", Args: cobra.NoArgs,
			RunE: func(cmd *cobra.Command, _ []string) error {
				_, err := download(cmd, admin.PublicKeys, struct{}{})
				return err
			},
		},
		addKeyCommand(),
		verifyCommand(),
		eventsCommand(),
		verb("status", "Show how far a workspace's chain is sealed", onWorkspace(admin.ShowChain, showChain)),
		verb("check", "Have the gateway verify a workspace's chain as it is stored", checkChain),
	)
}

func export(cmd *cobra.Command, in admin.Named) (err error) {
	if !isTerminal(cmd.OutOrStdout()) { // where the lines are their own progress
		progress := newProgress(cmd, "exported")
		defer progress.erase()
		cmd.SetOut(io.MultiWriter(cmd.OutOrStdout(), progress))
	}
	for page := (admin.Paged{Workspace: in.Workspace}); ; {
		if page.From, err = download(cmd, admin.Export, page); err != nil || page.From == "" {
			return err
		}
	}
}

// download writes a document to standard output, and returns where the next
// page starts.
func download[In any](cmd *cobra.Command, op admin.Operation[In, admin.Document], in In) (next string, err error) {
	document, err := request(cmd, op, in)
	if err != nil {
		return "", err
	}
	if document.Unsealed {
		fmt.Fprintln(cmd.ErrOrStderr(), "warning: the sealer is behind, so the newest events are not included")
	}
	if isTerminal(cmd.OutOrStdout()) { // elsewhere the bytes must stay as they were signed
		document.Body = []byte(inert(string(document.Body), layout))
	}
	_, err = cmd.OutOrStdout().Write(document.Body)
	return document.Next, err
}
