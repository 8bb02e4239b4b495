package search

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/audit/search/internal/index"
	"github.com/hopgate/hopgate/shared/port/store"
)

const (
	maxTrackedHops = 8192             // in each of progress's sets
	earlyWindow    = 30 * time.Second // how long an outcome waits for its intent
)

var errDamagedProgress = errors.New("the stored progress of the audit index is damaged")

// progress says how far a workspace's chain has been indexed, and which hops
// were under way at that point. The open set has every hop that has not ended.
// It may also have some that have, so a hop is looked up before it is closed.
type progress struct {
	through uint64
	open    hopSet // with an intent and no outcome
	early   hopSet // with an outcome and no intent, since the feed keeps no order

	item store.Item // as read
}

type hopSet map[ulid.ULID]struct{}

const idBytes = len(ulid.ULID{})

func (h hopSet) remove(hops []ulid.ULID) {
	for _, hop := range hops {
		delete(h, hop)
	}
}

func (h hopSet) sorted() []ulid.ULID { return slices.SortedFunc(maps.Keys(h), ulid.ULID.Compare) }

func unpackHops(packed []byte) hopSet {
	hops := make(hopSet, len(packed)/idBytes)
	for ; len(packed) >= idBytes; packed = packed[idBytes:] {
		hops[ulid.ULID(packed)] = struct{}{}
	}
	return hops
}

func appendIDs(dst []byte, ids []ulid.ULID) []byte {
	for _, id := range ids {
		dst = append(dst, id[:]...)
	}
	return dst
}

// encodeProgress returns through in eight bytes, the number of open hops in
// four, the IDs of those, and the IDs of the early ones.
func encodeProgress(through uint64, open, early []ulid.ULID) []byte {
	value := binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint64(nil, through), uint32(len(open)))
	return appendIDs(appendIDs(value, open), early)
}

func decodeProgress(value []byte) (*progress, error) {
	const header = 8 + 4
	if len(value) < header {
		return nil, errDamagedProgress
	}
	ids, openBytes := value[header:], int(binary.BigEndian.Uint32(value[8:]))*idBytes
	if openBytes > len(ids) {
		return nil, errDamagedProgress
	}
	return &progress{through: binary.BigEndian.Uint64(value), open: unpackHops(ids[:openBytes]), early: unpackHops(ids[openBytes:])}, nil
}

func readProgress(ctx context.Context, s store.Store, workspace string) (*progress, error) {
	item, found, err := store.Read(ctx, s, progressKey(workspace))
	if err != nil || !found {
		return &progress{open: hopSet{}, early: hopSet{}}, err
	}
	p, err := decodeProgress(item.Value)
	if err == nil {
		p.item = item
	}
	return p, err
}

// track updates the sets for an event that begins or ends a hop.
func (p *progress) track(f *index.Facts) {
	add, cancel := p.open, p.early
	if f.Outcome() {
		add, cancel = p.early, p.open
	} else if !f.Is(audit.HopIntent) {
		return
	}
	var hop ulid.ULID
	if hop.UnmarshalText(f.Values[index.Hop]) != nil {
		return
	}
	before := len(cancel)
	if delete(cancel, hop); len(cancel) == before {
		add[hop] = struct{}{}
	}
}

// save stores the progress, or returns [store.ErrConflict] if another sealer has since it was read.
func (p *progress) save(ctx context.Context, s store.Store, workspace string) error {
	open := p.open.sorted()
	if len(open) > maxTrackedHops {
		oldest := len(open) - maxTrackedHops/2
		overflow := appendIDs(nil, open[:oldest])
		key := store.Key{Partition: overflowPartition(workspace), Sort: fmt.Sprintf("%s#%x", open[0], sha256.Sum256(overflow))}
		if err := s.Do(ctx, &store.Put{Key: key, Value: overflow}); err != nil {
			return err
		}
		open = open[oldest:]
	}
	maps.DeleteFunc(p.early, func(hop ulid.ULID, _ struct{}) bool { return time.Since(hop.Timestamp()) > earlyWindow })
	early := p.early.sorted()
	value := encodeProgress(p.through, open, early[max(0, len(early)-maxTrackedHops):])
	return store.PutAll(ctx, s, &store.Put{Key: progressKey(workspace), Value: value, If: store.IfUnchanged(p.item)})
}
