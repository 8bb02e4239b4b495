package screen

import (
	"maps"
	"slices"
	"strings"

	"github.com/hopgate/hopgate/shared/base/document"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/control/pii"
)

// A judge decides what becomes of each value in one document or stream, and
// keeps the tally.
type judge struct {
	vault
	rules    *Rules
	outbound bool

	counts    map[string]int
	action    Action
	unscanned int
	blocked   map[string]bool // types
	fixedIn   string          // what held one of them, if that cannot be rewritten
	files     document.Reader
	failure   *refusal.Error
}

// record counts a value and returns the action that applies to it.
func (j *judge) record(kind pii.Type) Action {
	action := j.actionFor(kind)
	if action == Ignore {
		return action
	}
	if j.counts == nil {
		j.counts = map[string]int{}
	}
	j.counts[string(kind)]++
	j.action = Stronger(j.action, action)
	if action == Block {
		j.block(kind)
	}
	return action
}

func (j *judge) actionFor(kind pii.Type) Action {
	switch action := j.rules.actions[kind]; {
	case kind == pii.Token:
		return Ignore
	case action == Tokenize && !j.outbound:
		return Redact
	default:
		return action
	}
}

func (j *judge) block(kind pii.Type) {
	if j.blocked == nil {
		j.blocked = map[string]bool{}
	}
	j.blocked[string(kind)], j.action = true, Block
}

// recordFixed records a value in a place that cannot be rewritten.
func (j *judge) recordFixed(kind pii.Type, place string) {
	if j.record(kind).withholds() && !j.rules.masks {
		j.block(kind)
		j.fixedIn = place
	}
}

// replace records a value, which is written in the given syntax, and appends
// what takes its place to out. It returns false if the value stays.
func (j *judge) replace(out []byte, kind pii.Type, value string, in syntax) ([]byte, bool) {
	if kind == pii.Token {
		original, ok := j.restore(value)
		return in.append(out, original), ok
	}
	switch j.record(kind) {
	case Redact:
		return in.appendMark(out, kind), true
	case Tokenize:
		return in.append(out, j.tokenize(kind, in.decode(value))), true
	default:
		return out, false
	}
}

func (j *judge) fail(err *refusal.Error) {
	if j.failure == nil {
		j.failure = err
	}
}

// verdict returns the refusal that the content has earned so far, if any.
func (j *judge) verdict() error {
	if j.blocked == nil && j.failure == nil {
		return nil
	}
	if j.blocked == nil {
		return j.failure
	}
	what, where := "the agent's reply", ""
	if j.outbound {
		what = "the request"
	}
	if j.fixedIn != "" {
		where = ", in " + j.fixedIn + " cannot be redacted"
	}
	return refusal.PIIDetected.New("%s holds %s%s", what, strings.Join(slices.Sorted(maps.Keys(j.blocked)), ", "), where)
}
