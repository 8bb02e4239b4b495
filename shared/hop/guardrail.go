package hop

import (
	"context"
	"errors"
	"reflect"
	"time"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/control/guardrail"
	"github.com/hopgate/hopgate/shared/control/screen"
	"github.com/hopgate/hopgate/shared/workspace/registry"
)

// newJudge returns what asks the guardrails of one direction of a hop.
func (p *Pipeline) newJudge(view *registry.View, hop audit.Hop, direction guardrail.Direction) guardrail.Judge {
	return guardrail.Judge{
		Client: p.Peers, Guardrails: view.Guardrails.For(hop.Target, direction), Direction: direction,
		Workspace: view.Workspace, Source: hop.Source, Target: hop.Target, Skill: hop.Skill,
		Credential: func(ctx context.Context, g guardrail.Guardrail) (string, error) {
			switch {
			case g.CredentialEnv != "":
				return view.GuardrailCredential(ctx, g)
			case p.Secret == nil:
				return "", errors.New("this deployment cannot read a credential-secret")
			}
			return p.Secret(ctx, view.Workspace, g.CredentialSecret)
		},
	}
}

// judge has the guardrails judge a call's request or its reply, once that is screened.
func (p *Pipeline) judge(
	ctx context.Context, c *resolved, direction guardrail.Direction, screened *screen.Result,
) (guardrail.Findings, error) {
	if len(c.caller.Guardrails) == 0 {
		return nil, nil
	}
	return judgeScreened(ctx, p.newJudge(c.caller.View, c.names(), direction), screened)
}

// JudgeNotification has the guardrails judge a screened notification, as a reply.
func (p *Pipeline) JudgeNotification(
	ctx context.Context, workspace string, hop audit.Hop, screened *screen.Result,
) (map[string]string, error) {
	view, err := p.Registry.View(ctx, workspace)
	if err != nil {
		return nil, err
	}
	return judgeScreened(ctx, p.newJudge(view, hop, guardrail.Reply), screened)
}

func judgeScreened(ctx context.Context, j guardrail.Judge, screened *screen.Result) (guardrail.Findings, error) {
	if len(j.Guardrails) == 0 {
		return nil, nil
	}
	text, unread := screened.Text()
	return j.Check(ctx, guardrail.Text{Value: text, Unread: unread})
}

// A streamGuard keeps a stream's screened events back until guardrails have judged them.
type streamGuard struct {
	judge    guardrail.Judge
	window   *guardrail.Window
	enforced guardrail.Set // with none, nothing is kept back

	held     []Response
	bytes    int       // of held
	due      time.Time // when the window is judged, full or not; zero if it is empty
	findings guardrail.Findings
	refused  error
}

// newStreamGuard returns nil if no guardrail judges the call's replies.
func (p *Pipeline) newStreamGuard(c *resolved) *streamGuard {
	if len(c.caller.Guardrails) == 0 || !replyGuardrails.governs(c.Kind) {
		return nil
	}
	j := p.newJudge(c.caller.View, c.names(), guardrail.Reply)
	if len(j.Guardrails) == 0 {
		return nil
	}
	return &streamGuard{judge: j, window: guardrail.NewWindow(j.Guardrails), enforced: j.Guardrails.Enforced()}
}

// admit takes an event that the screen has released, and reports whether it may go
// on at once. One that says nothing need wait only behind others.
func (g *streamGuard) admit(st *screen.Stream, envelope rawjson.Value, event Response) bool {
	passages, unread := st.Passages(envelope)
	for _, p := range passages {
		g.window.Add(p.Of, p.Text)
	}
	if g.window.Lacks(unread); g.due.IsZero() && !g.window.Empty() && !g.window.Holds() {
		g.due = time.Now().Add(defaults.GuardrailWindowWait)
	}
	if len(g.enforced) == 0 || g.refused == nil && g.window.Empty() && !g.window.Holds() {
		return true
	}
	g.held, g.bytes = append(g.held, event), g.bytes+envelope.Len()
	return false
}

// isDue reports whether the window must be judged before the stream goes on.
func (g *streamGuard) isDue() bool {
	return g != nil && (g.window.Full() || g.isOverfull() || !g.due.IsZero() && !time.Now().Before(g.due))
}

func (g *streamGuard) isOverfull() bool {
	return g.bytes > defaults.HoldBytes || len(g.held) > defaults.HoldEvents
}

// judgeWindow has what has been gathered judged, and releases it if it is allowed.
func (r *relay) judgeWindow(ctx context.Context) error {
	g := r.guard
	if g.refused == nil && g.window.Holds() && g.isOverfull() {
		g.refused = refusal.StreamUnscannable.New("a guardrail holds the stream, which has more than %d bytes or %d events",
			defaults.HoldBytes, defaults.HoldEvents)
	}
	if g.refused == nil {
		findings, err := g.judge.Check(ctx, g.window.Take())
		if ctx.Err() != nil && err != nil { // the guardrail is not at fault
			findings, err = nil, whyEnded(ctx)
		}
		g.findings, g.refused = g.findings.With(findings), err
	}
	for _, event := range g.held {
		if g.refused == nil {
			r.letOut(event)
		}
	}
	g.held, g.bytes, g.due = nil, 0, time.Time{}
	return g.refused
}

// deliverJudged is deliver for when the peer has fallen silent, and the relay is
// waiting for it. A refusal ends that wait.
func (r *relay) deliverJudged(ctx context.Context) {
	if r.guard != nil && !r.guard.window.Holds() {
		if err := r.judgeWindow(ctx); err != nil {
			r.watcher.cancel(err)
		}
	}
	r.deliver()
}

// limitWindow sees to it that a window that does not fill is judged when it is due.
func (r *relay) limitWindow(ctx context.Context) (resume func()) {
	if r.guard == nil || r.guard.due.IsZero() {
		return func() {}
	}
	return ifSilent(time.Until(r.guard.due), func() { r.deliverJudged(ctx) })
}

// closeGuard judges the last window, unless nobody is left to get it.
func (r *relay) closeGuard(ctx context.Context, ending screen.Ending) (err error) {
	if r.guard == nil {
		return nil
	}
	if err = r.guard.refused; ending != screen.CallerLeft {
		err = r.judgeWindow(ctx)
	}
	r.guardrails, r.summary.Held = r.guard.findings, r.summary.Held || r.guard.window.Holds()
	return err
}

// guardrailsChanged reports whether newer configuration enforces other guardrails on
// the stream than it began under.
func (r *relay) guardrailsChanged(latest registry.Caller) bool {
	now := latest.Guardrails.For(r.call.Target, guardrail.Reply).Enforced()
	return len(now) > 0 && (r.guard == nil || !reflect.DeepEqual(now, r.guard.enforced))
}
