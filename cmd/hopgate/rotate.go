package main

import (
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/hopgate/hopgate/shared/audit/signedlog"
	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/port/keyring"
	"github.com/hopgate/hopgate/shared/port/signing"
	"github.com/hopgate/hopgate/shared/serve/admin"
	"github.com/hopgate/hopgate/shared/serve/rotation"
)

// How `rotate audit-key` waits for the sealer. On AWS that runs each minute,
// and a new key can take five more to be usable.
const (
	rotationPoll     = 2 * time.Second
	rotationPatience = 10 * time.Minute
)

func rotateCommand() *cobra.Command {
	data := dataKeysCommand("data-keys [PURPOSE...]", "Replace the keys that protect stored data, chains, links and callbacks")
	data.Args = cobra.ArbitraryArgs
	for _, name := range rotation.Names() {
		data.ValidArgs = append(data.ValidArgs, string(name))
	}
	return noun("rotate", "Replace the deployment's own keys",
		data,
		dataKeysCommand("card-key", "Replace the key that signs cards, envelopes and the tokens that agents get", signing.Purpose),
		auditKeyCommand(),
		globalVerb("status", "Show which keys are in use", onDeployment(admin.ShowRotation, showRotation)),
	)
}

func dataKeysCommand(use, short string, purposes ...keyring.Purpose) *cobra.Command {
	in := admin.DataKeyRotation{Purposes: purposes}
	cmd := &cobra.Command{
		Use: use, Short: short, Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, args []string) error {
			for _, name := range args {
				in.Purposes = append(in.Purposes, keyring.Purpose(name))
			}
			return run(cmd, admin.RotateDataKeys, in, func(w io.Writer, out admin.RotatedDataKeys) {
				showDataKeys("No such key has been made yet, so there is none to replace.")(w, out.Rotated)
				if len(out.Rotated) > 0 {
					fmt.Fprintf(w, "\nEvery running instance learns of this within %g minutes.\n", defaults.KeyRefresh.Minutes())
				}
			})
		},
	}
	afterFlag(cmd, &in.Notice)
	secondsFlag(cmd, &in.OverlapSeconds, "overlap", "how long the old keys are accepted once the new one has started (default for ever)")
	return cmd
}

func afterFlag(cmd *cobra.Command, into *admin.Notice) {
	secondsFlag(cmd, &into.AfterSeconds, "after",
		fmt.Sprintf("how long the new key waits before it is used (default %gm if others verify it, else 0)", defaults.KeyNotice.Minutes()))
}

func secondsFlag(cmd *cobra.Command, into **int, name, usage string) {
	cmd.Flags().Func(name, usage, func(text string) error {
		d, err := parseDuration(text)
		*into = new(int(d / time.Second))
		return err
	})
}

func auditKeyCommand() *cobra.Command {
	var in admin.Notice
	cmd := globalVerb("audit-key", "Replace the key that signs audit checkpoints", func(cmd *cobra.Command, _ string) error {
		status, err := request(cmd, admin.RotateAuditKey, in)
		if err == nil && status.Pending {
			status, err = awaitAuditKey(cmd)
		}
		if err != nil {
			return err
		} else if status.Problem != "" {
			return fmt.Errorf("the sealer could not make the key, and the old one still signs: %s", status.Problem)
		}
		return output(cmd, status.Made[len(status.Made)-1], func(w io.Writer, key signedlog.SigningKey) {
			fmt.Fprintf(w, "The key %s (%s) signs from %s.\nGive auditors the new output of `hopgate audit pubkey`.\n",
				key.ID, key.Name, timestamp(key.Starts))
		})
	})
	afterFlag(cmd, &in)
	return cmd
}

func awaitAuditKey(cmd *cobra.Command) (status signedlog.KeyStatus, err error) {
	fmt.Fprintln(cmd.ErrOrStderr(), "Waiting for the sealer to make the key. It does so even if you stop this command.")
	for began, pace := time.Now(), time.Tick(rotationPoll); time.Since(began) < rotationPatience; {
		select {
		case <-pace:
		case <-cmd.Context().Done():
		}
		all, err := request(cmd, admin.ShowRotation, struct{}{})
		if status = all.AuditKey; err != nil || !status.Pending {
			return status, err
		}
	}
	return status, errors.New("the sealer has not made the key yet; `hopgate rotate status` shows when it has")
}

func showDataKeys(hint string) func(io.Writer, []admin.DataKeys) {
	return table(hint, "PURPOSE\tPROTECTS\tKEY\tACCEPTED\tROTATED\tNEWEST STARTS\tOLDER RETIRE", func(k admin.DataKeys) []string {
		return []string{
			string(k.Purpose), k.Protects, fmt.Sprint(k.Current), fmt.Sprintf("%d to %d", k.Oldest, k.Newest),
			timestamp(k.Rotated), timestamp(k.Starts), timestamp(k.Retires),
		}
	})
}

func showRotation(w io.Writer, status admin.RotationStatus) {
	showDataKeys("No data key has been made yet.")(w, status.DataKeys)
	fmt.Fprintln(w)
	table("The audit key has not been rotated.", "AUDIT KEY\tSTARTS\tKEPT AS", func(k signedlog.SigningKey) []string {
		return []string{k.ID, timestamp(k.Starts), k.Name}
	})(w, status.AuditKey.Made)
	if status.AuditKey.Pending {
		fmt.Fprintln(w, "The sealer has yet to make a new audit key.")
	} else if status.AuditKey.Problem != "" {
		fmt.Fprintln(w, "The last rotation of the audit key failed:", status.AuditKey.Problem)
	}
}
