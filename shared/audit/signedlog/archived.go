package signedlog

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"iter"
	"math"

	"github.com/oklog/ulid/v2"

	"github.com/hopgate/hopgate/shared/audit/archive"
	"github.com/hopgate/hopgate/shared/audit/proof"
	"github.com/hopgate/hopgate/shared/port/blobs"
	"github.com/hopgate/hopgate/shared/port/store"
)

// ErrArchived is the error for events that are only in a file that cannot be had.
var ErrArchived = errors.New("the events are only in the archive")

// read returns the file's text, or [ErrArchived] unless it is as it was written.
func (f *archivedFile) read(ctx context.Context, files blobs.Archive, workspace string) ([]byte, error) {
	name := f.name(workspace)
	if files == nil {
		return nil, fmt.Errorf("%w, which is turned off; they are in its file %s", ErrArchived, name)
	}
	compressed, err := files.Get(ctx, name)
	if errors.Is(err, blobs.ErrNotFound) {
		return nil, fmt.Errorf("%w, whose file %s is missing or in cold storage; the next starts at seq %d", ErrArchived, name, f.Last+1)
	} else if err != nil {
		return nil, fmt.Errorf("reading %s: %w", name, err)
	}
	text, err := archive.ReadText(bytes.NewReader(compressed))
	if err != nil || sha256.Sum256(text) != f.Digest {
		return nil, fmt.Errorf("%w, whose file %s has been changed; the next starts at seq %d", ErrArchived, name, f.Last+1)
	}
	return text, nil
}

// Archived returns the range of seqs that a workspace's archive holds without a
// break, up to its newest file. Both are zero if it has none.
func (r *Reader) Archived(ctx context.Context, workspace string) (first, last uint64, err error) {
	f, err := fileAt(ctx, r.store, workspace, math.MaxUint64)
	if err == nil && f.First > 0 && !f.written() {
		f, err = fileAt(ctx, r.store, workspace, f.First-1)
	}
	if err != nil || !f.written() {
		return 0, 0, err
	}
	return f.Since, f.Last, nil
}

// archivedFrom returns the seq from which the archive holds every event up to
// the oldest in the store, or zero if it has none of those that are pruned.
func (r *Reader) archivedFrom(ctx context.Context, head *link) (uint64, error) {
	if head.PrunedThrough == 0 {
		return 0, nil
	}
	f, err := fileAt(ctx, r.store, head.Workspace, head.PrunedThrough)
	if err != nil || !f.written() || f.Last < head.PrunedThrough {
		return 0, err
	}
	return f.Since, nil
}

// archivedBatches yields the pruned batches from the one that holds a seq. It
// stops short at one that was never archived.
func (r *Reader) archivedBatches(ctx context.Context, head *link, seq uint64) iter.Seq2[exportedBatch, error] {
	return func(yield func(exportedBatch, error) bool) {
		for seq <= head.PrunedThrough {
			f, err := fileAt(ctx, r.store, head.Workspace, seq)
			if err == nil && (!f.written() || f.Last < seq) {
				return
			}
			var text []byte
			if err == nil {
				text, err = f.read(ctx, r.Archive, head.Workspace)
			}
			if err != nil {
				yield(exportedBatch{}, err)
				return
			}
			for batch, err := range batchesIn(text) {
				wanted := seq <= batch.Last && batch.Last <= head.PrunedThrough
				if (wanted || err != nil) && !yield(batch, err) || err != nil {
					return
				}
			}
			seq = f.Last + 1
		}
	}
}

// batchesIn yields the batches in the text of an export.
func batchesIn(text []byte) iter.Seq2[exportedBatch, error] {
	return func(yield func(exportedBatch, error) bool) {
		start, end := 0, 0
		for line := range bytes.Lines(text) {
			if end += len(line); !proof.IsCheckpoint(line) {
				continue
			}
			c, err := proof.ParseCheckpoint(line)
			if err != nil {
				yield(exportedBatch{}, err)
				return
			}
			if c.Leaves = nil; !yield(exportedBatch{c, text[start:end], end - start - len(line)}, nil) {
				return
			}
			start = end
		}
	}
}

// includeArchived adds to a receipt the events of its hop that have been pruned.
func (r *Reader) includeArchived(ctx context.Context, receipt *proof.Receipt, head *link, hop ulid.ULID) error {
	if head.PrunedThrough == 0 {
		return nil
	}
	hour := store.Range{
		Partition: hoursPartition(head.Workspace), From: hourSort(hop.Time(), 0), To: hourSort(hop.Time(), head.PrunedThrough),
	}
	for hops, err := range store.Decode[hopsInFile](r.store.Query(ctx, hour)) {
		if err == nil && hops.Oldest <= hop.Time() && hop.Time() <= hops.Newest {
			err = r.includeFile(ctx, receipt, head, hops.First)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *Reader) includeFile(ctx context.Context, receipt *proof.Receipt, head *link, first uint64) error {
	f, err := fileAt(ctx, r.store, head.Workspace, first)
	if err != nil || !f.written() {
		return err
	}
	text, err := f.read(ctx, r.Archive, head.Workspace)
	if err != nil || !bytes.Contains(text, []byte(receipt.HopID)) {
		return err
	}
	for batch, err := range batchesIn(text) {
		if err != nil {
			return err
		} else if batch.Last <= head.PrunedThrough {
			includeLines(receipt, batch.Checkpoint, batch.text[:batch.eventBytes])
		}
	}
	return nil
}
