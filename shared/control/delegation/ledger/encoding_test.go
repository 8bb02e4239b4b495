package ledger

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/hopgate/hopgate/shared/control/delegation/envelope"
	"github.com/hopgate/hopgate/shared/port/store"
)

// A generator makes accounts and entries from a seed.
type generator struct{ *rand.Rand }

func seeded(seed uint64) generator { return generator{rand.New(rand.NewPCG(seed, 1))} }

func oneOf[T any](g generator, choices ...T) T { return choices[g.IntN(len(choices))] }

// number favours the values at which the encoding changes form.
func (g generator) number() int64 {
	return oneOf(g, 0, 0, 1, 2, 127, 128, -1, attemptSpan, largestSum, math.MaxInt64, math.MinInt64, g.Int64())
}

// The figures are listed here and not taken from numbers, so that one which it leaves out is noticed.
func (g generator) tally() tally {
	some := func() amounts { return amounts{g.number(), g.number()} }
	return tally{g.number(), g.number(), g.number(), g.number(), some(), some(), some(), some()}
}

func (g generator) lines() (lines []line) {
	for range oneOf(g, 0, 1, 2, 5, 130) {
		lines = append(lines, line{Key(g.Uint64()), g.tally(), g.number(), g.number()})
	}
	return lines
}

func (g generator) result() Result {
	r := Result{Outcome: oneOf(g, Running, Unknown, Completed, Cancelled), Task: oneOf(g, "", "t", "\"é\x00")}
	for _, resource := range envelope.Resources {
		if g.IntN(2) == 0 {
			r.Usage.Set(resource, g.Int64N(3)*g.Int64N(1000))
		}
	}
	return r
}

func (g generator) account() account {
	a := newAccount()
	a.position, a.latest, a.sweepAt, a.dropped = g.number(), g.number(), g.number(), g.number()
	a.Result, a.lines, a.folded = g.result(), g.lines(), g.tally()
	a.Filed, a.Fanout, a.Stop = oneOf(g, nil, &tally{}, new(g.tally())), oneOf(g, nil, new(int64)), g.IntN(2) == 0
	for range oneOf(g, 0, 1, recentLines) {
		a.recent = append(a.recent, Key(g.Uint64()).low())
	}
	return a
}

// entry returns a change of any kind, about one of a few children.
func (g generator) entry(now int64) entry {
	child := line{key: Key(1 + g.Uint64N(4)), version: g.Int64N(3)}
	child.tally = tally{Places: 1, Hops: 1, Running: g.Int64N(2), Open: g.Int64N(2), Charge: amounts{g.Int64N(60)}}
	e := entry{kind: kind(g.Int64N(int64(fileHop) + 1)), time: now, seen: g.Int64N(3), shares: g.Int64N(4), checks: g.Int64N(4), observe: g.Int64N(2)}
	if g.IntN(2) == 0 {
		e.kind = oneOf(g, admitChild, updateChild)
	}
	e.lines, e.Due = oneOf(g, []line{child}, []line{child, {tally: child.tally}}), time.Unix(now, 0).UTC()
	if e.kind == settleHop {
		e.Result = new(g.result())
	}
	return e
}

func budgeted(tokens int64) *Hop {
	h := &Hop{key: 9, account: newAccount()}
	h.Envelope.Budget.Set(envelope.Tokens, tokens)
	return h
}

func replayed(t *testing.T, item store.Item) *Hop {
	t.Helper()
	h := budgeted(100)
	if err := h.replay(item); err != nil {
		t.Fatal(err)
	}
	return h
}

func TestAnAccountIsReadAsItWasWritten(t *testing.T) {
	for seed := range uint64(300) {
		want := seeded(seed).account()
		if got := replayed(t, store.Item{Value: want.encode()}).account; !reflect.DeepEqual(got, want) {
			t.Fatalf("seed %d: got %+v, want %+v", seed, got, want)
		}
	}
}

func TestCompactingALogAnywhereChangesNeitherTheAccountNorTheVerdicts(t *testing.T) {
	for seed := range uint64(100) {
		g, direct := seeded(seed), budgeted(100)
		var item store.Item
		for i := range int64(30) {
			e := g.entry(2e9 + 10*i)
			direct.apply(e)
			item.Log = append(item.Log, e.encode())
			stored := replayed(t, item)
			if !bytes.Equal(stored.encode(), direct.encode()) {
				t.Fatalf("seed %d, entry %d: got %+v, want %+v", seed, i, stored.account, direct.account)
			}
			key := e.lines[0].key
			if got, want := stored.verdicts[key], direct.verdicts[key]; e.kind == updateChild && fmt.Sprint(got) != fmt.Sprint(want) {
				t.Fatalf("seed %d, entry %d: the verdict is %v, want %v", seed, i, got, want)
			}
			if g.IntN(4) == 0 {
				item = store.Item{Value: stored.encode()}
			}
		}
	}
}

func TestDamagedItemsGiveAnErrorAndNoPanic(t *testing.T) {
	for seed := range uint64(300) {
		g := seeded(seed)
		a, e := g.account(), g.entry(2e9)
		value, text := a.encode(), e.encode()
		if cut := 1 + g.IntN(len(value)-1); budgeted(1).replay(store.Item{Value: value[:cut]}) == nil {
			t.Fatalf("seed %d: an account was read from %d of its %d bytes", seed, cut, len(value))
		}
		text[g.IntN(len(text))] ^= 1 << g.IntN(8)
		_ = budgeted(1).replay(store.Item{Log: [][]byte{text, text[:g.IntN(len(text))]}}) // it can still be an entry
	}
	for _, e := range []entry{{kind: admitChild}, {kind: fileHop}, {kind: settleHop}, {kind: fileHop + 1}, {kind: -1}} {
		if budgeted(1).replay(store.Item{Log: [][]byte{e.encode()}}) == nil {
			t.Errorf("%+v was applied", e)
		}
	}
}

func FuzzAnItemThatIsReadCanBeCompacted(f *testing.F) {
	for seed := range uint64(8) {
		g := seeded(seed)
		a, e := g.account(), g.entry(2e9)
		f.Add(a.encode(), e.encode())
	}
	f.Fuzz(func(t *testing.T, value, entry []byte) {
		h := budgeted(100)
		if h.replay(store.Item{Value: value, Log: [][]byte{entry}}) != nil {
			return
		}
		if again := replayed(t, store.Item{Value: h.encode()}); !slices.Equal(again.lines, h.lines) || again.folded != h.folded {
			t.Errorf("%+v is read back as %+v", h.account, again.account)
		}
	})
}
