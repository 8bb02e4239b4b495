package call

import (
	"iter"

	"github.com/hopgate/hopgate/shared/base/rawjson"
)

// News is what one reply or event says of the work that a call asked for, or is about.
type News struct {
	Heard  bool // it is about that work
	Failed bool // it is a JSON-RPC error
	Answer bool // it is the whole answer, and no task

	Task, Context string
	State         State // empty if it gives none

	// Accounts are what the peer says under "delegation", such as its usage.
	Accounts [2]rawjson.Value

	// Output yields what the work has produced; it is nil for nothing. If Whole is
	// set, that includes all earlier output.
	Output iter.Seq[rawjson.Value]
	Whole  bool
}

// A State is where some work stands. A peer can give one that is not listed here.
type State string

// The states, as A2A 0.3 spells them.
const (
	Submitted     State = "submitted"
	Working       State = "working"
	InputRequired State = "input-required"
	Completed     State = "completed"
	Failed        State = "failed"
	Rejected      State = "rejected"
	Canceled      State = "canceled"
)
