package signedlog

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	"github.com/hopgate/hopgate/shared/port/store"
)

// cachedFrames is how many frames a snapshot keeps between reads.
const cachedFrames = 160

// ItemWork is what reading one item from the store counts for in [Snapshot.Work].
const ItemWork = 16 << 10

// A Snapshot reads events by seq from a workspace's chain, as far as the head
// that the chain had when the snapshot was taken. It is not for concurrent use.
type Snapshot struct {
	store     store.Store
	workspace string
	head      *link

	cache []*loadedFrame // in the order read
	work  int
}

// Snapshot returns a snapshot of a workspace's chain, which may be empty.
func (r *Reader) Snapshot(ctx context.Context, workspace string) (*Snapshot, error) {
	head, err := readHead(ctx, r.store, workspace)
	if err != nil {
		return nil, err
	}
	return &Snapshot{store: r.store, workspace: workspace, head: head}, nil
}

// First returns the seq of the oldest event kept.
func (s *Snapshot) First() uint64 { return s.head.PrunedThrough + 1 }

// Last returns the seq of the newest event, or zero.
func (s *Snapshot) Last() uint64 { return s.head.Last }

// Work returns how much the snapshot has read and decoded so far, in bytes, so
// that a caller can bound the cost of a request.
func (s *Snapshot) Work() int { return s.work }

// Events returns the exported lines of a short range of events, without line
// ends. The lines are shared with later calls, so the caller must not change them.
func (s *Snapshot) Events(ctx context.Context, first, last uint64) ([][]byte, error) {
	lines := make([][]byte, last+1-first)
	for last >= first {
		holdsLast := func(f *loadedFrame) bool { return f.first <= last && last <= f.last }
		at := slices.IndexFunc(s.cache, holdsLast)
		if at < 0 {
			if err := s.load(ctx, first, last); err != nil {
				return nil, err
			}
			if at = slices.IndexFunc(s.cache, holdsLast); at < 0 {
				return nil, fmt.Errorf("the event of seq %d is not in the store; if it has just been pruned, try again", last)
			}
		}
		f := s.cache[at]
		if err := s.decode(f); err != nil {
			return nil, err
		}
		from := max(first, f.first)
		copy(lines[from-first:], f.events[from-f.first:last+1-f.first])
		last = from - 1
	}
	return lines, nil
}

// load reads the batch that holds last, and those before it as far as first or a megabyte.
func (s *Snapshot) load(ctx context.Context, first, last uint64) error {
	s.cache = slices.Delete(s.cache, 0, max(0, len(s.cache)-cachedFrames))
	newest, err := firstLink(ctx, s.store, store.Range{Partition: linksPartition(s.workspace), To: seqSort(last), Descending: true})
	if err != nil {
		return err
	}
	var wanted []*link
	size := 0
	for l, err := range newest.backwards(ctx, s.store) {
		if err != nil {
			return err
		}
		if len(wanted) > 0 && slices.ContainsFunc(s.cache, func(f *loadedFrame) bool { return f.last == l.Last }) {
			break
		}
		if wanted, size = append(wanted, l), size+l.Bytes; l.First <= first || size >= batchBytes {
			break
		}
	}
	segments, err := readSegments(ctx, s.store, wanted...)
	if err != nil {
		return err
	}
	for i, l := range wanted {
		frames, err := l.loadFrames(segments[i])
		if err != nil {
			return err
		}
		s.cache, s.work = append(s.cache, frames...), s.work+len(segments[i])+2*ItemWork
	}
	return nil
}

// A loadedFrame is a frame of a segment, which is decoded when first needed.
type loadedFrame struct {
	link        *link
	first, last uint64
	compressed  []byte
	events      [][]byte
}

// loadFrames cuts the link's segment into its frames.
func (l *link) loadFrames(s segment) (frames []*loadedFrame, err error) {
	_, rest, err := s.split()
	if err != nil {
		return nil, l.unreadable(err)
	}
	first := l.First
	for _, f := range l.Frames {
		events, size := uint64(f.events), f.bytes
		if size > len(rest) || events == 0 || first+events > l.Last {
			return nil, l.unreadable(errDamaged)
		}
		frames = append(frames, &loadedFrame{link: l, first: first, last: first + events - 1, compressed: rest[:size]})
		first, rest = first+events, rest[size:]
	}
	return append(frames, &loadedFrame{link: l, first: first, last: l.Last, compressed: rest}), nil
}

func (s *Snapshot) decode(f *loadedFrame) error {
	if f.events != nil {
		return nil
	}
	lines, err := decompressor().DecodeAll(f.compressed, nil)
	if err != nil {
		return f.link.unreadable(err)
	}
	events := bytes.Split(bytes.TrimSuffix(lines, []byte("\n")), []byte("\n"))
	if uint64(len(events)) != f.last+1-f.first {
		return f.link.unreadable(errDamaged)
	}
	f.events, s.work = events, s.work+len(lines)
	return nil
}
