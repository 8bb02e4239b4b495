package signedlog

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"

	"github.com/hopgate/hopgate/shared/audit/proof"
	"github.com/hopgate/hopgate/shared/port/store"
)

// An export reads this many segments, or this many bytes of events, in a round trip.
const (
	readAheadLinks = 64
	readAheadBytes = 2 * batchBytes
)

// A Page says where a part of an export ends.
type Page struct {
	Cursor Cursor // where the next starts, now or once more is sealed
	More   bool   // there is more now

	// ArchivedFrom is set on a page that starts at the zero cursor, if earlier
	// events are in the archive. An export from this seq includes them.
	ArchivedFrom uint64
}

// ExportPage writes a workspace's chain as JSON Lines, from a cursor. What has
// left the store it reads from the archive. The pages, joined, are one export.
//
// It writes whole batches: as many as fit in maxBytes (zero for no limit), and
// at least one, which is under 2 MiB. It returns [ErrEmpty], [ErrFrom] or
// [ErrHistory] before writing anything.
func (r *Reader) ExportPage(ctx context.Context, w io.Writer, workspace string, from Cursor, maxBytes int) (page Page, err error) {
	head, err := r.head(ctx, workspace)
	if err != nil {
		return page, err
	}
	switch {
	case from.Seq == 0:
		from.Seq = head.PrunedThrough + 1
		if page.ArchivedFrom, err = r.archivedFrom(ctx, head); err != nil {
			return page, err
		}
	case from.Seq == head.Last+1 && from.follows(head.Hash()):
		return Page{Cursor: cursorAfter(&head.Checkpoint)}, nil
	case from.Seq > head.Last && from.Issued():
		return page, ErrHistory
	case from.Seq > head.Last:
		return page, fmt.Errorf("%w; the chain ends at seq %d", ErrFrom, head.Last)
	}

	page.Cursor = from
	written := 0
	for batch, err := range r.batches(ctx, head, from.Seq) {
		if err == nil && written == 0 {
			err = checkStart(from, batch.Checkpoint)
		}
		if err != nil && (written == 0 || !errors.Is(err, ErrArchived) && !errors.Is(err, ErrFrom)) {
			return page, err
		}
		// What is missing is left for the next page to report, so that this one is not lost.
		if err != nil || maxBytes > 0 && written > 0 && written+len(batch.text) > maxBytes {
			page.More = true
			return page, nil
		}
		if batch.First != page.Cursor.Seq {
			break
		}
		if _, err := w.Write(batch.text); err != nil {
			return page, err
		}
		written, page.Cursor = written+len(batch.text), cursorAfter(batch.Checkpoint)
	}
	if page.Cursor.Seq <= head.Last {
		return page, fmt.Errorf("the batch from seq %d is not in the store; if it has just been pruned, export again", page.Cursor.Seq)
	}
	return page, nil
}

// Export is ExportPage by sequence numbers alone. It returns the seq to continue
// from, or zero once it has reached the head.
func (r *Reader) Export(ctx context.Context, w io.Writer, workspace string, from uint64, maxBytes int) (next uint64, err error) {
	page, err := r.ExportPage(ctx, w, workspace, Cursor{Seq: from}, maxBytes)
	if err != nil || !page.More {
		return 0, err
	}
	return page.Cursor.Seq, nil
}

// checkStart checks that the batch which holds a cursor's seq is the one that the cursor leads to.
func checkStart(from Cursor, c *proof.Checkpoint) error {
	switch {
	case c.First < from.Seq && from.Issued(), c.First == from.Seq && !from.follows(c.Previous):
		return ErrHistory
	case c.First < from.Seq:
		return fmt.Errorf("%w; seq %d is in the batch that starts at seq %d", ErrFrom, from.Seq, c.First)
	}
	return nil
}

// batches yields the chain from the batch that holds a seq.
func (r *Reader) batches(ctx context.Context, head *link, seq uint64) iter.Seq2[exportedBatch, error] {
	return func(yield func(exportedBatch, error) bool) {
		for batch, err := range r.archivedBatches(ctx, head, seq) {
			if !yield(batch, err) || err != nil {
				return
			}
			seq = batch.Last + 1
		}
		if seq <= head.PrunedThrough {
			yield(exportedBatch{}, fmt.Errorf("%w; seq %d was pruned and is in no archive, and the store begins at seq %d",
				ErrFrom, seq, head.PrunedThrough+1))
			return
		}
		holder, err := firstLink(ctx, r.store, store.Range{Partition: linksPartition(head.Workspace), To: seqSort(seq), Descending: true})
		if err != nil {
			yield(exportedBatch{}, err)
			return
		} else if holder.First > head.PrunedThrough && holder.Last >= seq {
			seq = holder.First
		}
		exported(ctx, r.store, head, seq)(yield)
	}
}

// An exportedBatch is the lines of a batch's events and of its checkpoint.
type exportedBatch struct {
	*proof.Checkpoint // without its leaves
	text              []byte
	eventBytes        int // how much of the text is the events
}

// exported yields the stored batches that start at or after a seq, up to a head.
func exported(ctx context.Context, s store.Store, head *link, from uint64) iter.Seq2[exportedBatch, error] {
	return func(yield func(exportedBatch, error) bool) {
		var ahead []*link
		size := 0
		for l, err := range links(ctx, s, head.from(from)) {
			if err != nil {
				yield(exportedBatch{}, err)
				return
			}
			ahead, size = append(ahead, l), size+l.Bytes
			if len(ahead) < readAheadLinks && size < readAheadBytes && l.Last < head.Last {
				continue
			}
			segments, err := readSegments(ctx, s, ahead...)
			if err != nil {
				yield(exportedBatch{}, err)
				return
			}
			for i, l := range ahead {
				if !yield(l.export(segments[i])) {
					return
				}
			}
			ahead, size = ahead[:0], 0
		}
	}
}

func (l *link) export(s segment) (exportedBatch, error) {
	lines, err := l.lines(s)
	if err != nil {
		return exportedBatch{}, err
	}
	checkpoint := l.Checkpoint
	checkpoint.Leaves = leavesOf(lines)
	return exportedBatch{&l.Checkpoint, append(lines, checkpoint.Line()...), len(lines)}, nil
}
