package ledger

import (
	"cmp"
	"slices"
	"time"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/control/delegation/envelope"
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

// A Node is a hop that was admitted.
type Node struct {
	ID        string            `json:"id"`
	Pass      uint32            `json:"pass"` // tells a second admission of the hop from a repeated write
	Parent    string            `json:"parent,omitzero"`
	Caller    string            `json:"caller"` // identities
	Holder    string            `json:"holder"`
	Skill     string            `json:"skill,omitzero"`
	Protocol  string            `json:"protocol,omitzero"`
	RequestID string            `json:"request_id,omitzero"`
	Envelope  envelope.Envelope `json:"envelope"`
	Began     time.Time         `json:"began"`
	Ends      time.Time         `json:"ends,omitzero"`    // by deadline or wall clock
	Token     string            `json:"token,omitzero"`   // the ID of the signed envelope that it came with
	Abroad    bool              `json:"abroad,omitzero"`  // the holder is in another organisation
	Outside   bool              `json:"outside,omitzero"` // the hop does not pass through the gateway

	// Due is when the hop has died, unless it has a row by then. It is zero once it has.
	Due time.Time `json:"due,omitzero"`
	// Held means that it waits for approval, and is admitted again before it is dispatched.
	Held bool `json:"held,omitzero"`

	Result
	Final    []envelope.Resource `json:"final,omitzero"` // those whose usage was reported with the task's end
	Retries  int64               `json:"retries,omitzero"`
	Replaces string              `json:"replaces,omitzero"` // a sibling's ID
	Size     int                 `json:"size,omitzero"`     // of its admission

	parent   *Node
	children []*Node
}

// A Result is what became of a node.
type Result struct {
	Outcome       Outcome          `json:"outcome,omitzero"`
	Task          string           `json:"task,omitzero"`        // as it is fit to record
	EncryptedTask []byte           `json:"sealed_task,omitzero"` // as the peer knows it, if that differs
	Alias         string           `json:"alias,omitzero"`       // the caller's name for the task, if that differs
	Usage         envelope.Amounts `json:"usage,omitzero"`
	Hashed        bool             `json:"hashed,omitzero"` // a row has the artifact's hash
}

// names reports whether the task has the given ID, to its peer or to its caller.
func (r Result) names(task string) bool { return task != "" && (r.Task == task || r.Alias == task) }

// settle takes in a result. The first ending stands, and usage only ever rises,
// so results can arrive twice, in parts, and by several ways at once.
func (n *Node) settle(result Result) {
	if n.Outcome.Open() {
		if n.Outcome = result.Outcome; n.Task == "" {
			n.Task, n.EncryptedTask = result.Task, result.EncryptedTask
		}
	}
	n.Alias, n.Hashed = cmp.Or(n.Alias, result.Alias), n.Hashed || result.Hashed
	for _, r := range envelope.Resources {
		used, reported := result.Usage.Of(r)
		if !reported {
			continue
		}
		before, _ := n.Usage.Of(r)
		n.Usage.Set(r, max(before, used))
		if !result.Outcome.Open() && !slices.Contains(n.Final, r) {
			n.Final = append(n.Final, r)
		}
	}
}

// Lacks reports whether a result that ends the task adds to what is known of it.
func (n *Node) Lacks(result Result) bool {
	news := n.Outcome.Open() || result.Hashed && !n.Hashed
	for _, r := range envelope.Resources {
		used, reported := result.Usage.Of(r)
		before, _ := n.Usage.Of(r)
		news = news || reported && (used > before || !slices.Contains(n.Final, r))
	}
	return news && n.Outcome != Refused
}

// room returns the most bytes that the node can come to take in its tree.
func (n *Node) room() int {
	const result = 192 // an outcome, usage, an alias and the names of members
	if n.Task == "" && n.Outcome.Open() {
		return n.Size + result + 2*defaults.MaxIdentifierBytes
	}
	return n.Size + result + 2*(len(n.Task)+len(n.EncryptedTask)) // escaped, or in base64
}

// Row returns the start of a row about the node.
func (n *Node) Row(owner string, at time.Time) Row {
	return Row{
		Time: at.UTC(), Hop: n.ID, ParentHop: n.Parent, Owner: owner, Envelope: n.Envelope, Skill: n.Skill,
		Protocol: n.Protocol, RequestID: n.RequestID, Task: n.Task, Evidence: n.Envelope.Evidence,
	}
}
