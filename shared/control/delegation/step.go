package delegation

import (
	"cmp"
	"errors"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/control/delegation/chain"
	"github.com/hopgate/hopgate/shared/control/delegation/ledger"
	"github.com/hopgate/hopgate/shared/control/delegation/partner"
)

// A Step is one hop's way through the guard, and its [call.Reservation] in a tree.
// Its State is all that Terms and Close need. A nil Step, of a call that asks for
// no work, has no place and no terms.
type Step struct {
	State

	guard    *Guard
	call     Call
	incoming string // the chain's token, once verified
	from     partner.Partner
	signed   partner.Claims // that the partner sent
	entered  bool

	tree      *ledger.Tree // as far as it has been read
	loaded    bool
	resumed   bool // from a State, so the tree is read when it is needed
	admission *ledger.Admission
	task      string // the peer's, as it is fit to record, once it is known
}

// State is an admitted step as JSON, for a hop that is held and dispatched by
// another process. It holds the user, so it is stored only encrypted.
type State struct {
	Workspace string      `json:"workspace"`
	Hop       string      `json:"hop"`
	Agent     string      `json:"agent"`
	Alias     string      `json:"alias,omitzero"` // the gateway's own ID for the hop's task
	Mode      Mode        `json:"mode,omitzero"`
	Chain     chain.Chain `json:"chain"` // as the delegate will hold it
	Depth     int         `json:"depth,omitzero"`
	Lifetime  int64       `json:"lifetime_s"`
	Violation string      `json:"violation,omitzero"`

	Organisation string   `json:"home"`             // the workspace's own
	FromPartner  string   `json:"partner,omitzero"` // the organisation that the hop came from
	ToPartner    string   `json:"abroad,omitzero"`  // the organisation that it goes to
	Share        []string `json:"share,omitzero"`   // the metadata that may go there

	Node      *ledger.Node `json:"node,omitzero"` // nil outside a tree
	Owner     string       `json:"owner,omitzero"`
	Protocol  string       `json:"protocol,omitzero"`
	RequestID string       `json:"request_id,omitzero"`
	Checked   bool         `json:"checked,omitzero"` // the node has passed Check
	Asked     bool         `json:"asked,omitzero"`   // the node may be in the tree
	Opens     bool         `json:"opens,omitzero"`   // the root was not there before
}

// Resume returns the step that had the given state. Alias is the gateway's own ID
// for the hop's task, if it has one.
func (g *Guard) Resume(state State, alias string) *Step {
	state.Alias = alias
	return &Step{State: state, guard: g, entered: true, resumed: true}
}

// judge lets a violation of a limit pass in observe mode, and remembers the first.
// Even that mode refuses cancelled work and a signed envelope that is used twice,
// and it does not hide a failure of the gateway's own.
func (s *Step) judge(err error) error {
	violation, ok := errors.AsType[*refusal.Error](err)
	if !ok || s.Mode != Observe || violation.Retryable ||
		violation.Kind == refusal.WorkCancelled || violation.Kind == refusal.EnvelopeReplayed {
		return err
	}
	s.Violation = cmp.Or(s.Violation, violation.Code)
	return nil
}

// Session returns the session that the call's chain belongs to, or "".
func (s *Step) Session() string {
	if s == nil {
		return ""
	}
	return s.Chain.Session
}

// Incoming returns the verified chain that the call came with, or "".
func (s *Step) Incoming() string { return s.incoming }

// InTree reports whether the hop has a place in a tree, or has asked for one.
func (s *Step) InTree() bool { return s != nil && s.Node != nil }

// Ancestry returns who has held the work, for later turns of its task to inherit.
// It is empty if that is only the caller and the delegate.
func (s *Step) Ancestry() string {
	if s == nil || len(s.Chain.Ancestry) <= 2 {
		return ""
	}
	text, _ := s.Chain.Ancestry.MarshalText() // it cannot fail
	return string(text)
}

// Audit returns what the hop's audit event says of it.
func (s *Step) Audit() (d audit.Delegation) {
	if s == nil {
		return d
	}
	d = audit.Delegation{Depth: max(len(s.Chain.Ancestry)-1, 0), Partner: cmp.Or(s.FromPartner, s.ToPartner), Violation: s.Violation}
	if s.Node != nil {
		d.Root, d.ParentHop = s.Chain.Root, s.Node.Parent
	}
	return d
}
