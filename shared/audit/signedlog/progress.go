package signedlog

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/audit/internal/index"
	"github.com/hopgate/hopgate/shared/port/store"
)

const (
	maxHopsNoted = 8192             // in each of progress's sets
	earlyWindow  = 30 * time.Second // how long an outcome waits for its intent
)

// progress says how far a workspace's chain has been indexed, and which hops
// were under way there. Open may name a hop that has ended, so closing one
// looks it up first, but it never misses a hop that has not.
type progress struct {
	through uint64
	open    hopSet // with an intent and no outcome
	early   hopSet // with an outcome and no intent, since the feed keeps no order

	item store.Item // as read
}

type hopSet map[ulid.ULID]struct{}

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

// encodeProgress returns eight bytes of through, and the two sets as a [segment] holds its IDs and the rest.
func encodeProgress(through uint64, open, early []ulid.ULID) []byte {
	value := binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint64(nil, through), uint32(len(open)))
	return appendIDs(appendIDs(value, open), early)
}

func decodeProgress(value []byte) (*progress, error) {
	open, early, err := segment(value[min(8, len(value)):]).split()
	if err != nil {
		return nil, fmt.Errorf("reading the notes of the audit index: %w", err)
	}
	return &progress{through: binary.BigEndian.Uint64(value), open: unpackHops(open), early: unpackHops(early)}, nil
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

// note follows a hop from its intent to its outcome.
func (p *progress) note(f *index.Facts) {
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
	if len(open) > maxHopsNoted {
		oldest := len(open) - maxHopsNoted/2
		spilled := appendIDs(nil, open[:oldest])
		key := store.Key{Partition: spillPartition(workspace), Sort: fmt.Sprintf("%s#%x", open[0], sha256.Sum256(spilled))}
		if err := s.Do(ctx, &store.Put{Key: key, Value: spilled}); err != nil {
			return err
		}
		open = open[oldest:]
	}
	maps.DeleteFunc(p.early, func(hop ulid.ULID, _ struct{}) bool { return age(hop) > earlyWindow })
	early := p.early.sorted()
	value := encodeProgress(p.through, open, early[max(0, len(early)-maxHopsNoted):])
	return putAll(ctx, s, &store.Put{Key: progressKey(workspace), Value: value, If: store.IfUnchanged(p.item)})
}

// putAll makes independent writes, and returns [store.ErrConflict] if any has an unmet condition.
func putAll(ctx context.Context, s store.Store, puts ...*store.Put) error {
	ops := make([]store.Op, len(puts))
	for i, put := range puts {
		ops[i] = put
	}
	err := s.Do(ctx, ops...)
	if err == nil && slices.ContainsFunc(puts, func(put *store.Put) bool { return put.Conflict }) {
		return store.ErrConflict
	}
	return err
}
