package signedlog

import (
	"bytes"
	"context"
	"encoding/binary"
	"iter"
	"math"
	"slices"
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/hopgate/hopgate/shared/audit/proof"
	"github.com/hopgate/hopgate/shared/port/store"
)

// hopWindow, in milliseconds, is a little longer than a Lambda can run. It is
// part of the stored format.
const hopWindow = uint64(16 * time.Minute / time.Millisecond)

// A hopIndex says which hops may have events in a batch.
//
// A hop's ID holds the time it began. Its events lie between the link whose
// Reach first gets to that time and the link whose Reach passes it by
// hopWindow. A link that breaks this rule, after an outage or a long approval,
// is late, and is also filed where a search can list it.
type hopIndex struct {
	Began span
	Tags  []byte // two random bytes of each hop's ID
	Late  bool
}

func tagOf(hop ulid.ULID) uint16 { return binary.BigEndian.Uint16(hop[idBytes-2:]) }

// next returns the index of the batch that follows this one.
func (h hopIndex) next(lines []byte) hopIndex {
	var tags []uint16
	began := span{Oldest: math.MaxInt64}
	for line := range bytes.Lines(lines) {
		var hop ulid.ULID
		if hop.UnmarshalText(proof.HopID(line)) == nil {
			began.Oldest, began.Newest = min(began.Oldest, hop.Time()), max(began.Newest, hop.Time())
			tags = append(tags, tagOf(hop))
		}
	}
	began.Reach = max(h.Began.Reach, began.Newest)
	next := hopIndex{Began: began, Late: h.passed(began.Oldest)}
	slices.Sort(tags)
	for _, tag := range slices.Compact(tags) {
		next.Tags = binary.BigEndian.AppendUint16(next.Tags, tag)
	}
	return next
}

// passed reports whether any further event of a hop that began at the given time is late.
func (h hopIndex) passed(began uint64) bool { return h.Began.Reach > began+hopWindow }

func (h hopIndex) mayHold(hop ulid.ULID) bool {
	if !h.Began.overlaps(hop.Time(), hop.Time()) {
		return false
	}
	for tags := h.Tags; len(tags) >= 2; tags = tags[2:] {
		if binary.BigEndian.Uint16(tags) == tagOf(hop) {
			return true
		}
	}
	return false
}

// near yields, in order, a run of the links up to this head that includes all
// those with events of the hop.
func (l *link) near(ctx context.Context, s store.Store, hop ulid.ULID) iter.Seq2[*link, error] {
	return func(yield func(*link, error) bool) {
		seq, err := l.reaching(ctx, s, hop.Time())
		if err != nil {
			yield(nil, err)
			return
		}
		for _, partition := range []string{linksPartition(l.Workspace), latePartition(l.Workspace)} {
			if seq > l.Last {
				return
			}
			rest := l.from(seq)
			rest.Partition = partition
			for next, err := range links(ctx, s, rest) {
				if !yield(next, err) || err != nil {
					return
				}
				if seq = next.Last + 1; partition != latePartition(l.Workspace) && next.Hops.passed(hop.Time()) {
					break
				}
			}
		}
	}
}

// reaching bisects the chain for the seq before which every hop began earlier than the given time.
func (l *link) reaching(ctx context.Context, s store.Store, began uint64) (uint64, error) {
	low, high := l.PrunedThrough+1, l.Last+1
	for low < high {
		middle := low + (high-low)/2
		probe, err := firstLink(ctx, s, l.from(middle))
		if err != nil {
			return 0, err
		}
		if probe.exists() && probe.Hops.Began.Reach < began {
			low = probe.Last + 1
		} else {
			high = middle
		}
	}
	return low, nil
}
