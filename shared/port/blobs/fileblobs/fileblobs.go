// Package fileblobs is the embedded back end of the blobs port: a file for
// each blob, whose first eight bytes are its expiry in Unix seconds.
package fileblobs

import (
	"context"
	"encoding/binary"
	"errors"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/hopgate/hopgate/shared/port/blobs"
)

// Blobs implements [blobs.Blobs].
type Blobs struct{ dir string }

// Open uses dir, creating it if need be.
func Open(dir string) (*Blobs, error) { return &Blobs{dir}, os.MkdirAll(dir, 0o700) }

func (b *Blobs) path(name string) string { return filepath.Join(b.dir, url.PathEscape(name)) }

// Put implements [blobs.Blobs]. Nothing names a blob until Put has returned,
// so a crash can leave only a part that nobody reads.
func (b *Blobs) Put(_ context.Context, name string, data []byte, expires time.Time) error {
	file, err := os.OpenFile(b.path(name), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	err = binary.Write(file, binary.BigEndian, expires.Unix())
	if err == nil {
		_, err = file.Write(data)
	}
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return errors.Join(err, os.Remove(file.Name()))
	}
	return syncDir(b.dir)
}

func syncDir(path string) error {
	dir, err := vfs.Default.OpenDir(path) // unlike os.Open's, its Sync does not fail on Windows
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

// Get implements [blobs.Blobs].
func (b *Blobs) Get(_ context.Context, name string) ([]byte, error) {
	data, err := os.ReadFile(b.path(name))
	if errors.Is(err, fs.ErrNotExist) || err == nil && (len(data) < 8 || expired(data)) {
		return nil, blobs.ErrNotFound
	} else if err != nil {
		return nil, err
	}
	return data[8:], nil
}

func expired(header []byte) bool { return time.Now().Unix() >= int64(binary.BigEndian.Uint64(header)) }

// Expire deletes expired blobs, as S3's lifecycle rule does.
func (b *Blobs) Expire(context.Context) error {
	entries, err := os.ReadDir(b.dir)
	for _, entry := range entries {
		err = errors.Join(err, expire(filepath.Join(b.dir, entry.Name())))
	}
	return err
}

func expire(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	var header [8]byte
	_, short := io.ReadFull(file, header[:]) // one that is being written has no expiry yet
	if err := file.Close(); err != nil || short != nil || !expired(header[:]) {
		return err
	}
	return os.Remove(path)
}
