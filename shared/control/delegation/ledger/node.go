package ledger

import (
	"cmp"
	"slices"
	"time"

	"github.com/hopgate/hopgate/shared/control/delegation/envelope"
	"github.com/hopgate/hopgate/shared/protocol/call"
)

// An Outcome is what is known of a hop.
type Outcome string

// The outcomes.
const (
	Running   Outcome = "running"
	Unknown   Outcome = "unknown" // the peer may have the work
	Refused   Outcome = "refused" // the peer never got it
	Completed Outcome = "completed"
	Failed    Outcome = "failed"
	Cancelled Outcome = "cancelled"
	Rejected  Outcome = "rejected" // by the peer
)

// Open reports whether the work may still be going on.
func (o Outcome) Open() bool { return o == Running || o == Unknown }

// A Node is the terms on which a hop asked for its place.
type Node struct {
	ID        string            `json:"id"`
	Parent    string            `json:"parent,omitzero"`
	Ancestors []Key             `json:"ancestors,omitzero"` // from the root's first hop down to the parent
	Caller    string            `json:"caller"`             // an identity
	Holder    string            `json:"holder"`             // the identity that is given the work
	Payer     call.Payer        `json:"payer,omitzero"`
	Skill     string            `json:"skill,omitzero"`
	Protocol  string            `json:"protocol,omitzero"`
	RequestID string            `json:"request_id,omitzero"`
	Envelope  envelope.Envelope `json:"envelope"`
	Began     time.Time         `json:"began"`
	Ends      time.Time         `json:"ends,omitzero"`    // by deadline or wall clock
	Token     string            `json:"token,omitzero"`   // the ID of the signed envelope that it came with
	Foreign   bool              `json:"abroad,omitzero"`  // the holder is in another organisation
	Outside   bool              `json:"outside,omitzero"` // the hop does not pass through the gateway

	// Due is when the hop is taken for dead, unless it has a row by then.
	Due time.Time `json:"due,omitzero"`
	// Held means that it waits for approval, and must be secured before it is dispatched.
	Held bool `json:"held,omitzero"`

	// Shared lists the resources for which the hop stated no budget. The figure in
	// its envelope is what its parent had left, and is not reserved.
	Shared   []envelope.Resource `json:"shared,omitzero"`
	Retries  int64               `json:"retries,omitzero"`
	Replaces string              `json:"replaces,omitzero"` // a sibling's ID
}

// stated returns the budget that the hop stated for a resource, if it stated one.
func (n *Node) stated(r envelope.Resource) (amount int64, ok bool) {
	if slices.Contains(n.Shared, r) {
		return 0, false
	}
	return n.Envelope.Budget.Of(r)
}

// limited reports whether a budget, the hop's own or an ancestor's, bounds a resource.
func (n *Node) limited(r envelope.Resource) bool {
	_, ok := n.Envelope.Budget.Of(r)
	return ok
}

// parentTask returns the name that the hop gives its parent's task, if it gives one.
func (n *Node) parentTask() string {
	if n.Envelope.Parent == n.Parent {
		return ""
	}
	return n.Envelope.Parent
}

// Row returns the start of a row about the node.
func (n *Node) Row(owner string, at time.Time) Row {
	return Row{
		Time: at.UTC(), Hop: n.ID, ParentHop: n.Parent, Owner: owner, Envelope: n.Envelope, Skill: n.Skill,
		Protocol: n.Protocol, RequestID: n.RequestID, Evidence: n.Envelope.Evidence,
	}
}

// A Result is what became of a hop.
type Result struct {
	Outcome       Outcome          `json:"outcome,omitzero"`
	Task          string           `json:"task,omitzero"`        // as it is fit to record
	EncryptedTask []byte           `json:"sealed_task,omitzero"` // as the peer knows it, if that differs
	Alias         string           `json:"alias,omitzero"`       // the caller's name for the task, if that differs
	Usage         envelope.Amounts `json:"usage,omitzero"`
	Hashed        bool             `json:"hashed,omitzero"` // a row has the artifact's hash
}

// settle takes in a result. The first ending stands, and usage only ever rises,
// so results can arrive twice, in parts, and by several ways at once.
func (s *Status) settle(result Result) {
	if s.Outcome.Open() {
		if s.Outcome = result.Outcome; s.Task == "" {
			s.Task, s.EncryptedTask = result.Task, result.EncryptedTask
		}
	}
	s.Alias, s.Hashed = cmp.Or(s.Alias, result.Alias), s.Hashed || result.Hashed
	for _, r := range envelope.Resources {
		used, reported := result.Usage.Of(r)
		if !reported {
			continue
		}
		before, _ := s.Usage.Of(r)
		s.Usage.Set(r, max(before, used))
		if !result.Outcome.Open() && !slices.Contains(s.Final, r) {
			s.Final = append(s.Final, r)
		}
	}
}

// Lacks reports whether a result that ends the task adds to what is known of it.
func (s *Status) Lacks(result Result) bool {
	news := s.Outcome.Open() || result.Hashed && !s.Hashed
	for _, r := range envelope.Resources {
		used, reported := result.Usage.Of(r)
		before, _ := s.Usage.Of(r)
		news = news || reported && (used > before || !slices.Contains(s.Final, r))
	}
	return news && s.Outcome != Refused
}
