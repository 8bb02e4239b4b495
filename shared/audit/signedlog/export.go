package signedlog

import (
	"context"
	"fmt"
	"io"
	"iter"
)

// An export reads this many segments, or this many bytes of events, in a round trip.
const (
	readAheadLinks = 64
	readAheadBytes = 2 * batchBytes
)

// Export writes a workspace's chain as JSON Lines, and returns the seq to
// continue from, or zero once it has reached the head. A from of zero starts
// at the oldest event kept. The pages, joined, are one export.
//
// It writes whole batches: as many as fit in maxBytes (zero for no limit), and
// at least one, which is under 2 MiB. It returns [ErrEmpty] or [ErrFrom]
// before writing anything.
func (r *Reader) Export(ctx context.Context, w io.Writer, workspace string, from uint64, maxBytes int) (next uint64, err error) {
	head, err := r.head(ctx, workspace)
	if err != nil {
		return 0, err
	}
	switch from {
	case 0:
		from = head.PrunedThrough + 1
	case head.Last + 1:
		return 0, nil
	default:
		if err := r.checkStart(ctx, head, from); err != nil {
			return 0, err
		}
	}

	next, written := from, 0
	for batch, err := range r.exported(ctx, head, from) {
		if err != nil {
			return 0, err
		}
		if batch.first != next {
			break
		}
		if written += len(batch.text); maxBytes > 0 && written > maxBytes && next > from {
			return next, nil
		}
		if _, err := w.Write(batch.text); err != nil {
			return 0, err
		}
		next = batch.last + 1
	}
	if next <= head.Last {
		return 0, fmt.Errorf("the batch from seq %d is not in the store; if it has just been pruned, export again", next)
	}
	return 0, nil
}

func (r *Reader) checkStart(ctx context.Context, head *link, seq uint64) error {
	start, err := firstLink(ctx, r.store, head.from(min(seq, head.Last)))
	if err == nil && (seq <= head.PrunedThrough || start.First != seq) {
		return fmt.Errorf("seq %d: %w", seq, ErrFrom)
	}
	return err
}

// An exportedBatch is the lines of a batch's events and of its checkpoint.
type exportedBatch struct {
	first, last uint64
	text        []byte
}

func (r *Reader) exported(ctx context.Context, head *link, from uint64) iter.Seq2[exportedBatch, error] {
	return func(yield func(exportedBatch, error) bool) {
		var ahead []*link
		size := 0
		for l, err := range links(ctx, r.store, head.from(from)) {
			if err != nil {
				yield(exportedBatch{}, err)
				return
			}
			ahead, size = append(ahead, l), size+l.Bytes
			if len(ahead) < readAheadLinks && size < readAheadBytes && l.Last < head.Last {
				continue
			}
			segments, err := readSegments(ctx, r.store, ahead...)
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
	return exportedBatch{l.First, l.Last, append(lines, checkpoint.Line()...)}, nil
}
