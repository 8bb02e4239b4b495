package hop

import (
	"cmp"
	"context"
	"time"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/control/guardrail"
	"github.com/hopgate/hopgate/shared/control/policy"
	"github.com/hopgate/hopgate/shared/control/screen"
	"github.com/hopgate/hopgate/shared/protocol/call"
	"github.com/hopgate/hopgate/shared/protocol/peer"
)

// A decision is what the controls that keep no state made of a call.
type decision struct {
	policy  policy.Decision
	pii     screen.Result // its writes go out with the intent
	request call.Request  // as the peer is to get it

	guardrails guardrail.Findings

	approvalRule string        // by which the call needs approval, if it does
	wait         time.Duration // for a decision, at the longest
	deferred     bool          // its caller gets a task instead of waiting for that
}

// decide judges a call as the given kind, and writes nothing.
func (p *Pipeline) decide(ctx context.Context, c *resolved, kind call.Kind) (d decision, err error) {
	d.request = c.Body
	l := checklist{kind: kind, trace: c.trace}
	l.check(sizeLimit, func() error {
		return c.caller.Limits.CheckSize(c.Content)
	})
	l.check(ownership, func() error {
		return c.owner().Verdict(c.lookup)
	})
	l.check(policyRules, func() (err error) {
		d.policy, err = c.caller.Policy.Judge(&c.Facts)
		return err
	})
	l.check(requestPII, func() (err error) {
		d.request, d.pii, err = p.protocol(c).screenRequest(ctx, c)
		return err
	})
	l.check(requestGuardrails, func() (err error) {
		d.guardrails, err = p.judge(ctx, c, guardrail.Request, &d.pii)
		return err
	})
	l.check(approvalRules, func() error {
		if d.approvalRule = c.caller.ApprovalRule(&c.Facts, d.policy); d.approvalRule == "" {
			return nil
		}
		if d.deferred, d.wait = c.canDefer(), c.caller.Approval.Timeout(); !d.deferred {
			d.wait = min(d.wait, cmp.Or(p.LongestHold, defaults.LongestHold))
		}
		return nil
	})
	l.check(chainLimits, func() error {
		return c.step.Enter(ctx, d.request.Envelope(), d.wait) // screened, since the ledger keeps it
	})
	return d, l.err
}

// canDefer reports whether a call that needs approval is answered with a task. A
// delegated token is never stored, a later turn already has a task, and an
// admission has nothing for the gateway to send.
func (c *resolved) canDefer() bool {
	if c.Kind == call.Admission || c.agent.Auth.Mode == peer.Delegated || c.taskID != "" {
		return false
	}
	can, prefers := c.Body.TakesTask()
	return prefers || can && c.caller.Approval.Timeout() > defaults.LongestHold
}

// screenRules returns the PII rules for the call's agent.
func (c *resolved) screenRules() *screen.Rules { return c.caller.ScreenFor(&c.agent) }

func (c *resolved) screenScope(issued screen.Tokens) screen.Scope {
	return screen.Scope{Workspace: c.Caller.Workspace, Caller: c.Caller.Identity, Agent: c.Target, Issued: issued}
}
