package search

import (
	"strings"
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/audit/search/internal/index"
	"github.com/hopgate/hopgate/shared/base/field"
)

// A Decision is how a hop ended.
type Decision string

// The decisions.
const (
	Allowed Decision = index.Allowed // the agent answered, and the caller got the answer
	Held    Decision = index.Held    // the message stayed behind for approval, and the caller got a task to follow
	Denied  Decision = index.Denied  // the gateway stopped the hop
	Failed  Decision = index.Failed  // the hop was let through, and ended in an error of the gateway's or the agent's
)

// Values implements [field.Enum].
func (Decision) Values() []Decision { return []Decision{Allowed, Held, Denied, Failed} }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (d *Decision) UnmarshalText(text []byte) error { return field.Choose(d, text) }

// An EventFilter selects the events that meet all its fields that are set.
type EventFilter struct {
	Type     audit.Type
	Hop      string
	Session  string
	Trace    string
	Agent    string // as source or target
	Key      string
	Operator string
	From     time.Time // inclusive
	Until    time.Time // exclusive
}

func (f EventFilter) query() index.Query {
	if hop, err := ulid.ParseStrict(f.Hop); err == nil {
		f.Hop = hop.String() // in upper case
	}
	return index.Query{From: f.From, Until: f.Until}.
		Where(index.Type, constantName(string(f.Type))).
		Where(index.Hop, f.Hop).
		Where(index.Session, f.Session).
		Where(index.Trace, f.Trace).
		Where(index.Agent, f.Agent).
		Where(index.Key, f.Key).
		Where(index.Operator, f.Operator)
}

// A HopFilter selects the hops that meet all its fields that are set.
type HopFilter struct {
	Session  string
	Trace    string
	Agent    string // as source or target
	Source   string
	Target   string
	Decision Decision
	Code     string
	From     time.Time // inclusive, of the hop's end
	Until    time.Time // exclusive

	WithoutRoutine bool // leaves out card fetches and MCP's supporting calls, if they went well
}

func (f HopFilter) query() index.Query {
	return index.Query{From: f.From, Until: f.Until, WithoutRoutine: f.WithoutRoutine}.
		Where(index.Ending, index.Yes).
		Where(index.Session, f.Session).
		Where(index.Trace, f.Trace).
		Where(index.Agent, f.Agent).
		Where(index.Source, f.Source).
		Where(index.Target, f.Target).
		Where(index.Decision, string(f.Decision)).
		Where(index.Code, constantName(f.Code))
}

// constantName returns an event type or an error code, given as it is or in words such as "Policy denied".
func constantName(words string) string {
	name := strings.ToUpper(strings.Join(strings.Fields(words), "_"))
	if name == "" || strings.HasPrefix(name, "A2A_") {
		return name
	}
	return "A2A_" + name
}
