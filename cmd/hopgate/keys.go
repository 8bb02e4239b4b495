package main

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/serve/admin"
	"github.com/hopgate/hopgate/shared/workspace/registry"
)

func keysCommand() *cobra.Command {
	show := table("No keys yet. Make one with `hopgate keys create ID`.",
		"ID\tAGENT\tSCOPES\tEXPIRES\tSTATUS\tOLD SECRET UNTIL\tISSUER\tSUBJECT", func(k admin.KeyInfo) []string {
			scopes := strings.Trim(fmt.Sprint(k.Scopes), "[]")
			return []string{
				k.ID, k.Agent, cmp.Or(scopes, "all"), timestamp(k.Expires), k.Status, timestamp(k.OverlapEnds), k.Issuer, k.Subject,
			}
		})
	return noun("keys", "List, create, rotate and revoke callers' keys",
		verb("list", "List a workspace's keys", listing(admin.ListKeys, show)),
		createKeyCommand(),
		naming(keyNames, rotateKeyCommand()),
		naming(keyNames, verb("revoke ID", "Revoke a key for good", onNamed(admin.RevokeKey, showResult))),
	)
}

func createKeyCommand() *cobra.Command {
	var key admin.NewKey
	cmd := verb("create ID", "Create a key and print its secret, once", func(cmd *cobra.Command, in admin.Named) error {
		key.Named = in
		return run(cmd, admin.CreateKey, key, func(w io.Writer, created admin.CreatedKey) {
			if created.Secret == "" {
				fmt.Fprintf(w, "The key %s takes the tokens of %s.\n", created.ID, created.Issuer)
				return
			}
			fmt.Fprintln(cmd.ErrOrStderr(), "Keep this secret now; only its hash is stored.")
			fmt.Fprintln(w, created.Secret)
		})
	})
	cmd.Flags().StringVar(&key.Agent, "agent", "", "the agent that the key speaks for")
	cmd.Flags().StringVar(&key.Issuer, "issuer", "", "take this issuer's tokens, in place of a secret")
	cmd.Flags().StringVar(&key.Subject, "subject", "", "the subject of those tokens, in which * stands for any text")
	cmd.Flags().Func("scope", "limit the key to a2a:send or a2a:read (repeatable)", func(list string) error {
		for name := range strings.SplitSeq(list, ",") {
			var scope registry.Scope
			if err := scope.UnmarshalText([]byte(name)); err != nil {
				return err
			}
			key.Scopes = append(key.Scopes, scope)
		}
		return nil
	})
	expiresFlag(cmd, &key.Expires, "when the key expires")
	return cmd
}

func rotateKeyCommand() *cobra.Command {
	var rotation admin.KeyRotation
	overlap := defaults.KeyOverlap
	cmd := verb("rotate ID", "Give a key a new secret and print it, once", func(cmd *cobra.Command, in admin.Named) error {
		rotation.Named, rotation.OverlapSeconds = in, new(int(overlap/time.Second))
		return run(cmd, admin.RotateKey, rotation, func(w io.Writer, rotated admin.RotatedKey) {
			fmt.Fprintf(cmd.ErrOrStderr(),
				"Keep this secret now. The old one stops at %s.\nIf a file declares the key, set its sha256 to %s.\n",
				timestamp(rotated.OverlapEnds), rotated.SHA256)
			fmt.Fprintln(w, rotated.Secret)
		})
	})
	cmd.Flags().Func("overlap", fmt.Sprintf("how long the old secret still works; 0 stops it at once (default %gh)", overlap.Hours()),
		func(text string) (err error) {
			overlap, err = parseDuration(text)
			return err
		})
	expiresFlag(cmd, &rotation.Expires, "when the key expires, if not as before")
	return cmd
}
