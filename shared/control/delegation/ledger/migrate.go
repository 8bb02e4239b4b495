package ledger

import (
	"bytes"
	"cmp"
	"context"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/control/delegation/ledger/format1"
	"github.com/hopgate/hopgate/shared/port/store"
)

// moved ends the log of a tree of format 1, and then takes the tree's place. It is
// not JSON, so an instance of the first release that is still running refuses the
// tree's hops instead of admitting them where no other instance will look.
var moved = []byte("moved")

func isMoved(text []byte) bool { return bytes.Equal(text, moved) }

func (r Root) format1Key() store.Key { return TreeSpace.Key(r.name(), "") }

func replayFormat1(item store.Item) (*format1.Tree, error) {
	if end := slices.IndexFunc(item.Log, isMoved); end >= 0 {
		item.Log = item.Log[:end]
	}
	return format1.Replay(item.Value, item.Log)
}

// migrate rewrites a tree of format 1, unless that has been done. Instances that
// race, or follow one that died, all read the same log up to its first end, and
// write only items that are absent. Nothing uses those items until the top is
// there, and the top goes last.
func (t *Tree) migrate(ctx context.Context, item store.Item) error {
	if !isMoved(item.Value) && !slices.ContainsFunc(item.Log, isMoved) {
		end := &store.Append{Key: item.Key, Entry: moved, Expires: item.Expires}
		if err := t.store.Do(ctx, end); err != nil {
			return err
		}
		item = end.Item
	}
	if isMoved(item.Value) {
		return nil
	}
	old, err := replayFormat1(item)
	if err != nil {
		return err
	}
	items, top := t.convert(old)
	for _, batch := range append(slices.Collect(slices.Chunk(items, fetchBatch)), []store.Op{top}) {
		if err := t.store.Do(ctx, batch...); err != nil {
			return err
		}
	}
	return t.store.Do(ctx, &store.Put{Key: item.Key, Value: moved, Expires: item.Expires})
}

// convert returns the writes that store a tree of format 1 in today's shape. Every
// budget in it counts as stated, since that release reserved them all.
func (r Root) convert(old *format1.Tree) (items []store.Op, top store.Op) {
	put := func(key store.Key, value []byte) *store.Put {
		return &store.Put{Key: key, Value: value, Expires: old.Latest.Add(defaults.LedgerRetention), If: store.IfAbsent}
	}
	named := map[store.Key]bool{}
	giveName := func(key store.Key, hop string) {
		if !named[key] {
			named[key] = true
			items = append(items, put(key, putName(key, hop, old.Latest).Value))
		}
	}
	begun := account{position: 1, latest: old.Latest.Unix(), sweepAt: 1} // its first use looks for dead children
	hops := map[string]*Hop{"": {account: begun}}
	hops[""].Status = Status{Result: Result{Outcome: Running}, Stop: old.Cancelled, Opening: opening{old.Owner, old.First, old.Began}}
	for _, n := range old.Nodes {
		h, parent := convertNode(n, begun), hops[n.Parent]
		if hops[n.ID], h.parent = h, parent; n.Parent != "" {
			h.Ancestors = append(slices.Clip(parent.Ancestors), parent.key)
		}
		if h.Outcome == Refused {
			continue
		}
		parent.ParentTask, hops[""].Title = cmp.Or(parent.ParentTask, h.parentTask()), cmp.Or(hops[""].Title, h.Envelope.Title)
		if n.Parent == "" {
			parent.Fanout = cmp.Or(parent.Fanout, h.Envelope.Budget.MaxFanout)
		}
		for _, key := range r.namesHeldBy(h) {
			giveName(key, h.ID)
		}
	}
	for _, n := range slices.Backward(old.Nodes) { // children first
		h := hops[n.ID]
		if l := h.line(); l.Open > 0 {
			h.parent.lines = append(h.parent.lines, l)
		} else {
			h.Filed, h.FiledVersion = &l.tally, l.version
			h.parent.folded.add(l.tally, 1)
		}
		node, _ := json.Marshal(h.Node) // plain data
		items = append(items, put(r.nodeKey(h.key), node), put(r.accountKey(h.key), h.encode()))
	}
	return items, put(r.accountKey(topKey), hops[""].encode())
}

func convertNode(n *format1.Node, a account) *Hop {
	a.Status = Status{Final: n.Final, HasRow: n.Due.IsZero(), Result: Result{
		Outcome: Outcome(n.Outcome), Task: n.Task, EncryptedTask: n.EncryptedTask, Alias: n.Alias, Usage: n.Usage, Hashed: n.Hashed,
	}}
	return &Hop{key: KeyOf(n.ID), account: a, Node: Node{
		ID: n.ID, Parent: n.Parent, Caller: n.Caller, Holder: n.Holder, Skill: n.Skill, Protocol: n.Protocol, RequestID: n.RequestID,
		Envelope: n.Envelope, Began: n.Began, Ends: n.Ends, Token: n.Token, Foreign: n.Foreign, Outside: n.Outside,
		Due: n.Due, Held: n.Held, Retries: n.Retries, Replaces: n.Replaces,
	}}
}

func (r Root) namesHeldBy(h *Hop) []store.Key {
	keys := []store.Key{r.holderKey(h.Holder)}
	add := func(key store.Key, held bool) {
		if held {
			keys = append(keys, key)
		}
	}
	add(r.titleKey(&h.Node), h.Envelope.Title != "" && (h.Outcome.Open() || h.Outcome == Completed))
	add(r.tokenKey(&h.Node), h.Token != "")
	add(r.successorKey(h.Replaces), h.Replaces != "")
	add(r.taskKey(h.Parent, h.Task), h.Task != "")
	add(r.taskKey(h.Parent, h.Alias), h.Alias != "")
	return keys
}

// Stopped reports whether a hop's work is cancelled. It only reads, even from a
// tree of format 1, so it suits a function that may not write trees. The given
// reads share its first round trip.
func (l Ledger) Stopped(ctx context.Context, root Root, hop string, with ...store.Op) (bool, error) {
	t := l.New(root)
	if err := l.Store.Do(ctx, append(t.Reads(nil, KeyOf(hop)), with...)...); err != nil {
		return false, err
	}
	if t.format.Found && !isMoved(t.format.Item.Value) {
		old, err := replayFormat1(t.format.Item)
		return err == nil && old.Stopped(hop), err
	}
	if err := t.Load(ctx); err != nil {
		return false, err
	}
	return t.Stopped(hop), nil
}
