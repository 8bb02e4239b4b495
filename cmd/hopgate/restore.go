package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws/arn"
	awsconfig "github.com/aws/aws-sdk-go-v2/config"
	"github.com/spf13/cobra"

	"github.com/hopgate/hopgate/shared/port/keys"
	"github.com/hopgate/hopgate/shared/port/keys/filekeys"
	"github.com/hopgate/hopgate/shared/port/keys/kmskeys"
	"github.com/hopgate/hopgate/shared/port/store"
	"github.com/hopgate/hopgate/shared/port/store/dynamostore"
	"github.com/hopgate/hopgate/shared/port/store/pebblestore"
	"github.com/hopgate/hopgate/shared/serve/operator"
	"github.com/hopgate/hopgate/shared/serve/restore"
)

// A restoration is the command's flags, and the stores that they name.
type restoration struct {
	table, data, old, signingKey, reason string
	revoke, dryRun                       bool

	restore.Restore
	signer keys.Signer
	equip  func(context.Context) (stream string, err error) // nil for a data directory
}

type restored struct {
	Epochs    map[string]uint64  `json:"epochs"`
	Voided    int                `json:"voided-approvals"`
	Keys      []restore.Key      `json:"keys"`
	Operators []restore.Operator `json:"operators"`
	Revoked   bool               `json:"revoked"`
	Stream    string             `json:"table-stream,omitzero"`
}

func restoreCommand() *cobra.Command {
	var r restoration
	cmd := &cobra.Command{
		Use:   "restore",
		Short: "Ready a table or data directory that came from a backup",
		Long: `Ready a table or data directory that came from a backup, before a gateway uses it.

It opens a signed epoch in each audit chain, so that the lost events do not look
like tampering, voids pending approvals, ends console sessions, and lists the keys
and operators that the backup brings back to life. Those that the old store shows
as revoked are revoked again. A table is reached with your own AWS credentials.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return r.run(cmd) },
	}
	flags := cmd.Flags()
	flags.StringVar(&r.table, "table", "", "the restored table")
	flags.StringVar(&r.signingKey, "signing-key", "", "the ARN of the deployment's signing key")
	flags.StringVar(&r.data, "data", "", "the restored data directory")
	flags.StringVar(&r.old, "old", "", "the table or directory that it replaces, if that can still be read")
	flags.StringVar(&r.reason, "reason", "", "why, for the audit chain")
	flags.BoolVar(&r.revoke, "revoke", false, "revoke all the listed keys and operators")
	flags.BoolVar(&r.dryRun, "dry-run", false, "only list the keys and operators")
	flags.Bool("json", false, "print JSON")
	cmd.MarkFlagsOneRequired("table", "data")
	cmd.MarkFlagsMutuallyExclusive("table", "data")
	cmd.MarkFlagsRequiredTogether("table", "signing-key")
	cmd.MarkFlagsOneRequired("reason", "dry-run")
	cmd.MarkFlagsMutuallyExclusive("revoke", "dry-run")
	return cmd
}

func (r *restoration) run(cmd *cobra.Command) (err error) {
	ctx := cmd.Context()
	defer r.close()
	if r.old != "" && r.old == r.table+r.data {
		return errors.New("--old must name the store that the restored one replaces")
	} else if err := r.open(ctx); err != nil {
		return err
	}
	var out restored
	if out.Keys, err = r.Keys(ctx); err != nil {
		return err
	}
	if out.Operators, err = r.Operators(ctx); err == nil && !r.dryRun {
		err = r.apply(ctx, &out)
	}
	if err != nil {
		return err
	}
	return output(cmd, out, showRestored)
}

// apply leaves the stream for last: a table cannot be adopted without one, so
// no sealer gets to it before the epochs are open.
func (r *restoration) apply(ctx context.Context, out *restored) (err error) {
	if out.Epochs, err = r.OpenEpochs(ctx, r.signer, r.reason); err != nil {
		return err
	}
	if out.Voided, err = r.VoidApprovals(ctx); err != nil {
		return err
	}
	if err = (&operator.Directory{Store: r.Store}).EndSessions(ctx); err != nil {
		return err
	}
	// What was only removed may be the very loss that the restore is to undo.
	spared := func(since restore.Fate) bool { return !r.revoke && since != restore.Revoked }
	out.Revoked = r.revoke
	err = errors.Join(
		r.RevokeKeys(ctx, slices.DeleteFunc(slices.Clone(out.Keys), func(k restore.Key) bool { return spared(k.Since) })),
		r.RevokeOperators(ctx, slices.DeleteFunc(slices.Clone(out.Operators), func(o restore.Operator) bool { return spared(o.Since) })),
	)
	if err == nil && r.equip != nil {
		out.Stream, err = r.equip(ctx)
	}
	return err
}

func (r *restoration) open(ctx context.Context) error {
	if r.data != "" {
		return r.openDirectories()
	}
	return r.openTables(ctx)
}

func (r *restoration) openTables(ctx context.Context) error {
	key, err := arn.Parse(r.signingKey)
	if err != nil {
		return errors.New("--signing-key must be an ARN, such as the stack's SigningKey output")
	}
	config, err := awsconfig.LoadDefaultConfig(ctx, awsconfig.WithRegion(key.Region))
	if err != nil {
		return err
	}
	table := dynamostore.New(config, r.table)
	r.Store, r.equip, r.signer = table, table.Equip, kmskeys.New(config, r.signingKey, "")
	if r.old != "" {
		r.Old = dynamostore.New(config, r.old)
	}
	return nil
}

func (r *restoration) openDirectories() (err error) {
	if r.Store, err = openData(r.data); err != nil {
		return err
	}
	if r.old != "" {
		if r.Old, err = openData(r.old); err != nil {
			return err
		}
	}
	r.signer, err = filekeys.Open(filepath.Join(r.data, "keys.pem"))
	return err
}

// openData opens a data directory's store, and never creates one.
func openData(dir string) (store.Store, error) {
	for _, name := range []string{"store", "keys.pem"} {
		if _, err := os.Stat(filepath.Join(dir, name)); err != nil {
			return nil, fmt.Errorf("%s is not a data directory: %w", dir, err)
		}
	}
	s, err := pebblestore.Open(filepath.Join(dir, "store"))
	if err != nil {
		return nil, err
	}
	return s, nil
}

func (r *restoration) close() {
	for _, s := range []store.Store{r.Store, r.Old} {
		if s, ok := s.(io.Closer); ok {
			s.Close()
		}
	}
}

func showRestored(w io.Writer, out restored) {
	for _, workspace := range slices.Sorted(maps.Keys(out.Epochs)) {
		fmt.Fprintf(w, "%s: audit epoch %d is open\n", workspace, out.Epochs[workspace])
	}
	if out.Voided > 0 {
		fmt.Fprintf(w, "Pending approvals voided: %d\n", out.Voided)
	}
	switch {
	case len(out.Keys)+len(out.Operators) == 0:
	case out.Revoked:
		fmt.Fprintln(w, "\nThese are now revoked:")
	default:
		fmt.Fprintln(w, "\nThese work in the backup. A restore revokes those marked revoked. Revoke any other that")
		fmt.Fprintln(w, "should not work with --revoke, `hopgate keys revoke` or `hopgate operators revoke`:")
	}
	table("No key comes back to life.", "WORKSPACE\tKEY\tSINCE THE BACKUP", func(k restore.Key) []string {
		return []string{k.Workspace, k.ID, string(k.Since)}
	})(w, out.Keys)
	table("No operator comes back to life.", "OPERATOR\tSINCE THE BACKUP", func(o restore.Operator) []string {
		return []string{o.Name, string(o.Since)}
	})(w, out.Operators)
	if out.Stream != "" {
		fmt.Fprintf(w, "\nAdd this to deploy.yaml, then run `make deploy`:\n\nadopt:\n  table-stream: %s\n", out.Stream)
	}
}
