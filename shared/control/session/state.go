package session

import (
	"slices"
	"time"

	"github.com/hopgate/hopgate/shared/base/defaults"
)

// An entry is one thing that happened to a session. It carries its own time
// and limits, so that replaying a log gives the same verdicts anywhere, later.
type entry struct {
	kind   entryKind
	id     uint32 // tells a repeated write from a new entry
	second int64  // Unix time
	step   uint32 // fingerprint of the agent and skill
	call   uint32 // fingerprint of the step and its delegation chain; zero without a chain
	limits
}

type entryKind byte

const (
	hopEntry entryKind = iota
	killEntry
	releaseEntry
	withdrawEntry
)

// A verdict is what became of an entry. The values are stored.
type verdict byte

const (
	admitted verdict = iota
	repeated
	cycled
	tooFast
	killed
	grouped // admitted, as part of a step that an earlier hop took
)

// A state is the sum of a session's entries. Its lists have the newest last.
type state struct {
	latest      int64   // Unix time of the newest entry
	killedUntil int64   // Unix time
	killedBy    verdict // repeated, cycled, or killed for an operator's kill
	steps       []uint32
	calls       []uint32
	minute      []uint32 // hops admitted in each second, ending at latest
	recent      []judged
}

type judged struct {
	id      uint32
	age     uint8 // seconds before latest
	verdict verdict
}

const (
	// forgetAfter is how many idle seconds end a session's history.
	forgetAfter = int64(24 * time.Hour / time.Second)
	// window is how many whole seconds it takes to cover any minute.
	window = 61
	// A write is known for a repeat within this many entries and seconds.
	remembered, rememberedFor = 64, 30
)

// apply adds an entry to the state, once however often it is written.
func (s *state) apply(e entry) verdict {
	for _, j := range s.recent {
		if j.id == e.id {
			return j.verdict
		}
	}
	s.advance(e.second)
	v := admitted
	switch e.kind {
	case hopEntry:
		v = s.judge(e)
	case killEntry:
		s.kill(killed, e)
	case releaseEntry:
		s.forget()
		s.killedUntil = 0
	case withdrawEntry:
		s.withdraw(e.step)
		s.calls = slices.DeleteFunc(s.calls, func(call uint32) bool { return call == e.call })
	}
	s.recent = push(s.recent, judged{id: e.id, verdict: v}, remembered)
	return v
}

// advance moves the session's clock. Writers' clocks differ a little, so it goes
// back only for one that was set back, which would otherwise stop it for as long.
func (s *state) advance(second int64) {
	switch gap := second - s.latest; {
	case gap > forgetAfter:
		s.forget()
		fallthrough
	case gap >= window, gap <= -window:
		s.minute, s.recent = s.minute[:0], s.recent[:0]
	case gap > 0:
		s.minute = append(s.minute, make([]uint32, gap)...)
		for len(s.minute) > window || len(s.minute) > 0 && s.minute[0] == 0 {
			s.minute = s.minute[1:]
		}
		for i := range s.recent {
			s.recent[i].age += uint8(gap)
		}
		s.recent = slices.DeleteFunc(s.recent, func(j judged) bool { return j.age > rememberedFor })
	default:
		return
	}
	s.latest = second
}

// judge decides a hop. One refused for its rate leaves no trace, so retrying
// it neither prolongs the wait nor looks like a loop.
func (s *state) judge(e entry) verdict {
	if s.latest < s.killedUntil {
		return killed
	}
	if !s.countRate(e.perMinute) {
		return tooFast
	}
	if e.call != 0 {
		if slices.Contains(s.calls, e.call) {
			return grouped // fan-out from one chain is not recursion
		}
		s.calls = push(s.calls, e.call, e.history)
	}
	s.steps = push(s.steps, e.step, max(e.repetitions, e.cycles*defaults.MaxCycleLength)) // no rule looks further back
	v := findLoop(s.steps, e.limits)
	if v != admitted {
		s.kill(v, e)
	}
	return v
}

// countRate counts a hop if the last minute has room for it.
func (s *state) countRate(limit int) bool {
	hops := 0
	for _, n := range s.minute {
		hops += int(n)
	}
	if limit > 0 && hops >= limit {
		return false
	}
	if len(s.minute) == 0 {
		s.minute = append(s.minute, 0)
	}
	s.minute[len(s.minute)-1]++
	return true
}

// untilRoom returns how long it is before the oldest hop leaves the minute.
func (s *state) untilRoom() time.Duration { return time.Duration(window+1-len(s.minute)) * time.Second }

func (s *state) withdraw(step uint32) {
	for i, other := range slices.Backward(s.steps) {
		if other == step {
			s.steps = slices.Delete(s.steps, i, i+1)
			return
		}
	}
}

func (s *state) kill(by verdict, e entry) {
	s.forget()
	s.killedUntil, s.killedBy = s.latest+int64(e.killSeconds), by
}

func (s *state) forget() { s.steps, s.calls, s.minute = s.steps[:0], s.calls[:0], s.minute[:0] }

// findLoop looks for a loop that the last step completes.
func findLoop(steps []uint32, l limits) verdict {
	if endsInRepeats(steps, 1, l.repetitions) {
		return repeated
	}
	for length := 2; length <= defaults.MaxCycleLength; length++ {
		if endsInRepeats(steps, length, l.cycles) && !endsInRepeats(steps, 1, length) {
			return cycled
		}
	}
	return admitted
}

// endsInRepeats reports whether steps end in one run of the given length, times over.
func endsInRepeats(steps []uint32, length, times int) bool {
	if times == 0 || len(steps) < length*times {
		return false
	}
	tail := steps[len(steps)-length*times:]
	return slices.Equal(tail[length:], tail[:len(tail)-length])
}

// push appends v and keeps the newest limit elements.
func push[T any](list []T, v T, limit int) []T {
	list = append(list, v)
	return list[max(0, len(list)-limit):]
}
