// Package jwks finds the public keys of those whose tokens the gateway verifies.
//
// What one process fetches is kept in the store for the others. So a new process
// knows an issuer's keys while the issuer is down, and tokens that name unknown
// keys prompt few fetches however many processes see them.
package jwks

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"log/slog"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/port/store"
)

// Space holds the key sets that have been fetched.
const Space store.Space = "jwks"

// A Source says where some keys are. The first field that is set counts.
type Source struct {
	Pinned string // the key set itself, as JSON
	URL    string // of the key set
	Issuer string // whose OpenID configuration names that URL
}

// A Cache fetches key sets and keeps them.
type Cache struct {
	Client *http.Client // behind the egress guard
	Store  store.Store

	entries sync.Map // Source → *entry; only operators choose sources
}

type entry struct {
	refreshing sync.Mutex
	latest     atomic.Pointer[record]
}

// A record is what is known of a source. It is not changed once it is shared.
type record struct {
	Keys    Set       `json:"keys,omitzero"`
	Fetched time.Time `json:"fetched,omitzero"`
	Renewed time.Time `json:"renewed,omitzero"` // when a process last set out to fetch keys that still serve
	Missed  time.Time `json:"missed,omitzero"`  // when a fetch last failed, or lacked the wanted key
	Problem string    `json:"problem,omitzero"` // why the last fetch failed
}

// known returns the keys with the ID, unless they are too old to trust at all.
func (r *record) known(id string, now time.Time) Set {
	if now.Sub(r.Fetched) >= defaults.KeySetLifetime {
		return nil
	}
	return r.Keys.withID(id)
}

// suffices reports whether a search for the key can do without a fetch: the
// record is fresh and has the key, or a fetch has only just failed to find one.
func (r *record) suffices(id string, now time.Time) bool {
	fresh := now.Sub(r.Fetched) < defaults.KeySetCache || now.Sub(r.Renewed) < defaults.KeySetRetry
	return now.Sub(r.Missed) < defaults.KeySetRetry || fresh && r.known(id, now) != nil
}

// Find returns the source's keys with the given ID, or all of them if that is
// empty. It fetches again for a key that it does not know, so a source can rotate.
// It returns an error only if it cannot tell whether the source has the key.
func (c *Cache) Find(ctx context.Context, source Source, id string, now time.Time) (Set, error) {
	if source.Pinned != "" {
		set, err := Parse(source.Pinned)
		return set.withID(id), err
	}
	r := c.current(ctx, source, id, now)
	if keys := r.known(id, now); keys != nil || r.Problem == "" {
		return keys, nil
	}
	return nil, errors.New(r.Problem)
}

func (c *Cache) current(ctx context.Context, source Source, id string, now time.Time) *record {
	found, _ := c.entries.LoadOrStore(source, new(entry))
	e := found.(*entry)
	e.latest.CompareAndSwap(nil, new(record))

	switch r := e.latest.Load(); {
	case r.suffices(id, now):
		return r
	case r.known(id, now) == nil:
		e.refreshing.Lock()
	case !e.refreshing.TryLock(): // a known key does not wait for another call's fetch
		return r
	}
	defer e.refreshing.Unlock()
	if r := e.latest.Load(); !r.suffices(id, now) {
		e.latest.Store(c.refresh(context.WithoutCancel(ctx), source, *r, id, now)) // other calls share the result
	}
	return e.latest.Load()
}

// refresh returns a newer record than r: another process's if that will do, and
// otherwise one from the source. A failure of the store only costs a fetch.
func (c *Cache) refresh(ctx context.Context, source Source, r record, id string, now time.Time) *record {
	sum := sha256.Sum256([]byte(source.URL + " " + source.Issuer))
	key := Space.Key(hex.EncodeToString(sum[:]), "")
	var stored record
	if item, found, _ := store.Read(ctx, c.Store, key); found &&
		json.Unmarshal(item.Value, &stored) == nil && !stored.Fetched.Before(r.Fetched) {
		if r = stored; r.suffices(id, now) {
			return &r
		}
	}

	if r.known(id, now) != nil { // so that a source which hangs holds up one call, and not one in each process
		r.Renewed = now
		c.save(ctx, key, r, now)
	}
	keys, err := c.fetch(ctx, source)
	if err != nil {
		r.Problem = err.Error()
		slog.WarnContext(ctx, "public keys cannot be fetched", "issuer", source.Issuer, "cause", err)
	} else {
		r = record{Keys: keys, Fetched: now}
	}
	if keys.withID(id) == nil {
		r.Missed = now
	}
	c.save(ctx, key, r, now)
	return &r
}

func (c *Cache) save(ctx context.Context, key store.Key, r record, now time.Time) {
	value, _ := json.Marshal(r) // plain data
	_ = c.Store.Do(ctx, &store.Put{Key: key, Value: value, Expires: now.Add(defaults.KeySetLifetime)})
}
