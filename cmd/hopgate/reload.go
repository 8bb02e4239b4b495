package main

import (
	"context"
	"log/slog"
	"os"
	"time"

	"github.com/hopgate/hopgate/shared/serve/admin"
)

const (
	watchEvery = 250 * time.Millisecond
	// settleFor is how long a file must stay as it is to count as saved. The first
	// half of a file can be valid, and lack its rules.
	settleFor = time.Second
)

// A watchedFile is a configuration file that is applied again when it changes.
// It is polled by name, so it does not matter whether an editor writes in place,
// renames another file over it or moves a link.
type watchedFile struct {
	path  string
	read  func() (admin.Application, error)
	apply func(context.Context, admin.Application) (admin.Applied, error)
}

// look returns nil unless the path leads to a regular file.
func (f watchedFile) look() os.FileInfo {
	if info, err := os.Stat(f.path); err == nil && info.Mode().IsRegular() {
		return info
	}
	return nil
}

func unchanged(a, b os.FileInfo) bool {
	if a == nil || b == nil {
		return a == b
	}
	return os.SameFile(a, b) && a.Size() == b.Size() && a.Mode() == b.Mode() && a.ModTime().Equal(b.ModTime())
}

// watch reloads the file until ctx ends. Loaded is the file as it was before it was last read.
func (f watchedFile) watch(ctx context.Context, loaded os.FileInfo) {
	seen, since, pending := loaded, time.Now(), false
	for ticks := time.Tick(watchEvery); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
		if now := f.look(); !unchanged(now, seen) {
			seen, since, pending = now, time.Now(), true
		} else if pending && time.Since(since) >= settleFor {
			application, err := f.read()
			if pending = !unchanged(f.look(), seen); !pending { // or it was written while it was read
				f.reload(ctx, application, err)
			}
		}
	}
}

func (f watchedFile) reload(ctx context.Context, application admin.Application, err error) {
	var applied admin.Applied
	if err == nil {
		applied, err = f.apply(ctx, application)
	}
	if err != nil {
		slog.ErrorContext(ctx, "the configuration file was not reloaded", "file", f.path, "error", err)
		return
	}
	for _, warning := range applied.Warnings {
		slog.WarnContext(ctx, "the configuration file has a warning", "file", f.path, "warning", warning)
	}
	changes := 0
	for _, result := range applied.Workspaces {
		changes += len(result.Changes)
	}
	slog.InfoContext(ctx, "the configuration file was reloaded", "file", f.path, "changes", changes)
}
