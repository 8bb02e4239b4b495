package session_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/hopgate/hopgate/shared/base/varint"
	"github.com/hopgate/hopgate/shared/control/session"
	"github.com/hopgate/hopgate/shared/port/store"
	"github.com/hopgate/hopgate/shared/protocol/call"
)

// firstRefused returns the number, from 1, of the first of 100 hops to be refused, or 0.
func (f *fixture) firstRefused(nth func(i int) hop) int {
	for i := range 100 {
		if f.take(nth(i)) != nil {
			return i + 1
		}
	}
	return 0
}

func TestOnlyRepeatsKillUnlessTheSkillIsMatched(t *testing.T) {
	n := func(i int) string { return fmt.Sprint("n", i) }
	for name, c := range map[string]struct {
		nth                func(i int) hop
		byContent, bySkill int
	}{
		"the same call":                 {func(int) hop { return hop{} }, 5, 5},
		"new content":                   {func(i int) hop { return hop{Text: n(i)} }, 0, 5},
		"two texts in turn":             {func(i int) hop { return hop{Text: n(i % 2)} }, 6, 5},
		"new callers":                   {func(i int) hop { return hop{Caller: n(i)} }, 0, 5},
		"new chains":                    {func(i int) hop { return hop{Chain: n(i)} }, 0, 5},
		"one chain":                     {func(int) hop { return hop{Chain: "c"} }, 20, 20},
		"one chain and new content":     {func(i int) hop { return hop{Chain: "c", Text: n(i)} }, 0, 0},
		"one chain and two texts":       {func(i int) hop { return hop{Chain: "c", Text: n(i % 2)} }, 39, 39},
		"recursion":                     {func(i int) hop { return hop{Chain: n(i), Recurs: true} }, 5, 5},
		"parallel attempts that recur":  {func(int) hop { return hop{Chain: "c", Recurs: true} }, 20, 20},
		"answers":                       {func(i int) hop { return hop{Question: n(i)} }, 0, 0},
		"answers under one chain":       {func(i int) hop { return hop{Chain: "c", Question: n(i)} }, 0, 0},
		"one answer, again and again":   {func(int) hop { return hop{Question: "q"} }, 6, 6},
		"one opening, with new answers": {func(i int) hop { return []hop{{}, {Question: n(i), Text: n(i)}}[i%2] }, 0, 9},
		"one opening, with the same answers": {func(i int) hop {
			return []hop{{}, {Question: n(i), Text: "Yes"}, {Question: n(i), Text: "Yes"}}[i%3]
		}, 10, 10},
		"each answer sent twice":           {func(i int) hop { return hop{Question: n(i / 2)} }, 0, 10},
		"tries of a held call":             {func(int) hop { return hop{Approval: "a", Chain: "c"} }, 0, 0},
		"held calls that are all the same": {func(i int) hop { return hop{Approval: n(i)} }, 5, 5},
		"a root whose delegate passes each chain on": {func(i int) hop {
			return []hop{{Agent: "a"}, {Agent: "b", Chain: n(i)}}[i%2]
		}, 9, 6},
	} {
		for match, want := range map[session.Match]int{"": c.byContent, session.BySkill: c.bySkill} {
			if got := start(t, session.Settings{Match: match}).firstRefused(c.nth); got != want {
				t.Errorf("%s, match %q: hop %d was refused; want %d", name, match, got, want)
			}
		}
	}
}

func TestAChainsLimitFollowsTheSettings(t *testing.T) {
	for repetitions, want := range map[int]int{0: 0, 2: 20, 70: 70} {
		if got := start(t, session.Settings{Repetitions: &repetitions}).firstRefused(func(int) hop { return hop{Chain: "c"} }); got != want {
			t.Errorf("repetitions %d: hop %d was refused; want %d", repetitions, got, want)
		}
	}
}

func TestWithNoSessionOnlyTheRepeatedCallIsRefused(t *testing.T) {
	f := start(t, session.Settings{HopsPerMinute: new(3)})
	f.ID = ""
	var got string
	for range 21 {
		got += letter(f.take(hop{Chain: "c"}))
	}
	got += letter(f.take(hop{Chain: "c", Text: "other"})) + letter(f.take(hop{Chain: "other"}))
	if want := strings.Repeat(".", 19) + "LL.."; got != want {
		t.Errorf("verdicts %s; want %s", got, want)
	}
	for status, err := range session.Killed(t.Context(), f.store, "acme", "") {
		if err != nil {
			t.Fatal(err)
		}
		t.Errorf("listed as killed: %+v", status)
	}
}

func TestHopsThatThePeerDidNotTakeLeaveNoMark(t *testing.T) {
	for name, h := range map[string]hop{
		"plain": {}, "chained": {Chain: "c"}, "recurring": {Chain: "c", Recurs: true},
		"an answer": {Question: "q"}, "held": {Approval: "a", Chain: "c"},
	} {
		same := func(int) hop { return h }
		f := start(t, session.Settings{})
		for i := range 30 {
			h.ID = fmt.Sprint("try", i)
			turn := enter(f.Session, h, f.now)
			f.do(turn.Ops()...)
			if err := turn.Verdict(f.Context(), f.store); err != nil || turn.Suspected != "" {
				t.Fatalf("%s, try %d: %v, suspected %q", name, i, err, turn.Suspected)
			}
			f.do(turn.Release(call.Outcome{Time: f.now, Delivery: call.NotTaken})...)
		}
		if got, want := f.firstRefused(same), start(t, session.Settings{}).firstRefused(same); got != want {
			t.Errorf("%s: hop %d was refused; want %d, as in a new session", name, got, want)
		}
	}
}

func TestASuspicionIsRaisedOnceAndListedUntilARelease(t *testing.T) {
	f := start(t, session.Settings{})
	listed := func() (all string) {
		for status, err := range session.Suspected(t.Context(), f.store, "acme", "") {
			all += fmt.Sprint(status.ID, " ", status.Suspected, " ", err)
		}
		return all
	}
	var raised []string
	for i := range 40 {
		turn := enter(f.Session, hop{ID: fmt.Sprint(i), Agent: fmt.Sprint(i % 2), Text: fmt.Sprint(i)}, f.now)
		f.do(turn.Ops()...)
		if err := turn.Verdict(f.Context(), f.store); err != nil || turn.Suspected != "" {
			raised = append(raised, fmt.Sprint(i+1, " ", turn.Suspected, " ", err))
		}
		f.do(turn.Release(delivered)...)
	}
	if fmt.Sprint(raised) != "[6 cycle <nil>]" || listed() != "s cycle <nil>" {
		t.Errorf("raised %q, listed %q", raised, listed())
	}
	ops, _ := f.Release(f.now)
	if f.do(ops...); listed() != "" {
		t.Errorf("after a release: listed %q", listed())
	}
}

func TestContentIsStoredOnlyUnderTheKey(t *testing.T) {
	f := start(t, session.Settings{})
	stored := func(k key) []byte {
		return enterUnder(k, f.Session, hop{Text: "078-05-1120"}, f.now).Ops()[0].(*store.Append).Entry
	}
	if one, again, other := stored("one"), stored("one"), stored("other"); !bytes.Equal(one, again) || bytes.Equal(one, other) {
		t.Errorf("entries %x, %x and, under another key, %x", one, again, other)
	}
}

func TestALoopInALogOfTheFirstReleaseStillKills(t *testing.T) {
	f := start(t, session.Settings{})
	key := f.Probe().Ops()[0].(*store.Get).Key
	for id := range int64(5) { // kind, ID, time, step, chain and the five limits
		f.do(&store.Append{Key: key, Entry: varint.Append(nil, 0, id, f.now.Unix(), 77, 0, 5, 3, 60, 100, 86400)})
	}
	f.want("a", "K")
}
