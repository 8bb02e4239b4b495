package hop

import (
	"github.com/hopgate/hopgate/shared/protocol/call"
)

// Sets of kinds of call.
const (
	work      = call.Send | call.Stream | call.Admission // new work, on its first way through
	taskCalls = call.Get | call.List | call.Cancel | call.Subscribe | call.Webhook
	toolTalk  = call.Input | call.Support | call.Listen // what passes between tool calls
	rechecks  = call.Held | call.Open
)

// The controls, in the order that a call meets them, with the kinds of call that
// each governs. A recheck applies those that list both it and the call's own kind.
var (
	// Decide
	sizeLimit         = control{"size limit", call.Messages | call.Held}
	ownership         = control{"ownership", call.Messages | taskCalls | toolTalk | call.Handover | rechecks}
	policyRules       = control{"policy", call.Messages | call.Admission | taskCalls | toolTalk | call.Handover | rechecks}
	requestPII        = control{"pii", call.Messages | taskCalls | toolTalk | call.Card | call.Handover | call.Held}
	requestGuardrails = control{"guardrails", call.Messages | taskCalls | toolTalk | call.Held}
	approvalRules     = control{"approval rules", work}
	chainLimits       = control{"delegation", work}

	// Reserve
	idempotency   = control{"idempotency", work}
	toolPins      = control{"tool pins", call.Send | call.Deferred}
	treeLimits    = control{"tree", work}
	sessionLimits = control{"session", work}
	sessionKill   = control{"kill", work | call.Deferred | call.Subscribe | call.Input | call.Listen | rechecks}
	spendCap      = control{"spend cap", work}
	callCap       = control{"call cap", call.Send | call.Stream}
	callsInFlight = control{"calls in flight", work | taskCalls | toolTalk | call.Card}

	// After the peer
	replyPII        = control{"reply pii", call.Messages | taskCalls | toolTalk | call.Card | call.Handover | call.Cleanup | call.Open}
	replyGuardrails = control{"reply guardrails", call.Messages | taskCalls | toolTalk | call.Open}
)

type control struct {
	name  string // of its span
	kinds call.Kind
}

func (c control) governs(kind call.Kind) bool { return kind.In(c.kinds) }

// A checklist runs the controls that govern one kind of call, until one refuses.
type checklist struct {
	kind  call.Kind
	trace hopTrace
	err   error
}

func (l *checklist) check(c control, run func() error) {
	if l.err == nil && c.governs(l.kind) {
		l.err = l.trace.span(c.name).end(run())
	}
}
