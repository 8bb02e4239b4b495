package main

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/hopgate/hopgate/shared/audit/signedlog"
)

type addedKey struct {
	ID string `json:"key-id"`
}

func addKeyCommand() *cobra.Command {
	var r restoration
	cmd := &cobra.Command{
		Use:   "add-key",
		Short: "Let a new key sign a deployment's audit chains",
		Long: `Let a new key sign a deployment's audit chains.

A gateway signs only with a key that its store already has. Run this before you
configure a key of your own, and then give auditors the new "hopgate audit pubkey".
To have the gateway make the key, run "hopgate rotate audit-key" instead.
A table is reached with your own AWS credentials.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			defer r.close()
			if err := r.open(cmd.Context()); err != nil {
				return err
			}
			id, err := signedlog.AddKey(cmd.Context(), r.Store, r.signer)
			if err != nil {
				return err
			}
			return output(cmd, addedKey{id}, func(w io.Writer, key addedKey) { fmt.Fprintln(w, "The key", key.ID, "can now sign.") })
		},
	}
	cmd.Flags().StringVar(&r.table, "table", "", "the deployment's table")
	cmd.Flags().StringVar(&r.signingKey, "signing-key", "", "the ARN of the new signing key")
	cmd.Flags().StringVar(&r.data, "data", "", "a data directory whose keys.pem has the new signing key")
	cmd.MarkFlagsOneRequired("table", "data")
	cmd.MarkFlagsMutuallyExclusive("table", "data")
	cmd.MarkFlagsRequiredTogether("table", "signing-key")
	return cmd
}
