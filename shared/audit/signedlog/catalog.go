package signedlog

import (
	"context"
	"fmt"
	"iter"
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/hopgate/hopgate/shared/audit/archive"
	"github.com/hopgate/hopgate/shared/audit/proof"
	"github.com/hopgate/hopgate/shared/port/store"
)

// An archivedFile is the store's record of one file of a workspace's archive.
// It is written before the file, by a write that only one sealer can win, so
// every sealer gives the file the same name and the same batches. Records are
// never deleted, and only a workspace's newest can lack its digest.
type archivedFile struct {
	ID     ulid.ULID `json:"id"`
	First  uint64    `json:"first"`
	Last   uint64    `json:"last"`
	Sealed time.Time `json:"sealed"` // when its last batch was
	Since  uint64    `json:"since"`  // the archive has every event from this seq up to the file's

	Digest proof.Hash `json:"digest,omitzero"` // of its text, once the file is durable
}

func (f *archivedFile) written() bool { return f.Digest != proof.Hash{} }

func (f *archivedFile) name(workspace string) string {
	return archive.Name(workspace, f.Sealed, f.First, f.ID)
}

// filesPartition holds a workspace's records of files, by first sequence number.
func filesPartition(workspace string) string { return Space.Partition("files#" + workspace) }

// hoursPartition holds a [hopsInFile] for each hour in which the hops of a file began.
func hoursPartition(workspace string) string { return Space.Partition("hours#" + workspace) }

// A hopsInFile says that a file has events of hops that began in a range of
// times, in Unix milliseconds, within one hour.
type hopsInFile struct {
	Oldest uint64 `json:"oldest"`
	Newest uint64 `json:"newest"`
	First  uint64 `json:"first"` // of the file
}

const hourMillis = uint64(time.Hour / time.Millisecond)

func hourSort(began, first uint64) string {
	return fmt.Sprintf("%010d#%s", began/hourMillis, seqSort(first))
}

// filesFrom yields a workspace's records, from the file that starts at a seq.
func filesFrom(ctx context.Context, s store.Store, workspace string, first uint64) iter.Seq2[archivedFile, error] {
	return store.Decode[archivedFile](s.Query(ctx, store.Range{Partition: filesPartition(workspace), From: seqSort(first)}))
}

// fileAt returns the record of the last file that starts at or before a seq, or the zero record.
func fileAt(ctx context.Context, s store.Store, workspace string, seq uint64) (archivedFile, error) {
	last := store.Range{Partition: filesPartition(workspace), To: seqSort(seq), Descending: true, Limit: 1}
	for f, err := range store.Decode[archivedFile](s.Query(ctx, last)) {
		return f, err
	}
	return archivedFile{}, nil
}
