package signedlog

import (
	"bytes"
	"context"
	"slices"

	"github.com/hopgate/hopgate/shared/port/store"
)

// keptPieces is how many pieces of segments a view keeps between reads.
const keptPieces = 160

// readWork is what reading one item counts for, in bytes of events decoded.
const readWork = 16 << 10

// A View is a workspace's chain and index as they stood at one moment. Package
// history is built on it. It is not for concurrent use.
type View struct {
	store     store.Store
	workspace string
	head      *link
	progress  *progress

	kept []*piece // in the order read
	work int      // done so far, in bytes decoded
}

// A piece is a frame of a segment, which is decoded when first needed.
type piece struct {
	link        *link
	first, last uint64
	compressed  []byte
	events      [][]byte
}

func (l *link) pieces(s segment) (pieces []*piece, err error) {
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
		pieces = append(pieces, &piece{link: l, first: first, last: first + events - 1, compressed: rest[:size]})
		first, rest = first+events, rest[size:]
	}
	return append(pieces, &piece{link: l, first: first, last: l.Last, compressed: rest}), nil
}

func (v *View) decode(p *piece) error {
	if p.events != nil {
		return nil
	}
	lines, err := decompressor().DecodeAll(p.compressed, nil)
	if err != nil {
		return p.link.unreadable(err)
	}
	events := bytes.Split(bytes.TrimSuffix(lines, []byte("\n")), []byte("\n"))
	if uint64(len(events)) != p.last+1-p.first {
		return p.link.unreadable(errDamaged)
	}
	p.events, v.work = events, v.work+len(lines)
	return nil
}

// View returns the present state of a workspace's chain, which may be empty.
func (r *Reader) View(ctx context.Context, workspace string) (*View, error) {
	return newView(ctx, r.store, workspace)
}

func newView(ctx context.Context, s store.Store, workspace string) (*View, error) {
	p, err := readProgress(ctx, s, workspace) // first, so that it is never past the head
	if err != nil {
		return nil, err
	}
	head, err := readHead(ctx, s, workspace)
	return &View{store: s, workspace: workspace, head: head, progress: p}, err
}

// First returns the seq of the oldest event kept.
func (v *View) First() uint64 { return v.head.PrunedThrough + 1 }

// Last returns the seq of the newest event, or zero.
func (v *View) Last() uint64 { return v.head.Last }

// events returns the lines of a short range of events, without line ends.
func (v *View) events(ctx context.Context, first, last uint64) ([][]byte, error) {
	lines := make([][]byte, last+1-first)
	for last >= first {
		holds := func(p *piece) bool { return p.first <= last && last <= p.last }
		at := slices.IndexFunc(v.kept, holds)
		if at < 0 {
			if err := v.load(ctx, first, last); err != nil {
				return nil, err
			}
			if at = slices.IndexFunc(v.kept, holds); at < 0 {
				return nil, unreadableEvent(last)
			}
		}
		p := v.kept[at]
		if err := v.decode(p); err != nil {
			return nil, err
		}
		from := max(first, p.first)
		copy(lines[from-first:], p.events[from-p.first:last+1-p.first])
		last = from - 1
	}
	return lines, nil
}

// load reads the batch that holds last, and those before it as far as first or a megabyte.
func (v *View) load(ctx context.Context, first, last uint64) error {
	v.kept = slices.Delete(v.kept, 0, max(0, len(v.kept)-keptPieces))
	newest, err := firstLink(ctx, v.store, store.Range{Partition: linksPartition(v.workspace), To: seqSort(last), Descending: true})
	if err != nil {
		return err
	}
	var wanted []*link
	size := 0
	for l, err := range newest.backwards(ctx, v.store) {
		if err != nil {
			return err
		}
		if len(wanted) > 0 && slices.ContainsFunc(v.kept, func(p *piece) bool { return p.last == l.Last }) {
			break
		}
		if wanted, size = append(wanted, l), size+l.Bytes; l.First <= first || size >= batchBytes {
			break
		}
	}
	segments, err := readSegments(ctx, v.store, wanted...)
	if err != nil {
		return err
	}
	for i, l := range wanted {
		pieces, err := l.pieces(segments[i])
		if err != nil {
			return err
		}
		v.kept, v.work = append(v.kept, pieces...), v.work+len(segments[i])+2*readWork
	}
	return nil
}
