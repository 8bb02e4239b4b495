package envelope

import (
	"cmp"

	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/protocol/call"
)

// A Scope lists what a delegate may do. An entry that ends in * stands for all
// that start as it does.
type Scope []string

// StatedAuthority returns the authority in an envelope that has yet to be parsed, or
// nil if it states none.
func StatedAuthority(envelope rawjson.Value) (s Scope) {
	if stated := envelope.Get("authority_scope"); stated.IsArray() {
		s = Scope{}
		for entry := range stated.Elements() {
			s = append(s, entry.Text())
		}
	}
	return s
}

// Excess returns the first entry of s that allowed does not cover, or "".
func (s Scope) Excess(allowed Scope) string {
	for _, entry := range s {
		if !call.Grants(allowed, entry) {
			return entry
		}
	}
	return ""
}

// Inherit gives e the parent's limits where it states none, and reports the
// first that it widens. Tokens and money are left for the ledger to reserve.
func (e *Envelope) Inherit(parent *Envelope) error {
	kind, mine, theirs := refusal.LimitWidened, &e.Budget, parent.Budget
	err := cmp.Or(
		narrow(kind, "max_hops", &e.MaxHops, parent.MaxHops),
		narrow(kind, "wall_clock_s", &mine.WallClock, theirs.WallClock),
		narrow(kind, "max_retries", &mine.MaxRetries, theirs.MaxRetries),
		narrow(kind, "max_fanout", &mine.MaxFanout, theirs.MaxFanout),
	)
	if e.Deadline.IsZero() {
		e.Deadline = parent.Deadline
	} else if !parent.Deadline.IsZero() && e.Deadline.After(parent.Deadline) {
		err = cmp.Or(err, error(kind.New("deadline is later than the parent's")))
	}
	if e.Authority == nil {
		e.Authority = parent.Authority
	} else if excess := e.Authority.Excess(parent.Authority); excess != "" {
		err = cmp.Or(err, error(refusal.AuthorityWidened.New("the parent was not given %q", excess)))
	}
	return err
}

// Fit gives b the ceiling's limits where it states none, and reports the first
// that it exceeds.
func (b *Budget) Fit(ceiling Budget) error {
	kind := refusal.LimitNotAllowed
	return cmp.Or(
		narrow(kind, "tokens", &b.Tokens, ceiling.Tokens),
		narrow(kind, "money_usd", &b.Money, ceiling.Money),
		narrow(kind, "wall_clock_s", &b.WallClock, ceiling.WallClock),
		narrow(kind, "max_retries", &b.MaxRetries, ceiling.MaxRetries),
		narrow(kind, "max_fanout", &b.MaxFanout, ceiling.MaxFanout),
	)
}

func narrow[N ~int64](kind *refusal.Kind, name string, limit **N, most *N) error {
	if *limit == nil {
		*limit = most
	} else if most != nil && **limit > *most {
		return kind.New("%s is %v, and the most allowed is %v", name, **limit, *most)
	}
	return nil
}
