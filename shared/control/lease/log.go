package lease

import (
	"encoding/binary"
	"slices"
	"time"

	"github.com/hopgate/hopgate/shared/port/store"
)

// An entry asks to hold a lease if fewer than limit others are held. A limit
// of zero therefore releases it. An item's value is the entries that held
// leases when its log began.
type entry struct {
	id     uint64
	second uint32 // Unix time
	limit  uint32
}

const (
	entrySize = 16
	foldAt    = 16 // log entries
)

func (e entry) lapsedBy(second uint32) bool { return e.second+uint32(term/time.Second) <= second }

func (e entry) appendTo(b []byte) []byte {
	return binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint64(b, e.id), e.second), e.limit)
}

func decode(data []byte) (entries []entry) {
	for ; len(data) >= entrySize; data = data[entrySize:] {
		entries = append(entries, entry{
			binary.BigEndian.Uint64(data), binary.BigEndian.Uint32(data[8:]), binary.BigEndian.Uint32(data[12:]),
		})
	}
	return entries
}

// holders returns the leases held at the end of an item's log.
func holders(item store.Item) []entry {
	held := decode(item.Value)
	for _, e := range decode(slices.Concat(item.Log...)) {
		held = slices.DeleteFunc(held, func(holder entry) bool { return holder.id == e.id || holder.lapsedBy(e.second) })
		if uint32(len(held)) < e.limit {
			held = append(held, e)
		}
	}
	return held
}

// held returns how many of an item's leases have not lapsed by now.
func held(item store.Item, now time.Time) int {
	return len(slices.DeleteFunc(holders(item), func(e entry) bool { return e.lapsedBy(uint32(now.Unix())) }))
}

// fold returns the write that moves an item's log into its value, or nil if the
// log is still short.
func fold(item store.Item) *store.Compact {
	if len(item.Log) < foldAt {
		return nil
	}
	compact, _ := store.Fold(item, func(oldest store.Item) (value []byte, _ error) {
		for _, holder := range holders(oldest) {
			value = holder.appendTo(value)
		}
		return value, nil
	})
	return compact
}
