package card

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/protocol/a2a"
)

// A key is everything that a cached card depends on, so that a change to the
// agent starts afresh.
type key struct {
	workspace, agent  string
	endpoint, cardURL string
	publicKey, ca     string
	protocol          a2a.Version
	binding           a2a.Binding
	credential        [32]byte // a digest, for an extended card
}

func (a *Agent) key() key {
	return key{
		workspace: a.Workspace, agent: a.Agent, endpoint: a.Endpoint, cardURL: a.CardURL,
		publicKey: a.PublicKey, ca: a.Auth.CA, protocol: a.Protocol, binding: a.Binding,
	}
}

// authDigest returns a digest of how the gateway authenticates to the agent.
func (a *Agent) authDigest() [32]byte {
	return sha256.Sum256(fmt.Appendf(nil, "%q %s", a.Credential, rawjson.Marshal(a.Auth)))
}

// An entry is the outcome of the latest fetch. After a failure it keeps the
// card from before, if there was one.
type entry struct {
	card *Card
	err  error
	at   time.Time // on the wall clock, which advances while a process is frozen

	authDigest [32]byte // of the credential that the fetch used
}

// current reports whether the entry can stand in for a fetch. A failure holds
// only for the credential that met it, since a card may be guarded.
func (e entry) current(lifetime time.Duration, authDigest func() [32]byte) bool {
	if e.err != nil {
		return time.Since(e.at) < min(lifetime, defaults.CardRetry) && e.authDigest == authDigest()
	}
	return time.Since(e.at) < lifetime
}

func (e entry) size() int {
	if e.card == nil {
		return 0
	}
	return e.card.size
}

// A flightKey tells apart fetches that could end differently.
type flightKey struct {
	key
	authDigest [32]byte
}

// A flight is a fetch under way.
type flight struct {
	done   chan struct{}
	result entry
}

// A cache keeps the most recently used cards, up to a count and a size.
type cache struct {
	mu      sync.Mutex
	entries *simplelru.LRU[key, entry]
	size    int
	flights map[flightKey]*flight
}

func newCache() *cache {
	c := &cache{flights: map[flightKey]*flight{}}
	c.entries, _ = simplelru.NewLRU(defaults.CachedCards, func(_ key, e entry) { c.size -= e.size() }) // fails only below one
	return c
}

// get returns the entry for k, fetching it if it is older than lifetime. Calls
// at the same time share one fetch.
func (c *cache) get(
	ctx context.Context, k key, lifetime time.Duration, authDigest func() [32]byte, fetch func(context.Context) (*Card, error),
) entry {
	c.mu.Lock()
	old, ok := c.entries.Get(k)
	if ok && lifetime > 0 && old.current(lifetime, authDigest) {
		c.mu.Unlock()
		return old
	}
	id := flightKey{k, authDigest()}
	f := c.flights[id]
	if f == nil {
		f = &flight{done: make(chan struct{})}
		c.flights[id] = f
		go c.runFetch(context.WithoutCancel(ctx), id, f, old.card, fetch) // others may wait for it too
	}
	c.mu.Unlock()

	select {
	case <-f.done:
		return f.result
	case <-ctx.Done():
		return entry{card: old.card, err: refusal.CallerGone.New("the call ended while the agent's card was being fetched")}
	}
}

func (c *cache) runFetch(ctx context.Context, id flightKey, f *flight, stale *Card, fetch func(context.Context) (*Card, error)) {
	ctx, cancel := context.WithTimeout(ctx, defaults.CardTimeout)
	defer cancel()
	k, began := id.key, time.Now()
	due := began.Add(defaults.CardTimeout).Round(0)
	card, err := fetch(ctx)
	// After a failure the earlier card is kept, unless it was shown to a
	// credential that the peer now refuses.
	if err != nil && (k.credential == [32]byte{} || !errors.Is(err, errRejected)) {
		card = stale
	}
	f.result = entry{card: card, err: err, at: time.Now().Round(0), authDigest: id.authDigest}
	if f.result.at.After(due) { // Lambda froze the fetch; dating it back keeps an old failure from being remembered as new
		f.result.at = due
	}
	// A connection that is refused at once is not remembered. The agent may be
	// starting, asking again is cheap, and its first calls need its card.
	if card == nil && errors.Is(err, refusal.PeerUnreachable) && time.Since(began) < defaults.CardQuickFailure {
		f.result.at = time.Time{}
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	c.entries.Remove(k)
	c.entries.Add(k, f.result)
	for c.size += f.result.size(); c.size > defaults.CachedCardBytes && c.entries.Len() > 1; {
		c.entries.RemoveOldest()
	}
	delete(c.flights, id)
	close(f.done)
}
