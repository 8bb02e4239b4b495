// Package approval holds a message until a person consents to it.
//
// An approval is one item, and every step of its life is a conditional write
// of that item, in a transaction with its audit event. So however approvers,
// timers, kills and retries race, there is one decision and at most one
// dispatch. The rules are the methods of Record; Service does the I/O.
package approval

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/base/backoff"
	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/control/delegation"
	"github.com/hopgate/hopgate/shared/control/task"
	"github.com/hopgate/hopgate/shared/port/parcel"
	"github.com/hopgate/hopgate/shared/protocol/a2a"
)

// A State is where an approval stands.
type State string

// The states. An approval that is granted passes through the first four.
const (
	Pending     State = "pending"
	Approved    State = "approved"
	Dispatching State = "dispatching"
	Done        State = "done"
	Refused     State = "refused" // it was never dispatched
	Cancelled   State = "cancelled"
)

// Ended reports whether nothing more will happen in this state.
func (s State) Ended() bool { return s == Done || s == Refused || s == Cancelled }

// A Record is one approval.
type Record struct {
	ID        string    `json:"id"` // sorts by time
	Workspace string    `json:"workspace"`
	Hop       audit.Hop `json:"hop"` // the one that asked
	Rule      string    `json:"rule"`
	Created   time.Time `json:"created"`
	Deadline  time.Time `json:"deadline"`
	Default   Action    `json:"default,omitzero"`
	Quorum    int       `json:"quorum"`
	Panel     []string  `json:"panel,omitzero"` // if set, only these can approve

	Place   delegation.Ref `json:"place,omitzero"`   // the message's, in a tree
	Holders []string       `json:"holders,omitzero"` // of the work before the message's sender; "" for one unknown

	State   State     `json:"state"`
	Until   time.Time `json:"until,omitzero"` // when Approved or Dispatching lapses
	Votes   []Vote    `json:"votes,omitzero"`
	Decided time.Time `json:"decided,omitzero"` // when it stopped being Pending

	Dispatcher string `json:"dispatcher,omitzero"` // the hop that last claimed it
	Obstacle   string `json:"obstacle,omitzero"`   // what kept the last try from the peer

	NotBefore time.Time `json:"not-before,omitzero"` // the end of the wait that the peer last asked for
	Waits     int       `json:"waits,omitzero"`      // how many it has asked for

	Unnotified []string `json:"unnotified,omitzero"` // approvers still owed their link
	Tries      int      `json:"tries,omitzero"`      // rounds of notices so far

	Closed bool `json:"closed,omitzero"` // all that follows its end has been done

	Preview parcel.Parcel `json:"preview"`
	Task    Task          `json:"task,omitzero"`
	Outcome Outcome       `json:"outcome,omitzero"`
}

// A Task is what the caller of an asynchronous approval is given to follow. A
// synchronous hold has the zero Task.
type Task struct {
	ID        string         `json:"id"`
	ContextID task.Encrypted `json:"context-id"`
	Owner     string         `json:"owner"`
	Key       string         `json:"key"`     // its hash
	Message   parcel.Parcel  `json:"message"` // all that dispatch needs
}

// Async reports whether the gateway dispatches the message by itself.
func (r *Record) Async() bool { return r.Task.ID != "" }

// An Outcome is how an approval ended, kept for the caller's retries.
type Outcome struct {
	Refusal  refusal.Stored `json:"refusal,omitzero"`
	Reply    parcel.Parcel  `json:"reply,omitzero"`
	Version  a2a.Version    `json:"version,omitzero"` // of the reply
	PeerTask task.Encrypted `json:"peer-task,omitzero"`

	// What people are told of a dispatch that a hop saw to its end.
	Delivery Delivery `json:"delivery,omitzero"`
	Cause    string   `json:"cause,omitzero"`
}

// A Vote is one person's decision.
type Vote struct {
	By      string    `json:"by"`
	Approve bool      `json:"approve"`
	Reason  string    `json:"reason,omitzero"`
	At      time.Time `json:"at"`
	Void    bool      `json:"void,omitzero"` // its approver was removed before a quorum was reached
}

// Errors of a step that came too late.
var (
	ErrDecided = errors.New("the approval has already been decided")
	ErrVoted   = errors.New("this approver has already decided")
	ErrTaken   = errors.New("the message is not waiting to be dispatched")

	errRepeated = errors.New("this vote has been recorded already")
)

// Each rule below changes the record and returns the event that says so.

// vote records one person's decision. Removed names those who are no longer
// approvers: they cannot approve, and their earlier votes stop counting.
func (r *Record) vote(v Vote, removed []string) (audit.Type, error) {
	switch earlier := r.voteOf(v.By); {
	case earlier != nil && earlier.Approve == v.Approve && !slices.Contains(removed, v.By):
		return "", errRepeated
	case r.State != Pending:
		return "", ErrDecided
	case earlier != nil && !slices.Contains(removed, v.By):
		return "", ErrVoted
	case v.Approve && !r.mayApprove(v.By, removed):
		return "", refusal.OperatorForbidden.New("only the workspace's approvers count toward a quorum; use your own link")
	}
	r.voidVotes(removed)
	r.Votes = append(r.Votes, v)
	switch {
	case !v.Approve && v.Reason != "":
		r.refuse(refusal.ApprovalDenied.New("an approver denied the call: %s", v.Reason))
	case !v.Approve:
		r.refuse(refusal.ApprovalDenied.New("an approver denied the call"))
	case r.Approvals() < r.Quorum:
		return audit.ApprovalVoted, nil
	default:
		r.approve(v.At)
		return audit.ApprovalApproved, nil
	}
	return audit.ApprovalDenied, nil
}

func (r *Record) mayApprove(name string, removed []string) bool {
	return r.Panel == nil || slices.Contains(r.Panel, name) && !slices.Contains(removed, name)
}

func (r *Record) voidVotes(removed []string) {
	for _, name := range removed {
		if v := r.voteOf(name); v != nil {
			v.Void = true
		}
	}
}

// voteOf returns the vote that counts for a person, or nil.
func (r *Record) voteOf(name string) *Vote {
	if i := slices.IndexFunc(r.Votes, func(v Vote) bool { return v.By == name && !v.Void }); i >= 0 {
		return &r.Votes[i]
	}
	return nil
}

// Approvals returns how many votes count toward the quorum.
func (r *Record) Approvals() (n int) {
	for _, v := range r.Votes {
		if v.Approve && !v.Void {
			n++
		}
	}
	return n
}

func (r *Record) deny(why *refusal.Error) (audit.Type, error) {
	if !r.undispatched() {
		return "", ErrDecided
	}
	r.refuse(why)
	return audit.ApprovalDenied, nil
}

func (r *Record) cancel() (audit.Type, error) {
	if _, err := r.deny(refusal.ApprovalDenied.New("the caller cancelled the call")); err != nil {
		return "", err
	}
	r.State = Cancelled
	return audit.ApprovalCancelled, nil
}

// lapse applies whatever the passing of time has decided. A hop that began before
// deadBefore is not running.
func (r *Record) lapse(now, deadBefore time.Time) audit.Type {
	switch {
	case r.State == Pending && !now.Before(r.Deadline):
		r.fallBack(now, refusal.ApprovalTimeout.New("nobody decided within %v", r.Deadline.Sub(r.Created)))
	case r.State == Approved && !now.Before(r.Until):
		r.refuse(refusal.ApprovalTimeout.New("the call was approved, but could not be dispatched in time: %s", r.whyUnsent()))
	case r.State == Dispatching && (!now.Before(r.Until) || audit.MadeBefore(r.Dispatcher, deadBefore)):
		r.State, r.Outcome.Refusal = Done, refusal.OutcomeUnknown.New("the approved call was dispatched, and its end was never recorded").Store()
	default:
		return ""
	}
	return audit.ApprovalTimeout
}

// fallBack takes the workspace's default action.
func (r *Record) fallBack(now time.Time, why *refusal.Error) {
	if r.Default == Allow {
		r.approve(now)
	} else {
		r.refuse(why)
	}
}

func (r *Record) approve(now time.Time) { r.State, r.Until = Approved, now.Add(defaults.ApprovalClaim) }

// leastWaits are the shortest waits between tries of a deferred message.
// Without them, a peer that keeps asking for a short wait would use up the
// timer's runs.
var leastWaits = backoff.Schedule{First: time.Second, Longest: 30 * time.Minute}

// postpone notes that the peer has asked for a wait. It extends the approval to
// cover the wait, unless that would outlast the time in which a retry can find
// it.
func (r *Record) postpone(now time.Time, wait time.Duration) {
	const grace = time.Minute // to come back in
	if r.Waits++; r.Async() {
		wait = max(wait, leastWaits.Delay(r.Waits))
	}
	r.NotBefore = now.Add(wait)
	if until := r.NotBefore.Add(grace); until.After(r.Until) && until.Before(r.Deadline.Add(defaults.ApprovalRejoin)) {
		r.Until = until
	}
}

func (r *Record) refuse(why *refusal.Error) { r.State, r.Outcome.Refusal = Refused, why.Store() }

// undispatched reports whether the message can still be stopped.
func (r *Record) undispatched() bool { return r.State == Pending || r.State == Approved }

func (r *Record) event(kind audit.Type, now time.Time) audit.Event {
	event := audit.Event{Type: kind, Time: now, Workspace: r.Workspace, Hop: r.Hop}
	event.Approval = audit.Approval{ApprovalID: r.ID, ApprovalRule: r.Rule, ApprovalState: string(r.State)}
	event.TaskID, event.ErrorCode = r.Task.ID, r.Outcome.Refusal.Code
	if n := len(r.Votes); n > 0 && r.Votes[n-1].At.Equal(now) {
		event.Approver, event.ApprovalReason = r.Votes[n-1].By, r.Votes[n-1].Reason
	}
	return event
}

// newRecord begins an approval under a workspace's settings.
func newRecord(q Request, now time.Time) *Record {
	r := &Record{
		ID: q.ID, Workspace: q.Workspace, Hop: q.Hop, Place: q.Place,
		Holders: q.Holders, Rule: q.Rule, Created: now, Deadline: now.Add(q.Timeout),
		Default: q.Settings.DefaultAction, Quorum: cmp.Or(q.Settings.Quorum, 1), State: Pending, Task: q.Task,
	}
	for _, approver := range q.Settings.Approvers {
		r.Unnotified = append(r.Unnotified, approver.ID)
	}
	if r.Quorum > 1 { // or one person could vote by link, and again as an operator
		r.Panel = r.Unnotified
	}
	return r
}
