package main

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/hopgate/hopgate/shared/serve/admin"
)

func usersCommand() *cobra.Command {
	var issuer string
	hash := verb("hash SUBJECT", "Print the keyed hash under which a user is audited", func(cmd *cobra.Command, in admin.Named) error {
		query := admin.UserQuery{Named: admin.Named{Workspace: in.Workspace, ID: issuer}, Subject: in.ID}
		return run(cmd, admin.RecordUser, query, func(w io.Writer, u admin.RecordedUser) { fmt.Fprintln(w, u.User) })
	})
	hash.Flags().StringVar(&issuer, "issuer", "", "the ID of the user's issuer")
	_ = hash.MarkFlagRequired("issuer") // it fails only for a flag that does not exist
	return noun("users", "Find a person in audit events and usage", hash)
}
