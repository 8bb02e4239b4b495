// Package archive defines the files of the audit archive, verifies them
// offline, and describes them to Athena. Package signedlog writes them.
//
// A file is a run of one workspace's export, whole batches that were sealed on
// one day, in gzip. A workspace's files, joined in order, are an export.
package archive

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/url"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/klauspost/compress/gzip"
	"github.com/oklog/ulid/v2"

	"github.com/hopgate/hopgate/shared/base/defaults"
)

// The parts of a file's name. Athena knows the compression by the extension.
const (
	workspaceFolder = "workspace="
	dayFolder       = "day="
	extension       = ".jsonl.gz"
)

// maxFileBytes bounds what a damaged or hostile file can expand to.
const maxFileBytes = 4 * defaults.ArchiveFileBytes

// Name returns the name of the file that starts at a seq, with a batch sealed at
// a time. The ID says when the file was begun: a restore from backup makes the
// chain reuse sequence numbers, and the later file is then the one that counts.
func Name(workspace string, sealed time.Time, first uint64, id ulid.ULID) string {
	return fmt.Sprintf("%s%s/%s%s/%020d-%s%s", workspaceFolder, url.PathEscape(workspace), dayFolder, Day(sealed), first, id, extension)
}

// Day returns the partition of a batch that was sealed at a time.
func Day(sealed time.Time) string { return sealed.UTC().Format(time.DateOnly) }

// A file is what a path says. Its workspace and day are empty if the path starts below their folders.
type file struct {
	path, workspace, day string
	first                uint64
	id                   ulid.ULID
}

func parsePath(name string) (f file, ok bool) {
	f.path = name
	for folder := range strings.SplitSeq(path.Dir(name), "/") {
		if escaped, ok := strings.CutPrefix(folder, workspaceFolder); ok {
			f.workspace, _ = url.PathUnescape(escaped)
		} else if day, ok := strings.CutPrefix(folder, dayFolder); ok {
			f.day = day
		}
	}
	base, ok := strings.CutSuffix(path.Base(name), extension)
	first, id, _ := strings.Cut(base, "-")
	var badSeq, badID error
	f.first, badSeq = strconv.ParseUint(first, 10, 64)
	f.id, badID = ulid.ParseStrict(id)
	return f, ok && badSeq == nil && badID == nil
}

// NewWriter returns what compresses a file's text into w.
func NewWriter(w io.Writer) io.WriteCloser { return gzip.NewWriter(w) }

// Compressed reports whether data begins as a file of the archive does.
func Compressed(data []byte) bool { return bytes.HasPrefix(data, []byte{0x1f, 0x8b}) }

// NewReader returns the text of a compressed file, or of several that are joined.
func NewReader(r io.Reader) (io.Reader, error) { return gzip.NewReader(r) }

// ReadText returns the whole text of one compressed file.
func ReadText(r io.Reader) ([]byte, error) {
	r, err := NewReader(r)
	if err != nil {
		return nil, fmt.Errorf("it is not in gzip: %w", err)
	}
	text, err := io.ReadAll(io.LimitReader(r, maxFileBytes+1))
	if err != nil {
		return nil, fmt.Errorf("it is damaged or cut short: %w", err)
	} else if len(text) > maxFileBytes {
		return nil, errors.New("it is larger than any file of the archive")
	}
	return text, nil
}
