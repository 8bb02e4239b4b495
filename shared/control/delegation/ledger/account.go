package ledger

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/control/delegation/envelope"
)

// A Hop is a node and its account, as they were last read. The top of a tree is
// a Hop with an empty node.
type Hop struct {
	Node
	account

	key    Key
	parent *Hop // nil for the top, and if the parent is no longer kept
}

// An account is the state that replaying a hop's log gives. Times are Unix seconds.
type account struct {
	Status
	position int64 // how many entries there have been
	latest   int64 // the time of the last
	sweepAt  int64 // when to look for children that have died

	lines   []line
	folded  tally    // the children that no longer have a line
	dropped int64    // how many lines have gone
	recent  []uint16 // the low bits of the keys of the last of them

	verdicts map[Key]error // on the requests in the log
	logged   int           // entries that are not yet compacted
}

// Status is what an account says of its own hop.
type Status struct {
	Result
	Final []envelope.Resource `json:"final,omitzero"` // those whose usage was reported with the task's end

	Attempt    int64     `json:"attempt,omitzero"`     // how often the hop was admitted again after giving its share back
	SecuredDue time.Time `json:"secured_due,omitzero"` // replaces the node's Due once a held hop may be dispatched
	HasRow     bool      `json:"has_row,omitzero"`
	Stop       bool      `json:"stop,omitzero"`        // the root or an ancestor is cancelled
	ParentTask string    `json:"parent_task,omitzero"` // what the hop's children call its task

	// Filed is what the hop counts for in its parent's folded sum, once it no
	// longer has a line there. It is first set when all the work beneath the hop
	// has ended.
	Filed        *tally `json:"filed,omitzero"`
	FiledVersion int64  `json:"filed_version,omitzero"`

	// Only the top has these.
	Opening opening `json:"opening,omitzero"`
	Title   string  `json:"title,omitzero"`
	Fanout  *int64  `json:"fanout,omitzero"` // the first envelope's, which bounds the root caller
}

// An opening says who took a root, and with which hop.
type opening struct {
	Owner string    `json:"owner"`
	Hop   string    `json:"hop"`
	Time  time.Time `json:"time"`
}

// A line is a parent's copy of a child's tally.
type line struct {
	key Key
	tally
	version int64
	missed  int64 // when the child's node was first looked for and not found
}

// attemptSpan puts the attempt in a version's high bits, above the position of
// the child's account. A line is admitted at position zero.
const attemptSpan = 1 << 40

func (h *Hop) line() line {
	return line{key: h.key, tally: h.tally(), version: h.Attempt*attemptSpan + h.position}
}

func (a *account) lineOf(key Key) *line {
	if i := slices.IndexFunc(a.lines, func(l line) bool { return l.key == key }); i >= 0 {
		return &a.lines[i]
	}
	return nil
}

// errStale is the verdict on an entry that could be a late repeat of one whose
// line has since been dropped. If its writer is still running, it sends the
// entry again with a newer count of dropped lines.
var errStale = errors.New("the account has changed too much since it was read")

const (
	recentLines = 96
	missingFor  = int64(6 * defaults.StoreTimeout / time.Second) // after which a missing node is known not to be on its way
)

func (h *Hop) apply(e entry) {
	if h.position > 0 && e.time-h.latest >= int64(defaults.LedgerRetention/time.Second) {
		h.account = newAccount() // it had expired, and the store had yet to remove it
	}
	h.position, h.latest = h.position+1, max(h.latest, e.time)
	if h.Opening.Owner == "" {
		h.Opening = e.Opening
	}
	switch e.kind {
	case admitChild:
		h.verdicts[e.lines[0].key] = h.admit(e)
	case updateChild:
		h.verdicts[e.lines[0].key] = h.update(e)
	case markChild:
		if l := h.lineOf(e.lines[0].key); l != nil && l.version%attemptSpan == 0 {
			l.version++
		}
	case foldLines:
		// The version is not enough, since [News.record] can change a tally and keep its version.
		for _, ended := range e.lines {
			if l := h.lineOf(ended.key); l != nil && l.version == ended.version && l.tally == ended.tally {
				h.folded.add(l.tally, 1)
				h.drop(l.key)
			}
		}
	case missChild:
		h.miss(e)
	case swept:
		h.sweepAt = e.Due.Unix()
	case openRoot:
	case settleHop, releaseHop, secureHop, lapseHop, stopHop, fileHop:
		h.applyOwn(e)
	}
	if h.Filed == nil && !h.Outcome.Open() {
		if l := h.line(); l.Open == 0 {
			h.Filed, h.FiledVersion = &l.tally, l.version
		}
	}
}

func (h *Hop) applyOwn(e entry) {
	if e.Attempt > h.Attempt {
		h.Status = Status{Result: Result{Outcome: Running}, Attempt: e.Attempt, Stop: h.Stop}
	}
	switch {
	case e.kind == stopHop:
		h.Stop = true
	case e.kind == fileHop && e.lines[0].version >= h.FiledVersion && e.lines[0].version/attemptSpan == h.Attempt:
		h.Filed, h.FiledVersion = &e.lines[0].tally, e.lines[0].version
	case h.Outcome == Refused:
	case e.kind == settleHop:
		h.settle(*e.Result)
		h.HasRow = h.HasRow || !e.Ongoing
	case e.kind == releaseHop && e.Attempt == h.Attempt && h.Outcome.Open():
		h.Outcome = Refused
	case e.kind == secureHop && e.Attempt == h.Attempt:
		h.SecuredDue = e.Due
	case e.kind == lapseHop && h.overdue(e.Due):
		h.Outcome, h.HasRow = h.lapsed(), true
	}
}

// admit gives a child its line, and returns the limit that the child passes, if
// any. Observe mode can do both.
func (h *Hop) admit(e entry) error {
	child := e.lines[0]
	earlier := h.lineOf(child.key)
	switch {
	case earlier != nil && earlier.version >= child.version:
		return h.verdicts[child.key] // the store repeated the write
	case h.stale(e):
		return errStale
	case earlier != nil: // an earlier attempt, which has given its share back
		earlier.tally = tally{}
	}
	if err := h.checkBarred(e); err != nil {
		return err
	}
	violation := h.allow(e)
	if violation != nil && e.observe == 0 {
		return violation
	}
	if h.key == topKey && h.children().Places == 0 {
		h.Fanout = e.Fanout
	}
	h.Title, h.ParentTask = cmp.Or(h.Title, e.Title), cmp.Or(h.ParentTask, e.ParentTask)
	h.lines = append(slices.DeleteFunc(h.lines, func(l line) bool { return l.key == child.key }), child)
	h.sweepBy(e.time + int64(defaults.LongestHop/time.Second))
	return violation
}

// checkBarred says why a child can have no line, even in observe mode.
func (h *Hop) checkBarred(e entry) error {
	switch {
	case e.Opening.Owner != "" && e.Opening.Owner != h.Opening.Owner:
		return ErrNotOwned()
	case h.Stop || h.Outcome == Cancelled:
		return errCancelled()
	case len(h.lines) >= defaults.MaxOpenChildren:
		return refusal.TreeTooLarge.New("the parent has %d delegates whose work is unfinished", len(h.lines))
	}
	return nil
}

// allow applies the limits that depend on the child's siblings.
func (h *Hop) allow(e entry) (err error) {
	if !h.Outcome.Open() {
		return refusal.ParentFinished.New("the parent hop is %s", h.Outcome)
	}
	if task := cmp.Or(h.Task, h.ParentTask); e.partner == 0 && e.ParentTask != "" && task != "" && e.ParentTask != task {
		return refusal.ParentMismatch.New("the parent task is %q", task)
	}
	child, children := e.lines[0].tally, h.children()
	if h.key != topKey {
		err = allowFanout(h.Envelope.Budget.MaxFanout, children, child)
	} else if children.Places > 0 && e.partner == 0 {
		err = allowFanout(h.Fanout, children, child)
	}
	for i := range envelope.Resources {
		if b, stated := h.balance(i); stated {
			err = cmp.Or(err, b.allow(i, child.Charge[i], e.shares>>i&1 == 1))
		}
	}
	return err
}

// update copies a child's tally, unless the line has a later one.
func (h *Hop) update(e entry) error {
	child := e.lines[0]
	l := h.lineOf(child.key)
	switch {
	case l == nil && len(e.lines) == 1:
		h.drop(child.key) // the child's admission may still be on its way, and must not land now
		return nil
	case l == nil && h.stale(e):
		return errStale
	case l == nil:
		h.folded.add(e.lines[1].tally, -1)
		h.lines = append(h.lines, line{key: child.key, tally: e.lines[1].tally})
		l = &h.lines[len(h.lines)-1]
	}
	before := *l
	if child.version >= l.version {
		*l = child
	}
	for i, r := range envelope.Resources {
		// A later tally can hold reservations that were asked for after this one. Each
		// has its own check to pass, and must not make this one fail.
		later := max(l.Charge[i]-child.Charge[i], 0)
		if b, stated := h.balance(i); stated && e.checks>>i&1 == 1 && b.left+later < 0 {
			*l = before
			return exhausted[i].New("other hops have just taken what was left of the budget of %s", r.Format(b.budget))
		}
	}
	return nil
}

// miss drops the line of a child whose process died before its node was written.
// A hop that is being admitted looks the same for a moment, so it takes two looks.
func (h *Hop) miss(e entry) {
	switch l := h.lineOf(e.lines[0].key); {
	case l == nil || l.version != e.lines[0].version:
	case l.missed == 0:
		l.missed = e.time
	case e.time-l.missed >= missingFor:
		h.drop(l.key)
	}
}

func (a *account) drop(key Key) {
	a.lines = slices.DeleteFunc(a.lines, func(l line) bool { return l.key == key })
	a.dropped, a.recent = a.dropped+1, append(a.recent[max(len(a.recent)+1-recentLines, 0):], key.low())
}

// stale reports whether the line that an entry is about may have been dropped
// since its writer read the account.
func (a *account) stale(e entry) bool {
	since := a.dropped - e.seen
	return since < 0 || since > int64(len(a.recent)) || slices.Contains(a.recent[int64(len(a.recent))-since:], e.lines[0].key.low())
}

func (a *account) sweepBy(at int64) {
	if a.sweepAt == 0 || at < a.sweepAt {
		a.sweepAt = at
	}
}

// CallEnds returns when the gateway's own call for the hop will have ended or
// died, or the zero time if it already has its row.
func (h *Hop) CallEnds() time.Time {
	if h.HasRow || h.Outcome != Running {
		return time.Time{}
	}
	return cmp.Or(h.SecuredDue, h.Due)
}

func (h *Hop) overdue(now time.Time) bool {
	due := h.CallEnds()
	return !due.IsZero() && !now.Before(due)
}

// lapsed returns the outcome of a hop that died. One that was still held never
// left, so its share goes back. Any other may be at work, and keeps its share
// until its peer says what it used.
func (h *Hop) lapsed() Outcome {
	if h.Held && h.SecuredDue.IsZero() {
		return Refused
	}
	return Unknown
}

// ErrNotOwned is the refusal of a hop under a root that is another caller's.
func ErrNotOwned() error { return refusal.RootNotOwned.New("another caller began a root of that name") }

func errCancelled() error {
	return refusal.WorkCancelled.New("the work that this hop belongs to has been cancelled")
}
