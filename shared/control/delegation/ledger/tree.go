package ledger

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/port/store"
)

// The ledger's spaces.
const (
	TreeSpace  store.Space = "tree"
	RowSpace   store.Space = "ledger"
	IndexSpace store.Space = "ledger-index"
)

// A Root names one tree of work.
type Root struct {
	Workspace string `json:"workspace"`
	ID        string `json:"root"`
}

func (r Root) name() string { return r.Workspace + "/" + r.ID }

// key puts each of a tree's items in a partition of its own. The part comes
// before the workspace's name, which holds no colon, so no root's ID can spell it.
func (r Root) key(part string) store.Key { return TreeSpace.Key(part+":"+r.name(), "") }

func (r Root) nodeKey(k Key) store.Key    { return r.key("n" + strconv.FormatUint(uint64(k), 36)) }
func (r Root) accountKey(k Key) store.Key { return r.key("a" + strconv.FormatUint(uint64(k), 36)) }

// A Key is a short name for a hop within its tree.
type Key uint64

const topKey Key = 0

// KeyOf returns the key of the hop with the given ID, or of the top for "".
func KeyOf(hop string) Key {
	if hop == "" {
		return topKey
	}
	sum := sha256.Sum256([]byte(hop))
	return Key(binary.BigEndian.Uint64(sum[:]))
}

func (k Key) low() uint16 { return uint16(k & 0xffff) }

// A Ledger reads trees, and repairs what dead processes left in them.
type Ledger struct{ Store store.Store }

// A Tree is the part of a root's state that one request has read: the top, some
// hops and all their ancestors. It is for one goroutine.
type Tree struct {
	Root
	store store.Store
	hops  map[Key]*Hop
	names map[store.Key]store.Item // see names.go
	full  []*Hop                   // whose logs this request is to compact

	unused bool // nothing is stored under the root, so nothing needs reading
	asked  []Key
	gets   []store.Op // the reads that Load is to take in
	format *store.Get // of the root's item of format 1, among them
}

// New returns a tree that is empty, unless Reads and Load find otherwise.
func (l Ledger) New(root Root) *Tree {
	return &Tree{
		Root: root, unused: true, store: l.Store, hops: map[Key]*Hop{topKey: {account: newAccount()}}, names: map[store.Key]store.Item{},
	}
}

// Open reads a root's top, the given hops and their ancestors.
func (l Ledger) Open(ctx context.Context, root Root, hops ...Key) (*Tree, error) {
	t := l.New(root)
	if err := l.Store.Do(ctx, t.Reads(nil, hops...)...); err != nil {
		return nil, err
	}
	return t, t.Load(ctx)
}

// Reads returns the reads of the top and the given hops, for the caller to send
// before Load. If a node is given, they include what its admission depends on.
func (t *Tree) Reads(n *Node, hops ...Key) []store.Op {
	t.unused, t.asked = false, distinct(append([]Key{topKey}, hops...))
	t.format = &store.Get{Key: t.format1Key()}
	t.gets = t.readsOf(t.asked)
	if n != nil {
		for _, key := range t.namesOf(n) {
			t.gets = append(t.gets, &store.Get{Key: key})
		}
	}
	return append(slices.Clip(t.gets), t.format)
}

// Load takes in what Reads found. It makes round trips of its own only for
// ancestors that were not among them, and for a tree of format 1.
func (t *Tree) Load(ctx context.Context) error {
	if t.format != nil && t.format.Found {
		if err := t.migrate(ctx, t.format.Item); err != nil {
			return err
		}
		// The first reads may have raced another instance's migration.
		if err := t.store.Do(ctx, t.gets...); err != nil {
			return err
		}
	}
	asked, gets := t.asked, t.gets
	t.asked, t.gets, t.format = nil, nil, nil
	return t.takeIn(ctx, asked, gets)
}

// fetch reads hops afresh, and any of their ancestors that have not been read.
func (t *Tree) fetch(ctx context.Context, keys ...Key) error {
	if keys = distinct(keys); len(keys) == 0 {
		return nil
	}
	gets := t.readsOf(keys)
	if err := t.store.Do(ctx, gets...); err != nil {
		return err
	}
	return t.takeIn(ctx, keys, gets)
}

func distinct(keys []Key) []Key { return slices.Compact(slices.Sorted(slices.Values(keys))) }

func (t *Tree) readsOf(keys []Key) (gets []store.Op) {
	for _, key := range keys {
		if gets = append(gets, &store.Get{Key: t.accountKey(key)}); key != topKey {
			gets = append(gets, &store.Get{Key: t.nodeKey(key)})
		}
	}
	return gets
}

func (t *Tree) takeIn(ctx context.Context, keys []Key, gets []store.Op) error {
	next := func() store.Item {
		item := gets[0].(*store.Get).Item
		gets = gets[1:]
		return item
	}
	var ancestors []Key
	for _, key := range keys {
		h, account := t.at(key), next()
		if key != topKey {
			if node := next(); len(node.Value) > 0 {
				h.Node = Node{}
				if err := json.Unmarshal(node.Value, &h.Node); err != nil {
					return fmt.Errorf("reading a hop's node: %w", err)
				}
			}
		}
		if err := h.replay(account); err != nil {
			return err
		}
		ancestors = append(ancestors, h.Ancestors...)
	}
	for _, get := range gets {
		t.names[store.KeyOf(get)] = get.(*store.Get).Item
	}
	err := t.fetch(ctx, slices.DeleteFunc(ancestors, func(key Key) bool { return t.hops[key] != nil })...)
	for _, key := range keys {
		if h := t.hops[key]; h.ID != "" {
			h.parent = t.hops[KeyOf(h.Parent)]
		}
	}
	return err
}

func (t *Tree) at(key Key) *Hop {
	if t.hops[key] == nil {
		t.hops[key] = &Hop{key: key, account: newAccount()}
	}
	return t.hops[key]
}

func (t *Tree) top() *Hop { return t.hops[topKey] }

// Owner returns the identity that began the root, or "" if there is no such root.
func (t *Tree) Owner() string { return t.top().Opening.Owner }

// First returns the ID of the hop that began the root.
func (t *Tree) First() string { return t.top().Opening.Hop }

// Cancelled reports whether the whole root is cancelled.
func (t *Tree) Cancelled() bool { return t.top().Stop }

// Hop returns a hop that has been read, or nil if it was never admitted or it or
// an ancestor is no longer kept.
func (t *Tree) Hop(id string) *Hop {
	h := t.hops[KeyOf(id)]
	if id == "" || h == nil || t.Owner() == "" {
		return nil
	}
	for above := h; above.key != topKey; above = above.parent {
		if above.parent == nil {
			return nil
		}
	}
	if h.Filed == nil && h.position == 0 && h.parent.lineOf(h.key) == nil {
		return nil
	}
	return h
}

// Stopped reports whether the root, the hop or one of its ancestors is cancelled.
func (t *Tree) Stopped(id string) bool {
	for h := t.hops[KeyOf(id)]; h != nil; h = h.parent {
		if h.Stop || h.Outcome == Cancelled {
			return true
		}
	}
	return t.Cancelled()
}

// A change is an entry on its way to a hop's account.
type change struct {
	hop *Hop
	*store.Append
}

func (t *Tree) change(h *Hop, e entry, now time.Time) change {
	e.time = now.Unix()
	return change{h, &store.Append{Key: t.accountKey(h.key), Entry: e.encode(), Expires: now.Add(defaults.LedgerRetention)}}
}

func opsOf(changes []change) (ops []store.Op) {
	for _, c := range changes {
		ops = append(ops, c.Append)
	}
	return ops
}

// send makes changes to distinct accounts, and brings those up to date.
func (t *Tree) send(ctx context.Context, changes ...change) error {
	if len(changes) == 0 {
		return nil
	}
	if err := t.store.Do(ctx, opsOf(changes)...); err != nil {
		return err
	}
	return t.landed(changes)
}

// landed brings accounts up to date from the changes that have been sent. It
// notes each whose log has just filled, so that one writer compacts it.
func (t *Tree) landed(changes []change) error {
	for _, c := range changes {
		if len(c.Item.Log) == 0 {
			return fmt.Errorf("a change to %s was not made", TreeSpace)
		}
		if err := c.hop.replay(c.Item); err != nil {
			return err
		}
		if c.hop.logged%compactAt == 0 && !slices.Contains(t.full, c.hop) {
			t.full = append(t.full, c.hop)
		}
	}
	return nil
}

func anyOpen(l line) bool { return l.Open > 0 }

// walk visits a hop, and then each level of the descendants whose lines match.
func (t *Tree) walk(ctx context.Context, from *Hop, match func(line) bool, visit func(level []*Hop) error) error {
	for level := []*Hop{from}; len(level) > 0; {
		if err := visit(level); err != nil {
			return err
		}
		var err error
		if level, err = t.fetchChildren(ctx, match, level...); err != nil {
			return err
		}
	}
	return nil
}

func (t *Tree) fetchChildren(ctx context.Context, match func(line) bool, parents ...*Hop) (children []*Hop, err error) {
	var keys []Key
	for _, parent := range parents {
		for _, l := range parent.lines {
			if match(l) {
				child := t.at(l.key)
				child.parent = parent // its node, which would say so, may be missing
				keys, children = append(keys, l.key), append(children, child)
			}
		}
	}
	for batch := range slices.Chunk(keys, fetchBatch) {
		if err := t.fetch(ctx, batch...); err != nil {
			return nil, err
		}
	}
	return children, nil
}

// fetchBatch is how many hops are read in one call to the store.
const fetchBatch = 250
