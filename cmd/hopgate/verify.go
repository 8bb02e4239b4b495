package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/hopgate/hopgate/shared/audit/archive"
	"github.com/hopgate/hopgate/shared/audit/proof"
)

// A verifier is the command's flags, and what they name.
type verifier struct {
	keyPath, keptPath string

	keys proof.Keys
	proof.Options
}

func verifyCommand() *cobra.Command {
	var v verifier
	cmd := &cobra.Command{
		Use:   "verify FILE|DIR --key PEM",
		Short: "Check an export, a receipt or a copy of the archive, offline",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := v.load(cmd); err != nil {
				return err
			}
			if info, err := os.Stat(args[0]); err == nil && info.IsDir() && args[0] != "-" {
				summaries, err := v.archive(cmd, args[0])
				if err != nil {
					return err
				}
				return output(cmd, summaries, showArchive)
			}
			summary, err := v.file(cmd, args[0])
			if err != nil {
				return err
			}
			return output(cmd, summary, showSummary)
		},
	}
	cmd.Flags().StringVar(&v.keyPath, "key", "", "the public keys, from \"hopgate audit pubkey\"")
	cmd.Flags().StringVar(&v.keptPath, "checkpoint", "", "a checkpoint kept elsewhere, which exposes a cut-off tail")
	cmd.Flags().Uint64Var(&v.From, "from", 0, "require every event from this seq on, and excuse those before it")
	return cmd
}

func (v *verifier) load(cmd *cobra.Command) (err error) {
	if v.keyPath == "" {
		return errors.New("give the public keys with --key; `hopgate audit pubkey` writes them")
	}
	if v.keys, err = parseFile(cmd, v.keyPath, proof.ParsePublicKeys); err == nil && v.keptPath != "" {
		v.Kept, err = parseFile(cmd, v.keptPath, proof.ParseCheckpoint)
	}
	return err
}

func (v *verifier) file(cmd *cobra.Command, path string) (summary proof.Summary, err error) {
	file, err := openText(cmd, path)
	if err != nil {
		return summary, err
	}
	defer file.Close()
	progress := newProgress(cmd, "verified")
	defer progress.erase()
	text, err := decompressed(file)
	if err == nil {
		summary, err = v.Verify(io.TeeReader(text, progress), v.keys)
	}
	if err != nil {
		return summary, fmt.Errorf("%s does not verify: %w", path, err)
	}
	return summary, nil
}

func decompressed(file io.Reader) (io.Reader, error) {
	buffered := bufio.NewReader(file)
	if start, _ := buffered.Peek(2); archive.Compressed(start) { // an error comes again with the next read
		return archive.NewReader(buffered)
	}
	return buffered, nil
}

func (v *verifier) archive(cmd *cobra.Command, dir string) ([]archive.Summary, error) {
	progress := newProgress(cmd, "verified")
	defer progress.erase()
	summaries, err := archive.Verify(os.DirFS(dir), v.keys, archive.Options{Options: v.Options, Progress: progress})
	if err != nil {
		return nil, fmt.Errorf("%s does not verify: %w", dir, err)
	}
	return summaries, nil
}

func showArchive(w io.Writer, summaries []archive.Summary) {
	for _, s := range summaries {
		showSummary(w, s.Summary)
		for _, path := range s.Superseded {
			fmt.Fprintln(w, "  superseded by a restore from backup:", path)
		}
	}
}

func showSummary(w io.Writer, s proof.Summary) {
	what := "the chain of " + s.Workspace
	if s.HopID != "" {
		what = "hop " + s.HopID + " of " + s.Workspace
	}
	fmt.Fprintf(w, "OK: %s verifies: %d events (seq %d to %d) under %d checkpoints, last sealed %s\n",
		what, s.Events, s.First, s.Last, s.Checkpoints, timestamp(s.SealedAt))
}
