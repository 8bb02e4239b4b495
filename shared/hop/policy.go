package hop

import (
	"context"
	"errors"

	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/control/policy"
	"github.com/hopgate/hopgate/shared/protocol/a2a"
)

func (h *Hop) applyPolicy(context.Context) error {
	switch op := h.request.Op; {
	case h.errand != nil:
	case op.CarriesMessage() && h.caller.RequireSkill && h.skill == "":
		return refusal.SkillRequired.New("the workspace requires every message to name its skill")
	case op.CarriesMessage():
		return h.enforce(h.skill)
	case op == a2a.ListTasks && h.caller.Policy.Reaches(h.caller.Key.Source(), h.agent.ID):
		h.ask(h.enforceOnList)
	case op != a2a.ExtendedCard: // judged by the skill that began the task, which the trip finds
		h.ask(func() error { return h.enforce(h.origin.Skill) })
	}
	return nil
}

// enforceOnList lets a list through that no rule speaks of, even where the
// workspace denies by default: it spans skills, so its tasks are judged one by one.
func (h *Hop) enforceOnList() error {
	err := h.enforce("")
	if errors.Is(err, refusal.PolicyDenied) && h.event.PolicyRule == "" {
		h.event.PolicyDecision = string(policy.Allow)
		return nil
	}
	return err
}

// decide shows the rules the request as it came, before any redaction.
func (h *Hop) decide(op a2a.Operation, skill string) (policy.Decision, error) {
	return h.caller.Policy.Evaluate(policy.Hop{
		Workspace: h.caller.Workspace, Key: h.caller.Key.ID, Source: h.caller.Key.Source(), Target: h.agent.ID,
		Skill: skill, Operation: string(op), Session: h.call.Header.Get(SessionHeader),
		Params: h.call.Request.Params, Data: h.call.Request.Data,
	})
}

func (h *Hop) enforce(skill string) error {
	decision, err := h.decide(h.request.Op, skill)
	h.event.PolicyDecision, h.event.PolicyRule = string(decision.Action), decision.Rule
	h.event.PolicyWarnings, h.event.PolicyShadow = decision.Warnings, decision.Shadow
	switch {
	case err != nil:
		h.event.PolicyDecision = string(policy.Deny)
		return err
	case decision.Action != policy.Deny:
		return nil
	case decision.Rule == "":
		return refusal.PolicyDenied.New("no rule allows the call, and the workspace denies by default")
	}
	return refusal.PolicyDenied.New("the rule %s denies the call", decision.Rule)
}
