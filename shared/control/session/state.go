package session

import (
	"math"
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
	group  uint32 // fingerprint of the question, approval or chain whose hops take one step; or zero
	limits

	traits
	repeat  uint32 // keyed digest of the caller, agent, skill and content; zero if it is in no sequence
	attempt uint32 // the same with the chain, in attemptBits; zero without a chain
}

// traits say how a hop is judged. The values are stored.
type traits byte

const (
	byContent traits = 1 << iota // a loop of steps is only suspected
	held                         // its group is the tries of one approval
	answers                      // its task has asked for input
)

func (t traits) has(trait traits) bool { return t&trait != 0 }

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
	grouped   // admitted, as part of a step that an earlier hop took
	suspected // admitted, though it completes the session's first loop of steps
	exempt    // admitted, as an answer to a question or another try of a held call
)

// A state is the sum of a session's entries. Its lists have the newest last.
type state struct {
	latest      int64   // Unix time of the newest entry
	killedUntil int64   // Unix time
	killedBy    verdict // repeated, cycled, or killed for an operator's kill
	killID      uint32  // of the entry that killed the session
	suspicion   verdict // repeated or cycled, once steps have made a loop
	steps       []uint32
	groups      []uint32
	repeats     []uint32
	attempts    []uint32 // each is how often it was made, above its attemptBits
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

	attemptBits = 22
	oneAttempt  = 1 << attemptBits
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
		s.killedUntil, s.killID = 0, 0
	case withdrawEntry:
		s.withdraw(e)
	}
	s.recent = push(s.recent, judged{id: e.id, verdict: v}, remembered)
	return v
}

// advance moves the session's clock. Writers' clocks differ a little, so it
// ignores a small step back. It follows a large one, which means that a clock
// was set back and would otherwise stop the session's time for as long.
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
	known := e.group != 0 && slices.Contains(s.groups, e.group)
	if e.group != 0 && !known {
		s.groups = push(s.groups, e.group, e.groupsKept())
	}
	if e.has(held) && known {
		return exempt
	} else if e.has(answers) && !known {
		s.noteAnswer(e)
		return exempt
	}

	v := s.judgeContent(e)
	if v == admitted {
		if known && !e.has(answers) {
			return grouped // fan-out from one chain is not recursion
		}
		v = s.judgeStep(e)
	}
	if v == repeated || v == cycled {
		s.kill(v, e)
	}
	return v
}

// noteAnswer puts an answer among the repeats without judging it. Tasks that all
// open with the same message are then a loop only if their answers are the same too.
// Equal answers in a row are noted once, so that many cannot hide such a loop.
func (s *state) noteAnswer(e entry) {
	if e.repeat != 0 && (len(s.repeats) == 0 || s.repeats[len(s.repeats)-1] != e.repeat) {
		s.repeats = push(s.repeats, e.repeat, e.reach())
	}
}

// judgedAs returns what stands for a judged hop among the repeats. A further
// answer to a question repeats only the further answers to that same question.
func (e entry) judgedAs() uint32 {
	if e.has(answers) && e.repeat != 0 {
		return e.repeat ^ e.group
	}
	return e.repeat
}

// judgeContent looks for a loop of hops that are the same in all but their IDs.
func (s *state) judgeContent(e entry) verdict {
	if e.attempt != 0 {
		switch n := s.countAttempt(e, +1); {
		case e.repetitions > 0 && n >= max(defaults.ChainRepetitions, e.repetitions):
			return repeated
		case n > 1:
			return admitted
		}
	}
	if e.repeat == 0 {
		return admitted
	}
	s.repeats = push(s.repeats, e.judgedAs(), e.reach())
	return findLoop(s.repeats, e.limits)
}

// judgeStep looks for a loop of agents and skills, whatever is asked of them.
func (s *state) judgeStep(e entry) verdict {
	s.steps = push(s.steps, e.step, e.reach())
	switch v := findLoop(s.steps, e.limits); {
	case v == admitted, !e.has(byContent):
		return v
	case s.suspicion == admitted:
		s.suspicion = v
		return suspected
	}
	return admitted
}

// countAttempt changes how often a call has been made under its chain, and returns
// the count. The call becomes the newest, so one that keeps coming is never forgotten.
func (s *state) countAttempt(e entry, change int) int {
	n := change
	if i := slices.IndexFunc(s.attempts, func(a uint32) bool { return a%oneAttempt == e.attempt }); i >= 0 {
		n += int(s.attempts[i] / oneAttempt)
		s.attempts = slices.Delete(s.attempts, i, i+1)
	}
	if n > 0 {
		s.attempts = push(s.attempts, uint32(min(n, math.MaxUint32/oneAttempt))*oneAttempt+e.attempt, e.history/3)
	}
	return n
}

// groupsKept returns how many groups to remember. Under ByContent, forgetting
// one can at worst raise a suspicion, so fewer are kept, which leaves room for
// the attempts within one write unit.
func (e entry) groupsKept() int {
	if e.has(byContent) {
		return e.history / 3
	}
	return e.history
}

// reach returns how far back the rules look.
func (l limits) reach() int { return max(l.repetitions, l.cycles*defaults.MaxCycleLength) }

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

// withdraw takes back the parts of a hop that the entry names.
func (s *state) withdraw(e entry) {
	s.steps, s.groups = withoutLast(s.steps, e.step), withoutLast(s.groups, e.group)
	if e.attempt == 0 || s.countAttempt(e, -1) == 0 {
		s.repeats = withoutLast(s.repeats, e.repeat)
	}
}

func withoutLast(list []uint32, unwanted uint32) []uint32 {
	for i, other := range slices.Backward(list) {
		if other == unwanted {
			return slices.Delete(list, i, i+1)
		}
	}
	return list
}

func (s *state) kill(by verdict, e entry) {
	s.forget()
	s.killedUntil, s.killedBy, s.killID = s.latest+int64(e.killSeconds), by, e.id
}

func (s *state) forget() {
	s.steps, s.groups, s.repeats, s.attempts, s.minute, s.suspicion = nil, nil, nil, nil, nil, admitted
}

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
