package ledger

import (
	"time"
)

// A kind says what an entry does. The values are stored.
type kind int64

const (
	admitChild  kind = iota // give the child a line, if the limits allow
	updateChild             // copy the child's tally; a second line is its filed tally, should its line be gone
	markChild               // the child has delegates, so only a tally read from its account may replace its line
	foldLines               // move these lines into the sum, if they are still the same
	missChild               // the child has a line but no node
	swept                   // dead children have been looked for
	openRoot                // do nothing but take the root

	settleHop
	releaseHop // the peer never got the hop
	secureHop  // the hop was held, and is about to be dispatched
	lapseHop   // give the hop up, if it is overdue
	stopHop
	fileHop // the parent may fold this tally
)

// An entry is one change to an account. Applying it twice changes nothing more
// than the position.
type entry struct {
	kind kind
	time int64
	seen int64 // the account's count of dropped lines, when the writer read it

	// For a child. Shares and checks have a bit for each resource.
	shares  int64 // the child draws on what is left, without reserving
	checks  int64 // refuse an update that takes the account past its budget
	observe int64 // 1 to admit the child even past a limit
	partner int64 // 1 if it came with a signed envelope, whose sender counts its own fan-out

	lines []line
	detail
}

// detail is what few entries have.
type detail struct {
	Opening    opening   `json:"opening,omitzero"`
	Title      string    `json:"title,omitzero"`
	Fanout     *int64    `json:"fanout,omitzero"`
	ParentTask string    `json:"parent_task,omitzero"`
	Result     *Result   `json:"result,omitzero"`
	Ongoing    bool      `json:"ongoing,omitzero"` // the result comes from a call that is still open, and has no row
	Attempt    int64     `json:"attempt,omitzero"`
	Due        time.Time `json:"due,omitzero"`
}

// valid reports whether the entry is of a known kind, and has what that kind needs.
func (e *entry) valid() bool {
	switch e.kind {
	case admitChild, updateChild, markChild, missChild, fileHop:
		return len(e.lines) > 0
	case settleHop:
		return e.Result != nil
	case foldLines, swept, openRoot, releaseHop, secureHop, lapseHop, stopHop:
		return true
	}
	return false
}
