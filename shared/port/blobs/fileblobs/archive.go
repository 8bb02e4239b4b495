package fileblobs

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/hopgate/hopgate/shared/port/blobs"
)

// Archive implements [blobs.Archive] as a tree of plain files.
type Archive struct{ dir string }

// OpenArchive uses dir, creating it if need be.
func OpenArchive(dir string) (*Archive, error) {
	return &Archive{filepath.Clean(dir)}, os.MkdirAll(dir, 0o700)
}

// path escapes colons, which Windows does not allow in a name.
func (a *Archive) path(name string) (string, error) {
	local, err := filepath.Localize(strings.ReplaceAll(name, ":", "%3A"))
	return filepath.Join(a.dir, local), err
}

// Put implements [blobs.Archive]. A crash can leave a draft, whose name begins
// with a dot so that readers of the archive pass over it.
func (a *Archive) Put(_ context.Context, name string, data []byte) error {
	path, err := a.path(name)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	draft, err := os.CreateTemp(filepath.Dir(path), ".draft-*")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	_, err = draft.Write(data)
	if err := errors.Join(err, draft.Sync(), draft.Close()); err != nil {
		return err
	}
	err = os.Rename(draft.Name(), path)
	for range strings.Count(name, "/") + 1 { // any of its folders may be new
		path = filepath.Dir(path)
		err = errors.Join(err, syncDir(path))
	}
	return err
}

// Get implements [blobs.Archive].
func (a *Archive) Get(_ context.Context, name string) ([]byte, error) {
	path, err := a.path(name)
	if err != nil {
		return nil, err
	}
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, blobs.ErrNotFound
	}
	return data, err
}
