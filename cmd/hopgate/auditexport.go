package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/hopgate/hopgate/shared/audit/archive"
	"github.com/hopgate/hopgate/shared/audit/signedlog"
	"github.com/hopgate/hopgate/shared/serve/admin"
)

// followInterval is a little less than the sealer on AWS takes for a batch. Each look is a billed call there.
const followInterval = 5 * time.Second

type auditExport struct {
	from, cursorFile string
	follow           bool
}

func auditExportCommand() *cobra.Command {
	var e auditExport
	cmd := verb("export", "Write a workspace's sealed events and checkpoints as JSON Lines",
		func(cmd *cobra.Command, in admin.Named) error {
			if err := e.run(cmd, in.Workspace); !e.follow || cmd.Context().Err() == nil {
				return err
			}
			return nil // an interrupt is how following ends
		})
	cmd.Flags().StringVar(&e.from, "from", "", "start at this seq, in the archive if need be (default the oldest in the store)")
	cmd.Flags().StringVar(&e.cursorFile, "cursor", "", "a file that keeps the place; if it exists, the export goes on from there")
	cmd.Flags().BoolVar(&e.follow, "follow", false, "go on writing events as they are sealed")
	return cmd
}

func (e auditExport) run(cmd *cobra.Command, workspace string) error {
	from, err := e.start(cmd)
	if err != nil {
		return err
	}
	out, progress := cmd.OutOrStdout(), newProgress(cmd, "exported")
	defer progress.erase()
	for answered := false; ; {
		page, err := request(cmd, admin.Export, admin.Paged{Workspace: workspace, From: from})
		switch {
		case err == nil:
			answered = true
			if page.ArchivedFrom != "" {
				fmt.Fprintf(cmd.ErrOrStderr(), "note: earlier events are in the archive; --from %s includes them\n", page.ArchivedFrom)
			}
			if err := writeDocument(cmd, page); err != nil {
				return err
			}
			if !isTerminal(out) && !e.follow { // on a terminal the lines are their own progress
				_, _ = progress.Write(page.Body)
			}
			if page.Cursor != from {
				err = e.keep(out, page.Cursor)
			}
			if from = page.Cursor; err != nil || page.Next == "" && !e.follow {
				return err
			}
		case e.follow && answered && mayPass(err) && cmd.Context().Err() == nil:
			fmt.Fprintln(cmd.ErrOrStderr(), "warning: trying again:", inert(err.Error(), ""))
		default:
			return err
		}
		if page.Next == "" {
			select {
			case <-time.After(followInterval):
			case <-cmd.Context().Done():
			}
		}
	}
}

// mayPass reports whether a failed request is worth repeating: all are but those
// that the gateway refuses for a reason of the operator's.
func mayPass(err error) bool {
	refused, ok := errors.AsType[*admin.Failure](err)
	return !ok || refused.Transient()
}

// start returns where the export begins.
func (e auditExport) start(cmd *cobra.Command) (string, error) {
	if _, err := signedlog.ParseCursor(cmp.Or(e.from, "0")); err != nil {
		return "", fmt.Errorf("--from: %w", err)
	}
	if e.cursorFile == "" && !e.follow {
		return e.from, nil
	}
	from := cmp.Or(e.from, "0") // with a seq given, a chain that is still empty is no error
	switch e.cursorFile {
	case "":
		return from, nil
	case "-":
		return "", errors.New("--cursor must name a file, since the place is written back to it")
	}
	kept, err := readText(cmd, e.cursorFile)
	if errors.Is(err, fs.ErrNotExist) {
		_, err = os.Stat(filepath.Dir(e.cursorFile)) // before any line is written that could not be noted
		return from, err
	} else if err != nil {
		return "", err
	}
	cursor, err := signedlog.ParseCursor(cmp.Or(strings.TrimSpace(string(kept)), from)) // an empty file was only made ready
	if err != nil {
		return "", fmt.Errorf("%s: %w", e.cursorFile, err)
	}
	return cursor.String(), nil
}

// keep notes the cursor once the lines before it are safe. A crash can then
// repeat a page, but never lose one.
func (e auditExport) keep(out io.Writer, cursor string) error {
	if e.cursorFile == "" {
		return nil
	}
	if file, ok := out.(*os.File); ok {
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
			if err := file.Sync(); err != nil {
				return err
			}
		}
	}
	draft, err := os.Create(e.cursorFile + ".new")
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(draft, cursor)
	if err := errors.Join(err, draft.Sync(), draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), e.cursorFile)
}

func athenaCommand() *cobra.Command {
	return globalVerb("athena BUCKET", "Write the statement that defines an Athena table over the archive",
		func(cmd *cobra.Command, bucket string) error {
			statement, err := archive.AthenaTable(bucket)
			if err == nil {
				_, err = fmt.Fprint(cmd.OutOrStdout(), statement)
			}
			return err
		})
}
