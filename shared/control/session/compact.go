package session

import "github.com/hopgate/hopgate/shared/port/store"

// Lengths of a log.
const (
	worthCompacting = 3
	compactAt       = 16 // to keep replaying cheap
	overdueAt       = 64
)

// shouldCompact reports whether to fold the item's log into its snapshot. That
// is a write of its own, and DynamoDB bills each write by the whole item's
// kilobytes, so it waits until the item is about to need another.
func shouldCompact(item store.Item) bool {
	const kilobyte, attributes = 1 << 10, 64
	size := attributes + len(item.Partition) + len(item.Value)
	for _, entry := range item.Log {
		size += 1 + len(entry)
	}
	return len(item.Log) >= compactAt || len(item.Log) >= worthCompacting && size%kilobyte > kilobyte-2*entryBytes
}

// compact returns the write that folds the log into the snapshot. The state s is
// what the whole log has just replayed to, so no replay here can fail.
func compact(item store.Item, s state) store.Op {
	op, _ := store.Fold(item, func(oldest store.Item) (_ []byte, err error) {
		if len(oldest.Log) < len(item.Log) {
			s, _, err = replay(oldest, len(oldest.Log))
		}
		return s.encode(), err
	})
	return op
}
