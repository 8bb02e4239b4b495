package session

import (
	"cmp"
	"time"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/field"
)

// Settings are a workspace's thresholds. An explicit zero turns a rule off.
type Settings struct {
	Match            Match `json:"match,omitzero"`
	Repetitions      *int  `json:"repetitions,omitzero"`
	CycleRepetitions *int  `json:"cycle-repetitions,omitzero"`
	HopsPerMinute    *int  `json:"hops-per-minute,omitzero"`
	History          int   `json:"history,omitzero"`
	KillSeconds      int   `json:"kill-seconds,omitzero"`
}

// A Match says what hops must share for a loop of them to kill their session.
type Match string

// The matches. The zero value is ByContent.
const (
	ByContent Match = "content" // caller, chain, agent, skill and content
	BySkill   Match = "skill"   // agent and skill
)

// Values implements [field.Enum].
func (Match) Values() []Match { return []Match{ByContent, BySkill} }

// UnmarshalText reads a match.
func (m *Match) UnmarshalText(text []byte) error { return field.Choose(m, text) }

// Validate checks that each rule can fire within the history.
func (s Settings) Validate() error {
	l := s.limits()
	return cmp.Or(
		field.Between("history", l.history, 20, 1000),
		field.Between("repetitions", l.repetitions, 2, l.history),
		field.Between("cycle-repetitions", l.cycles, 2, l.history/defaults.MaxCycleLength),
		field.Between("hops-per-minute", l.perMinute, 1, 1_000_000),
		field.Between("kill-seconds", l.killSeconds, 1, int(retention/time.Second)),
	)
}

// limits are Settings with the defaults filled in.
type limits struct {
	repetitions, cycles, perMinute, history, killSeconds int
}

func (s Settings) limits() limits {
	return limits{
		repetitions: field.Or(s.Repetitions, defaults.LoopRepetitions),
		cycles:      field.Or(s.CycleRepetitions, defaults.CycleRepetitions),
		perMinute:   field.Or(s.HopsPerMinute, defaults.HopsPerMinute),
		history:     cmp.Or(s.History, defaults.SessionHistory),
		killSeconds: cmp.Or(s.KillSeconds, int(defaults.SessionKill/time.Second)),
	}
}
