package hop

import (
	"context"
	"errors"

	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/control/delegation"
	"github.com/hopgate/hopgate/shared/protocol/a2a"
	"github.com/hopgate/hopgate/shared/workspace/registry"
)

// admissionControls govern a hop that the gateway does not carry.
var admissionControls = []step{
	{"authenticate", (*Hop).authenticate},
	{"request", (*Hop).checkRequest},
	{"delegate", (*Hop).resolveDelegate},
	{"intent", (*Hop).recordIntent},
	{"policy", (*Hop).applyPolicy},
	{"delegation", (*Hop).guardDelegation},
	{"session", (*Hop).checkSession},
}

// AdmissionCall returns the message that stands for a hop which travels
// another way, such as an MCP call.
func AdmissionCall(r delegation.AdmitRequest) a2a.Request {
	params := rawjson.EmptyObject.With(rawjson.Array(), "message", "parts").With(rawjson.String(r.Skill), "metadata", "skill").With(r.Envelope, "metadata", "delegation")
	return a2a.NewRequest(a2a.Send, a2a.V03, rawjson.Null, params)
}

// Admit is Call for a hop begun with AdmissionCall. The reply's result is a
// [delegation.AdmitResponse].
func (h *Hop) Admit(ctx context.Context, r delegation.AdmitRequest) (a2a.Reply, *refusal.Error) {
	h.admission = &r
	err := h.admit(ctx, admissionControls)
	if err == nil {
		err = h.answerRetry(ctx)
	}
	if err == nil && h.prior == nil {
		var terms delegation.AdmitResponse
		terms, err = h.step.Admitted(ctx)
		h.answer, h.reached = a2a.NewResult(rawjson.Null, rawjson.Marshal(terms)), err == nil
	}
	return h.answer, h.recordOutcome(ctx, err)
}

// resolveDelegate takes a delegate that is not a registered agent at its name.
func (h *Hop) resolveDelegate(ctx context.Context) (err error) {
	h.event.Operation = "delegation/admit"
	if !registry.IsID(h.call.Agent) || h.event.Target != h.call.Agent {
		return refusal.InvalidParams.New("delegate must be a name such as an agent's ID")
	}
	if h.agent, err = h.caller.Agent(ctx, h.call.Agent); errors.Is(err, refusal.AgentNotFound) {
		err = nil
	}
	h.agent = registry.Agent{ID: h.call.Agent, Delegation: h.agent.Delegation}
	return err
}
