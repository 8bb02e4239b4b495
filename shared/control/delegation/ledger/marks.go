package ledger

import (
	"context"
	"time"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/control/delegation/envelope"
	"github.com/hopgate/hopgate/shared/port/store"
)

// A hop that is refused, or that overspends, leaves a mark under its root. A list
// of roots can then tell of them without reading any tree's rows, and a tree in
// which all goes well pays nothing.

// MostRefusals is where a [Summary] stops counting refusals.
const MostRefusals = 100

// The overspend sorts first, so that one short read finds it among any number of refusals.
const (
	overspentMark = "overspent"
	refusedMark   = "refused/"
)

func (r Root) marks() string { return RowSpace.Partition("marks:" + r.name()) }

func (r Root) mark(name, owner string, at time.Time) *store.Put {
	return &store.Put{Key: store.Key{Partition: r.marks(), Sort: name}, Value: []byte(owner), Expires: at.Add(defaults.LedgerRetention)}
}

// Marks returns the writes, if any, that go with a row.
func (r Root) Marks(row Row) []store.Op {
	if row.Outcome != Refused {
		return nil
	}
	return []store.Op{r.mark(refusedMark+row.Hop, row.Owner, row.Time)}
}

func overspent(used, budget envelope.Amounts) bool {
	for _, r := range envelope.Resources {
		n, _ := used.Of(r)
		if limit, limited := budget.Of(r); limited && n > limit {
			return true
		}
	}
	return false
}

// markOverspend leaves a mark if the hop or one of its ancestors is past its budget.
func (t *Tree) markOverspend(ctx context.Context, h *Hop) error {
	for ; h != nil; h = h.parent {
		if h.Envelope.Budget.Amounts != (envelope.Amounts{}) && overspent(h.tallyWith(t.beneath(h)).used(), h.Envelope.Budget.Amounts) {
			return t.store.Do(ctx, t.mark(overspentMark, t.Owner(), time.Now()))
		}
	}
	return nil
}

// readMarks adds the root's marks to its summary.
func (t *Tree) readMarks(ctx context.Context, s *Summary) error {
	for item, err := range t.store.Query(ctx, store.Range{Partition: t.marks(), Limit: MostRefusals + 1}) {
		switch {
		case err != nil:
			return err
		case string(item.Value) != t.Owner(): // it lost a race for the name
		case item.Sort == overspentMark:
			s.Overspent = true
		default:
			s.Refused = min(s.Refused+1, MostRefusals)
		}
	}
	return nil
}
