package ledger

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/port/store"
)

// A name is an item that leads to a hop from something other than its ID. A
// title, a signed envelope and a predecessor's place can each belong to only one
// hop, so they are taken with a conditional write. None is ever given back: the
// next hop that wants one looks at what became of the hop that has it.
type name struct {
	Hop  string    `json:"hop"`
	Time time.Time `json:"time"`
}

func (r Root) nameKey(parts ...string) store.Key {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return r.key("k" + base64.RawURLEncoding.EncodeToString(sum[:16]))
}

func (r Root) titleKey(n *Node) store.Key {
	return r.nameKey("title", n.Envelope.Title, n.Holder, n.Skill)
}
func (r Root) tokenKey(n *Node) store.Key            { return r.nameKey("token", n.Token) }
func (r Root) successorKey(hop string) store.Key     { return r.nameKey("successor", hop) }
func (r Root) holderKey(identity string) store.Key   { return r.nameKey("holder", identity) }
func (r Root) taskKey(parent, task string) store.Key { return r.nameKey("task", parent, task) }

// namesOf returns the names that are worth reading ahead of a node's admission.
func (r Root) namesOf(n *Node) []store.Key {
	keys := []store.Key{r.holderKey(n.Holder)}
	if n.Envelope.Title != "" {
		keys = append(keys, r.titleKey(n))
	}
	if n.Token != "" {
		keys = append(keys, r.tokenKey(n))
	}
	return keys
}

func putName(key store.Key, hop string, now time.Time) *store.Put {
	value, _ := json.Marshal(name{hop, now.UTC()}) // plain data
	return &store.Put{Key: key, Value: value, Expires: now.Add(defaults.LedgerRetention)}
}

// lookUp returns what a name leads to, which is zero if it is free.
func (t *Tree) lookUp(ctx context.Context, key store.Key) (n name, err error) {
	item, known := t.names[key]
	if !known && !t.unused {
		if item, _, err = store.Read(ctx, t.store, key); err != nil {
			return n, err
		}
		t.names[key] = item
	}
	if len(item.Value) > 0 {
		if err := json.Unmarshal(item.Value, &n); err != nil {
			return n, fmt.Errorf("reading a name in a tree: %w", err)
		}
	}
	return n, nil
}

// hopWithName returns the hop that has a name, or nil if it is free, is the asker's
// own, or was taken by a hop that the peer never got.
func (t *Tree) hopWithName(ctx context.Context, key store.Key, asker string, now time.Time) (*Hop, error) {
	n, err := t.lookUp(ctx, key)
	if err != nil || n.Hop == "" || n.Hop == asker {
		return nil, err
	}
	if err := t.fetch(ctx, KeyOf(n.Hop)); err != nil {
		return nil, err
	}
	h := t.hops[KeyOf(n.Hop)]
	if h.parent != nil {
		if err := t.fetch(ctx, h.parent.key); err != nil {
			return nil, err
		}
	}
	admitted := t.Hop(n.Hop) != nil
	if admitted && h.overdue(now) {
		if err := t.lapse(ctx, h, now); err != nil {
			return nil, err
		}
	}
	if h.Outcome == Refused || !admitted && now.Unix()-n.Time.Unix() >= missingFor {
		return nil, nil
	}
	h.ID = n.Hop // its node may still be on its way
	return h, nil
}

// sibling returns the child of a parent that has the given hop ID or task ID, or nil.
func (t *Tree) sibling(ctx context.Context, parent, id string) (*Hop, error) {
	for _, find := range []func() (string, error){
		func() (string, error) { return id, nil },
		func() (string, error) {
			n, err := t.lookUp(ctx, t.taskKey(parent, id))
			return n.Hop, err
		},
		func() (string, error) { return t.findInRecentRows(ctx, parent, id) },
	} {
		hop, err := find()
		if err == nil && hop != "" {
			err = t.fetch(ctx, KeyOf(hop))
		}
		if h := t.Hop(hop); err != nil || h != nil && h.Parent == parent && h.Outcome != Refused {
			return h, err
		}
	}
	return nil, nil
}

// findInRecentRows looks for a task among the latest rows. A task that completes in
// its first reply is given no name, since it is common and seldom replaced.
func (t *Tree) findInRecentRows(ctx context.Context, parent, task string) (hop string, err error) {
	rows := t.store.Query(ctx, store.Range{Partition: RowSpace.Partition(t.name()), Descending: true, Limit: defaults.ReplacedWithinRows})
	for row, err := range store.Decode[Row](rows) {
		if err != nil || row.Task == task && row.ParentHop == parent && row.Outcome != Refused {
			return row.Hop, err
		}
	}
	return "", nil
}
