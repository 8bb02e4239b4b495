package delegation

import (
	"cmp"
	"errors"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/control/delegation/chain"
	"github.com/hopgate/hopgate/shared/control/delegation/ledger"
	"github.com/hopgate/hopgate/shared/control/delegation/partner"
	"github.com/hopgate/hopgate/shared/port/store"
)

// A Step is one hop's passage through the guard. Its State is all that Forward
// and Close need.
type Step struct {
	State

	guard    *Guard
	call     Call
	incoming string // the chain's token, once verified
	from     partner.Partner
	read     *store.Get
	loaded   bool
	resumed  bool       // and the tree not read since
	item     store.Item // the latest reading of the tree
	ask      *store.Append
}

// State is an admitted step as JSON, for a hop that is held and dispatched by
// another process. It holds no secret and no PII.
type State struct {
	Workspace string      `json:"workspace"`
	Hop       string      `json:"hop"`
	Agent     string      `json:"agent"`
	Alias     string      `json:"alias,omitzero"` // the gateway's own ID for the hop's task
	Mode      Mode        `json:"mode,omitzero"`
	Chain     chain.Chain `json:"chain"` // as the delegate will hold it
	Lifetime  int64       `json:"lifetime_s"`
	Violation string      `json:"violation,omitzero"`

	Home    string   `json:"home"`
	Partner string   `json:"partner,omitzero"` // that the hop came from
	Abroad  string   `json:"abroad,omitzero"`  // the organisation that it goes to
	Share   []string `json:"share,omitzero"`

	Node      *ledger.Node `json:"node,omitzero"` // nil outside a tree
	Owner     string       `json:"owner,omitzero"`
	Protocol  string       `json:"protocol,omitzero"`
	RequestID string       `json:"request_id,omitzero"`
	Checked   bool         `json:"checked,omitzero"` // the node has passed Check
	Asked     bool         `json:"asked,omitzero"`   // the node may be in the tree
	Opens     bool         `json:"opens,omitzero"`   // the root was not there before
}

// Resume returns the step that had the given state.
func (g *Guard) Resume(state State) *Step {
	return &Step{State: state, guard: g, loaded: true, resumed: true}
}

// judge lets a violation pass in observe mode, and remembers the first. A
// cancellation is an order, a replayed signature a forgery, and a fault no violation.
func (s *Step) judge(err error) error {
	violation, ok := errors.AsType[*refusal.Error](err)
	if !ok || s.Mode != Observe || violation.Retryable || violation.Kind == refusal.WorkCancelled || violation.Kind == refusal.EnvelopeReplayed {
		return err
	}
	s.Violation = cmp.Or(s.Violation, violation.Code)
	return nil
}

// Session returns the hop's session. A chain's wins over the caller's header.
func (s *Step) Session() string { return s.Chain.Session }

// Incoming returns the verified chain that the call came with, or "".
func (s *Step) Incoming() string { return s.incoming }

// Facts returns what the hop's audit event says of it.
func (s *Step) Facts() audit.Delegation {
	facts := audit.Delegation{Depth: max(len(s.Chain.Ancestry)-1, 0), Partner: cmp.Or(s.Partner, s.Abroad), Violation: s.Violation}
	if s.Node != nil {
		facts.Root, facts.ParentHop = s.Chain.Root, s.Node.Parent
	}
	return facts
}
