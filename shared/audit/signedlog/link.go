package signedlog

import (
	"context"
	"fmt"
	"iter"

	"github.com/hopgate/hopgate/shared/audit/proof"
	"github.com/hopgate/hopgate/shared/port/store"
)

// A link is a stored checkpoint, with the unsigned notes that find things in
// the chain without reading it. The zero link is the head of an empty chain.
type link struct {
	proof.Checkpoint

	Inbox span // of the IDs of the inbox items sealed
	Ahead futureTimes
	Hops  hopIndex
	Bytes int // of the events' lines

	Inline segment // the segment, if it is small
	Parts  int     // how many items it takes otherwise
	Frames []frame // of the segment, but for the last
}

// A span is the range of the times in a batch's IDs, in Unix milliseconds.
type span struct {
	Oldest, Newest uint64
	Reach          uint64 // the greatest Newest in the chain so far, but see [futureTimes]
}

func (s span) overlaps(oldest, newest uint64) bool { return s.Oldest <= newest && oldest <= s.Newest }

func (l *link) exists() bool { return l.Last > 0 }

func (l *link) events() int { return int(l.Last-l.First) + 1 }

// links yields the links in a range.
func links(ctx context.Context, s store.Store, r store.Range) iter.Seq2[*link, error] {
	return func(yield func(*link, error) bool) {
		for item, err := range s.Query(ctx, r) {
			l := new(link)
			if err == nil {
				if !l.decode(item.Value) || l.key().Sort != item.Sort {
					err = fmt.Errorf("the stored checkpoint %s/%s is damaged", item.Partition, item.Sort)
				}
			}
			if !yield(l, err) || err != nil {
				return
			}
		}
	}
}

// firstLink returns the first link in a range, or the zero link.
func firstLink(ctx context.Context, s store.Store, r store.Range) (*link, error) {
	r.Limit = 1
	for l, err := range links(ctx, s, r) {
		return l, err
	}
	return &link{}, nil
}

func readHead(ctx context.Context, s store.Store, workspace string) (*link, error) {
	return firstLink(ctx, s, store.Range{Partition: linksPartition(workspace), Descending: true})
}

// from is the range of the chain's links that start at or after seq, up to this head.
func (l *link) from(seq uint64) store.Range {
	return store.Range{Partition: linksPartition(l.Workspace), From: seqSort(seq), To: seqSort(l.Last)}
}

// backwards yields this head and the unpruned links before it, newest first.
// Most callers stop within a few, so it reads in pages that start small.
func (l *link) backwards(ctx context.Context, s store.Store) iter.Seq2[*link, error] {
	return func(yield func(*link, error) bool) {
		if !l.exists() || !yield(l, nil) {
			return
		}
		for next, size := l.First-1, 4; next > l.PrunedThrough; size = min(4*size, 1024) {
			page := l.from(l.PrunedThrough + 1)
			page.To, page.Descending, page.Limit = seqSort(next), true, size
			next = 0
			for earlier, err := range links(ctx, s, page) {
				if !yield(earlier, err) || err != nil {
					return
				}
				next = earlier.First - 1
			}
		}
	}
}
