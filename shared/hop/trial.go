package hop

import (
	"context"
	"net/http"
	"time"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/control/delegation"
	"github.com/hopgate/hopgate/shared/protocol/call"
	"github.com/hopgate/hopgate/shared/workspace/registry"
	"github.com/hopgate/hopgate/shared/workspace/trial"
)

// Try takes a call that is not happening through Resolve and Decide, and looks
// whether its tool is withheld or its session killed. It writes nothing and does not call the peer,
// but it may read the peer's card, and it asks the guardrails.
func (p *Pipeline) Try(ctx context.Context, supposed trial.Supposed) trial.Run {
	r := Request{Agent: supposed.Facts.Target, Header: http.Header{}, Body: supposed.Request}
	if session := supposed.Facts.Session.Text; session != "" {
		r.Header.Set(SessionHeader, session)
	}
	now := time.Now()
	in := &arrival{Request: r, kind: supposed.Facts.Kind, id: audit.NewID(now), time: now, supposed: &supposed}
	if in.kind == call.Admission {
		in.admission = &delegation.AdmitRequest{Delegate: r.Agent, Skill: supposed.Facts.Skill.Text, Envelope: r.Body.Envelope()}
		in.Body = standIn(*in.admission, in.id)
	}
	in.heading = in.Body.Heading()

	c, err := p.resolve(ctx, in)
	if err != nil {
		return trial.Run{Refusal: err}
	}
	c.Skill = supposed.Skill(c.Skill)
	d, err := p.decide(ctx, c, c.Kind)
	var reads []call.Reservation
	if c.callsPinnedTool() {
		reads = append(reads, p.Tools(c.Caller.Workspace, &c.agent).Check(c.mcp().Name))
	}
	if c.Session.Recorded != "" && sessionKill.governs(c.Kind) {
		reads = append(reads, c.session(c.Session.Recorded).Probe())
	}
	if err == nil {
		err = p.ask(ctx, reads)
	}
	return trial.Run{Facts: &c.Facts, Refusal: err, ApprovalRule: d.approvalRule}
}

// supposedCaller finds a trial's key by its hash. A partner's is taken to have
// come with a sound signature.
func (p *Pipeline) supposedCaller(ctx context.Context, supposed *trial.Supposed) (registry.Caller, error) {
	view, err := p.Registry.View(ctx, supposed.Facts.Caller.Workspace)
	if err != nil {
		return registry.Caller{}, err
	}
	caller, err := view.Recall(ctx, supposed.Key.Hash(), registry.Subject{})
	caller.Key.Partner = ""
	return caller, err
}

// openChain returns the chain that a call came with, or that a trial describes.
func (p *Pipeline) openChain(ctx context.Context, c *resolved) (delegation.Carried, error) {
	if c.supposed != nil {
		return delegation.Suppose(c.caller.Delegation, c.supposed.Facts), nil
	}
	return p.Guard.Open(ctx, delegation.NewCaller(c.Caller, c.caller.Key.KeySettings), c.Header, c.Time)
}
