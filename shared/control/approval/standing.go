package approval

import (
	"cmp"
	"slices"
	"time"

	"github.com/hopgate/hopgate/shared/base/refusal"
)

// A Decision is whether a call was consented to. It says nothing of what became
// of the call afterwards; its [Delivery] does.
type Decision string

// The decisions.
const (
	Undecided        Decision = "waiting"
	Granted          Decision = "approved"
	GrantedByDefault Decision = "allowed_by_default"
	Denied           Decision = "denied"
	Expired          Decision = "expired"
	Retracted        Decision = "cancelled" // by the caller, before anyone decided
	Stopped          Decision = "stopped"   // by the gateway, before anyone decided
)

// A Delivery is whether the agent got a held call.
type Delivery string

// The deliveries. The last three are final.
const (
	Waiting      Delivery = "waiting"
	Sending      Delivery = "sending"
	Delivered    Delivery = "delivered"
	MayHaveActed Delivery = "may_have_acted"
	NeverSent    Delivery = "never_sent"
)

var labels = map[string]string{
	string(Undecided): "Waiting", string(Granted): "Approved", string(GrantedByDefault): "Allowed by default",
	string(Denied): "Denied", string(Expired): "Expired", string(Retracted): "Cancelled", string(Stopped): "Stopped",
	string(Sending): "Sending", string(Delivered): "Delivered", string(MayHaveActed): "May have acted", string(NeverSent): "Never sent",
}

// Label returns the decision as pages show it.
func (d Decision) Label() string { return labels[string(d)] }

// Label returns the delivery as pages show it.
func (d Delivery) Label() string { return labels[string(d)] }

// Grants reports whether the decision let the call go.
func (d Decision) Grants() bool { return d == Granted || d == GrantedByDefault }

// A Standing is what people are told of an approval.
type Standing struct {
	Decision      Decision `json:"decision"`
	DecisionCause string   `json:"decision_cause,omitzero"` // unless votes decided
	Delivery      Delivery `json:"delivery"`
	DeliveryCause string   `json:"delivery_cause"`
}

// Standing returns the decision and the delivery, with their causes.
func (r *Record) Standing(now time.Time) (s Standing) {
	s.Decision, s.DecisionCause = r.decision()
	if s.Delivery, s.DeliveryCause = r.delivery(now); s.Delivery == NeverSent && !s.Decision.Grants() {
		s.DeliveryCause = "the agent did not get the call"
	}
	return s
}

func (r *Record) decision() (_ Decision, cause string) {
	granted := !r.Until.IsZero() // only a grant sets it
	switch {
	case r.State == Pending:
		return Undecided, ""
	case slices.ContainsFunc(r.Votes, func(v Vote) bool { return !v.Approve }):
		return Denied, ""
	case granted && r.Approvals() >= r.Quorum:
		return Granted, ""
	case granted && !r.Decided.IsZero() && r.Decided.Before(r.Deadline):
		return GrantedByDefault, "no approver could be asked, and the workspace has default-action: allow"
	case granted:
		return GrantedByDefault, "nobody decided in time, and the workspace has default-action: allow"
	case r.State == Cancelled:
		return Retracted, r.reason()
	case r.Outcome.Refusal.Code == refusal.ApprovalTimeout.Code:
		return Expired, r.reason()
	}
	return Stopped, r.reason()
}

// reason returns the detail of the approval's refusal, which was written for its
// caller, as others may see it.
func (r *Record) reason() string { return masked(r.Outcome.Refusal.Detail) }

// pickUp is how long a caller that is still holding can take to claim its approval.
const pickUp = 5 * time.Second

func (r *Record) delivery(now time.Time) (_ Delivery, cause string) {
	why := r.Outcome.Refusal
	switch r.State {
	case Pending:
		return Waiting, "nothing is sent before the decision"
	case Approved:
		return Waiting, r.whyWaiting(now)
	case Dispatching:
		return Sending, "the call is on its way to the agent, which has not finished answering"
	case Done:
		if r.Outcome.Delivery != "" {
			return r.Outcome.Delivery, r.Outcome.Cause
		} else if why.Code == "" {
			return Delivered, "the agent answered"
		}
		return MayHaveActed, r.reason()
	case Refused, Cancelled:
	}
	if why.Code == refusal.OutcomeUnknown.Code { // a restore has lost track of it
		return MayHaveActed, r.reason()
	}
	return NeverSent, r.reason()
}

// whyWaiting explains an approved call that no hop is sending.
func (r *Record) whyWaiting(now time.Time) string {
	switch until := clock(r.Until); {
	case r.Obstacle != "" && r.Async():
		return r.Obstacle + "; the gateway tries again until " + until
	case r.Obstacle != "":
		return r.Obstacle + "; the call is sent if its caller repeats it by " + until
	case r.Async() || now.Sub(r.Decided) < pickUp:
		return "the call is about to be sent"
	default:
		return "the caller has left; the call is sent only if the caller repeats it by " + until
	}
}

// whyUnsent explains an approved call whose time to be sent has run out.
func (r *Record) whyUnsent() string {
	if r.Async() {
		return cmp.Or(r.Obstacle, "the gateway did not get to it")
	}
	return cmp.Or(r.Obstacle, "the caller had left") + ", and the caller did not repeat the call"
}
