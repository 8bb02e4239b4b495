package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/hopgate/hopgate/shared/serve/admin"
)

func auditCommand() *cobra.Command {
	return noun("audit", "Search, export and verify the audit chain",
		auditExportCommand(),
		verb("checkpoint", "Write a workspace's newest checkpoint, to keep elsewhere", func(cmd *cobra.Command, in admin.Named) error {
			return download(cmd, admin.Checkpoint, admin.InWorkspace{Workspace: in.Workspace})
		}),
		verb("receipt HOP", "Write the proof of one hop's events", func(cmd *cobra.Command, in admin.Named) error {
			return download(cmd, admin.Receipt, in)
		}),
		&cobra.Command{
			Use: "pubkey", Short: "Write the public keys that verify the chain", Args: cobra.NoArgs,
			RunE: func(cmd *cobra.Command, _ []string) error {
				return download(cmd, admin.PublicKeys, struct{}{})
			},
		},
		addKeyCommand(),
		verifyCommand(),
		athenaCommand(),
		eventsCommand(),
		verb("status", "Show how far a workspace's chain is sealed", onWorkspace(admin.ShowChain, showChain)),
		verb("check", "Have the gateway verify a workspace's chain as it is stored", checkChain),
	)
}

// download writes an operation's document to standard output.
func download[In any](cmd *cobra.Command, op admin.Operation[In, admin.Document], in In) error {
	document, err := request(cmd, op, in)
	if err != nil {
		return err
	}
	return writeDocument(cmd, document)
}

func writeDocument(cmd *cobra.Command, document admin.Document) error {
	if document.Unsealed {
		fmt.Fprintln(cmd.ErrOrStderr(), "warning: the sealer is behind, so the newest events are not included")
	}
	if isTerminal(cmd.OutOrStdout()) { // elsewhere the bytes must stay as they were signed
		document.Body = []byte(inert(string(document.Body), layout))
	}
	_, err := cmd.OutOrStdout().Write(document.Body)
	return err
}
