package index

import (
	"cmp"
	"errors"
	"maps"
	"math"
	"slices"
	"strconv"

	"github.com/cespare/xxhash/v2"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/base/money"
	"github.com/hopgate/hopgate/shared/base/varint"
)

// A day's usage is kept in sheets, each of which is one item. These numbers are
// part of the stored format.
const (
	Sheets        = 4
	sheetRows     = 5000
	maxSheetBytes = 350 << 10
)

// Others stands for the names of the rows that a sheet had no room for. No ID or hash has such a form.
const Others = "(others)"

// Parties are who called whom, and for whom, as JSON spells their names.
type Parties struct{ Caller, Agent, User string }

// Sheet returns which of a day's sheets holds the parties' row.
func (p Parties) Sheet() int { return int(xxhash.Sum64String(p.User) % Sheets) }

// Totals are what some hops came to.
type Totals struct {
	Calls  int64     `json:"calls"`
	Tokens int64     `json:"tokens"`
	Money  money.USD `json:"money_usd"`
}

// Plus returns the sum of two totals.
func (t Totals) Plus(other Totals) Totals {
	return Totals{money.Sum(t.Calls, other.Calls), money.Sum(t.Tokens, other.Tokens), money.Sum(t.Money, other.Money)}
}

// Compare orders totals from the largest: by money, then tokens, then calls.
func (t Totals) Compare(other Totals) int {
	return cmp.Or(cmp.Compare(other.Money, t.Money), cmp.Compare(other.Tokens, t.Tokens), cmp.Compare(other.Calls, t.Calls))
}

// Usage returns what an event adds to the totals, if anything.
func (f *Facts) Usage() (_ Parties, t Totals, ok bool) {
	if f.isCall() {
		t.Calls = 1
	}
	if len(f.tokens) > 0 {
		tokens, _ := strconv.ParseInt(string(f.tokens), 10, 64) // of a malformed figure, nothing
		t.Tokens = max(tokens, 0)
	}
	if len(f.money) > 0 {
		_ = t.Money.UnmarshalJSON(f.money) // likewise
	}
	if t == (Totals{}) {
		return Parties{}, t, false
	}
	name := func(spelled []byte) string {
		if len(spelled) > maxNameBytes {
			return Others
		}
		return string(spelled)
	}
	return Parties{name(f.Values[Source]), name(f.Values[Target]), name(f.user)}, t, true
}

// isCall reports whether the event ends a hop in which the gateway gave an agent
// work, or tried to. A message that is answered from its approval or from an
// earlier try is counted in the hop that sends it.
func (f *Facts) isCall() bool {
	if !f.Outcome() || !f.AsksForWork() || f.Unknown() || len(f.replayOf) > 0 || len(f.approval) > 0 {
		return false
	}
	return f.Is(audit.HopResult) || len(f.peerStatus) > 0 // or else its reply was withheld
}

// A Sheet totals one day's usage for some of the users.
type Sheet struct {
	Through uint64 // no event up to this seq is to be added again
	Rows    map[Parties]Totals
}

// Add adds to the parties' row.
func (s *Sheet) Add(p Parties, t Totals) {
	if s.Rows == nil {
		s.Rows = map[Parties]Totals{}
	}
	s.Rows[p] = s.Rows[p].Plus(t)
}

// Encode returns the sheet as one item can hold it, having merged rows if need be.
func (s *Sheet) Encode() []byte {
	for rows := sheetRows; ; rows /= 2 {
		s.trim(rows)
		if value := s.encode(); len(value) <= maxSheetBytes {
			return value
		}
	}
}

// trim merges the smallest rows until few enough are left, and loses no sum. The
// rows give up their users first, so that callers' and agents' totals stay whole.
func (s *Sheet) trim(most int) {
	for _, merged := range []func(Parties) Parties{
		func(p Parties) Parties {
			if p.User != "" {
				p.User = Others
			}
			return p
		},
		func(Parties) Parties { return Parties{Others, Others, Others} },
	} {
		if len(s.Rows) <= most {
			return
		}
		for _, p := range slices.Backward(s.ranked()) {
			if len(s.Rows) <= most {
				return
			}
			t := s.Rows[p]
			delete(s.Rows, p)
			s.Add(merged(p), t)
		}
	}
}

func (s *Sheet) ranked() []Parties {
	return slices.SortedFunc(maps.Keys(s.Rows), func(a, b Parties) int {
		return cmp.Or(s.Rows[a].Compare(s.Rows[b]), cmp.Compare(a.Caller, b.Caller),
			cmp.Compare(a.Agent, b.Agent), cmp.Compare(a.User, b.User))
	})
}

// encode returns Through and then the rows. Each name is a number, counting in the
// order of first use, and its first use is followed by its text.
func (s *Sheet) encode() []byte {
	value, numbers := varint.Append(nil, s.Through), map[string]int{}
	for p, t := range s.Rows {
		for _, name := range [...]string{p.Caller, p.Agent, p.User} {
			if number, known := numbers[name]; known {
				value = varint.Append(value, number)
				continue
			}
			value = varint.AppendBytes(varint.Append(value, len(numbers)), name)
			numbers[name] = len(numbers)
		}
		value = varint.Append(value, t.Calls, t.Tokens, int64(t.Money))
	}
	return value
}

// DecodeSheet reads what Encode returned. No bytes are the empty sheet.
func DecodeSheet(value []byte) (s Sheet, _ error) {
	if len(value) == 0 {
		return s, nil
	}
	r := varint.NewReader(value)
	var names []string
	name := func() string {
		number := int(r.UpTo(uint64(len(names))))
		if number == len(names) {
			names = append(names, string(r.Bytes()))
		}
		return names[number]
	}
	figure := func() int64 { return int64(r.UpTo(math.MaxInt64)) }
	for s.Through = r.Uint(); r.Len() > 0; {
		s.Add(Parties{name(), name(), name()}, Totals{figure(), figure(), money.USD(figure())})
	}
	if r.Failed() {
		return Sheet{}, errors.New("the stored totals of usage are damaged")
	}
	return s, nil
}
