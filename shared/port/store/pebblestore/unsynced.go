package pebblestore

import (
	"sync"

	"github.com/hopgate/hopgate/shared/port/store"
)

// unsynced counts, for each key, the writes that may be visible and are not yet
// durable. It is exact, so that other keys can be read while the disk takes no writes.
type unsynced struct {
	mu     sync.Mutex
	writes map[store.Key]int
}

func (u *unsynced) count(keys []store.Key, delta int) {
	u.mu.Lock()
	defer u.mu.Unlock()
	for _, key := range keys {
		if u.writes[key] += delta; u.writes[key] == 0 {
			delete(u.writes, key)
		}
	}
}

func (u *unsynced) has(op store.Op) bool {
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.writes[store.KeyOf(op)] > 0
}

func (u *unsynced) empty() bool {
	u.mu.Lock()
	defer u.mu.Unlock()
	return len(u.writes) == 0
}
