package ledger

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/hopgate/hopgate/shared/control/delegation/envelope"
	"github.com/hopgate/hopgate/shared/port/store"
)

// maxTries bounds how often an entry is sent that keeps arriving stale.
const maxTries = 20

// News is a change to one hop. Its Ops travel with the audit event, and Finish
// follows once they have landed.
type News struct {
	tree    *Tree
	hop     *Hop
	changes []change
	names   []store.Op

	position int64 // that the hop's account will have, unless others have written to it
	charges  bool  // the news can change what the hop takes from a budget
}

// About returns news that changes nothing. Finishing it repairs what a process
// that died after earlier news may have left undone.
func (t *Tree) About(id string) *News { return &News{tree: t, hop: t.at(KeyOf(id))} }

// Ops returns the writes that record the news.
func (n *News) Ops() []store.Op { return append(opsOf(n.changes), n.names...) }

// Settle returns the news of a result. Ongoing means that the call which brought
// it is still open, and has no row yet.
func (t *Tree) Settle(id string, result Result, ongoing bool, now time.Time) *News {
	n := t.About(id)
	h := n.hop
	n.record(entry{kind: settleHop, detail: detail{Result: &result, Ongoing: ongoing, Attempt: h.Attempt}}, now)
	if result.Task != "" && h.Task == "" && result.Outcome != Completed {
		n.names = append(n.names, putName(t.taskKey(h.Parent, result.Task), id, now))
	}
	if result.Alias != "" && result.Alias != result.Task && h.Alias == "" {
		n.names = append(n.names, putName(t.taskKey(h.Parent, result.Alias), id, now))
	}
	if key := t.holderKey(h.Holder); !h.HasRow && !ongoing && len(t.names[key].Value) == 0 && id != t.First() {
		n.names = append(n.names, putName(key, id, now))
	}
	return n
}

// Release returns the news that the peer never got a hop, whose share goes back.
func (t *Tree) Release(id string, now time.Time) *News {
	n := t.About(id)
	n.record(entry{kind: releaseHop, detail: detail{Attempt: n.hop.Attempt}}, now)
	return n
}

// record adds an entry for the hop's account. If nothing else seems to have
// been written to that account, the tally that will result is sent to the
// parent in the same round trip. That copy carries the admission's version, so
// a parent that knows more, such as that the hop has delegates, ignores it.
// Finish then sends the real tally.
func (n *News) record(e entry, now time.Time) {
	t, h := n.tree, n.hop
	n.changes, n.position = append(n.changes, t.change(h, e, now)), h.position+1
	n.charges = h.tally().Charge != amounts{} || e.Result != nil && e.Result.Usage != envelope.Amounts{}
	if h.parent == nil || h.Filed != nil || h.children() != (tally{}) {
		return
	}
	if l := h.parent.lineOf(h.key); l != nil && l.version != h.Attempt*attemptSpan || e.Ongoing {
		return
	}
	after := Hop{Node: h.Node, account: account{Status: h.Status}}
	after.Final = slices.Clone(h.Final)
	after.applyOwn(e)
	if expected := after.tally(); expected.Running == 0 {
		update := entry{kind: updateChild, lines: []line{{key: h.key, tally: expected, version: h.Attempt * attemptSpan}}}
		n.changes = append(n.changes, t.change(h.parent, update, now))
	}
}

// OpenRoot adds that the root is the owner's if nobody has it, so that the row of a
// first hop that was refused can be read.
func (n *News) OpenRoot(owner, hop string, now time.Time) {
	top := n.tree.top()
	n.changes = slices.DeleteFunc(n.changes, func(c change) bool { return c.hop == top }) // Finish sends the hop's tally instead
	n.changes = append(n.changes, n.tree.change(top, entry{kind: openRoot, detail: detail{Opening: opening{owner, hop, now.UTC()}}}, now))
}

// Finish carries the news to the ancestors whose limits it affects. It returns the
// tasks at the hop and beneath it that are open though their work is cancelled.
// If the process dies first, the next news of the hop or a sweep does the same.
func (n *News) Finish(ctx context.Context) (toCancel []*Hop, err error) {
	t, h := n.tree, n.hop
	if err := t.landed(n.changes); err != nil {
		return nil, err
	}
	// After another writer's news, the parent's copy may yet be replaced by an older one.
	overtaken := n.position > 0 && h.position != n.position && (n.charges || !h.Outcome.Open())
	if err := t.rollUp(ctx, h, overtaken, n.charges); err != nil {
		return nil, err
	}
	if err := t.markOverspend(ctx, h); err != nil {
		return nil, err
	}
	n.changes, n.position = nil, 0
	t.Tidy(ctx)
	if h.ID == "" || !t.Stopped(h.ID) {
		return nil, nil
	}
	return t.stop(ctx, h)
}

// rollUp copies a hop's tally to its parent, and so on upwards, wherever the
// parent's line is out of date. That is judged from a reading that can itself
// be old. With force, the hop's own tally is sent regardless. With charges, so
// is that of each ancestor whose children spend from a budget further up.
func (t *Tree) rollUp(ctx context.Context, h *Hop, force, charges bool) error {
	for always := force; h.parent != nil; h, always = h.parent, charges {
		if always || h.outdated() {
			if err := t.copyUp(ctx, h, 0); err != nil {
				return err
			}
		}
		charges = charges && h.parent.passesChargesOn()
	}
	return nil
}

func (h *Hop) passesChargesOn() bool {
	return h.parent != nil && slices.ContainsFunc(envelope.Resources[:], func(r envelope.Resource) bool {
		return h.parent.limited(r) && !h.reserves(r)
	})
}

// outdated reports whether the parent needs the hop's tally. While work goes on
// beneath a hop, only what it takes from a limit is sent. The rest is read from
// its account when somebody looks at the tree.
func (h *Hop) outdated() bool {
	now, copied := h.line(), h.parent.lineOf(h.key)
	switch {
	case copied == nil:
		return h.Filed != nil && *h.Filed != now.tally
	case copied.tally == now.tally || copied.version > now.version || h.position == 0:
		return false
	case copied.Running == 0 && !h.CallEnds().IsZero(): // the hop's ending reached its parent first
		return false
	case copied.Open == 0 || now.Open == 0 || copied.Running != now.Running || copied.Sharing != now.Sharing:
		return true
	}
	for i, r := range envelope.Resources {
		if h.parent.limited(r) && copied.Charge[i] != now.Charge[i] {
			return true
		}
	}
	return false
}

// copyUp sends a hop's tally to its parent. Checks has a bit for each resource
// whose budget the parent must not pass by it.
func (t *Tree) copyUp(ctx context.Context, h *Hop, checks int64) error {
	for range maxTries {
		e := entry{kind: updateChild, seen: h.parent.dropped, checks: checks}
		gone := h.parent.lineOf(h.key) == nil
		if gone { // what the parent's sum holds must be read after the parent was
			if err := t.fetch(ctx, h.key); err != nil || !h.outdated() {
				return err
			}
		}
		if e.lines = []line{h.line()}; gone {
			e.lines = append(e.lines, line{tally: *h.Filed})
		}
		if err := t.send(ctx, t.change(h.parent, e, time.Now())); err != nil {
			return err
		}
		if verdict := h.parent.verdicts[h.key]; !errors.Is(verdict, errStale) && h.parent.lineOf(h.key) != nil {
			return verdict
		}
	}
	return errStale
}
