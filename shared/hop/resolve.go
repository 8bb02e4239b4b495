package hop

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/control/delegation"
	"github.com/hopgate/hopgate/shared/control/task"
	"github.com/hopgate/hopgate/shared/port/store"
	"github.com/hopgate/hopgate/shared/protocol/call"
	"github.com/hopgate/hopgate/shared/protocol/peer"
	"github.com/hopgate/hopgate/shared/workspace/registry"
)

// A resolved call is its facts, and what they were built from.
type resolved struct {
	call.Facts
	*arrival

	caller registry.Caller // with the version of the configuration that governs the call
	agent  registry.Agent  // zero until it has been found

	taskID string // of the task that the call is about, if any

	recordedTrace, recordedTarget, recordedTask string
	recordedSkills                              []string // besides the one that the call is known by

	lookup task.Lookup      // of the tasks and the context that the call names
	origin task.Origin      // of the task that the call is about, if it is the caller's
	turn   turn             // of that task, if the call is a message to it
	step   *delegation.Step // nil unless the call asks for work

	carried delegation.Carried

	// What the origin of a task keeps of its user.
	encryptedUser task.Encrypted
	follower      string

	question *store.Get // the latest request for input of the task that a message continues

	// claimedSession is the session of the call's chain or header. It differs
	// from Session only if the call is about a task of another session.
	claimedSession string

	returned       serverState // to an MCP server
	sent           bool        // to that server
	runtimeSession string      // empty unless the agent is on AgentCore
}

// errStale ends a reading of configuration that has since been replaced.
var errStale = errors.New("the configuration has changed")

// resolve builds a call's facts, under configuration that is current. With an
// error it returns those that it has.
func (p *Pipeline) resolve(ctx context.Context, in *arrival) (c *resolved, err error) {
	const most = 3 // readings, however often the configuration changes or however slow a card is
	span := in.trace.span("authenticate")
	for range most {
		c, err = p.resolveOnce(ctx, in)
		if !errors.Is(err, errStale) && (err != nil || !c.caller.Overdue(time.Now())) {
			break
		}
	}
	if errors.Is(err, errStale) {
		err = refusal.StoreUnavailable.New("the configuration keeps changing")
	}
	return c, span.end(err)
}

func (p *Pipeline) resolveOnce(ctx context.Context, in *arrival) (*resolved, error) {
	c := &resolved{arrival: in, taskID: in.Body.TaskID(), Facts: call.Facts{
		ID: in.id, Time: in.time, Kind: in.kind, Header: in.Header, Content: in.content(),
		Operation: in.operation(), Protocol: in.heading.Protocol, RequestID: in.heading.ID,
	}}
	if p.NoStreaming && in.kind.Streams() { // no key could change this answer
		return c, errNoStreaming()
	}
	if err := p.identify(ctx, c); err != nil {
		return c, err
	}
	if err := p.recordNames(ctx, c); err != nil {
		return c, err
	}

	// A refusal by cached configuration stands only once that is known to be current.
	refused := c.findAgent(ctx, in.time)
	if refused == nil && ownership.governs(in.kind) {
		c.lookup = c.owner().Lookup(in.Body.ContextID(), in.Body.TaskIDs()...)
	}
	reads := c.lookup.Ops()
	if refused == nil && c.taskID != "" && sessionLimits.governs(in.kind) {
		c.question = c.owner().Question(c.taskID)
		reads = append(reads, c.question)
	}
	if err := p.confirm(ctx, c.caller.View, reads); err != nil {
		return c, err
	} else if refused != nil {
		return c, refused
	}

	if err := p.resolveUser(ctx, c); err != nil {
		return c, err
	}
	if err := p.inherit(ctx, c); err != nil {
		return c, err
	}
	if err := p.locate(ctx, c); err != nil {
		return c, err
	}
	if err := in.checkFor(&c.agent); err != nil {
		return c, err
	}
	c.Skill = p.possibleSkills(ctx, c)
	return c, p.protocol(c).resolve(ctx, c)
}

// identify finds the call's key, in configuration that may be cached.
func (p *Pipeline) identify(ctx context.Context, c *resolved) (err error) {
	var caller registry.Caller
	switch c.Kind {
	case call.Deferred, call.Handover:
		var view *registry.View
		if view, err = p.Registry.View(ctx, c.approval.Workspace); err == nil {
			caller, err = view.Recall(ctx, registry.Hash(c.approval.Task.Key), c.held.subject())
		}
	case call.Cleanup:
		caller.Key.ID = "(hopgate)" // no real key has such an ID
		caller.View, err = p.Registry.Recent(ctx, c.cleanup.workspace)
	default:
		if c.supposed != nil {
			caller, err = p.supposedCaller(ctx, c.supposed)
		} else {
			caller, err = p.Registry.Identify(ctx, c.key())
		}
	}
	if err == nil {
		c.setCaller(caller)
	}
	return err
}

func (c *resolved) setCaller(caller registry.Caller) {
	c.caller, c.Caller = caller, caller.Key.Facts(caller.Workspace).For(c.User)
	c.Caller.DelegatedToken = c.delegatedToken()
}

// recordNames takes the names that the caller chose, and finds the form in which
// each is fit to keep.
func (p *Pipeline) recordNames(ctx context.Context, c *resolved) (err error) {
	if skills := c.Body.Skills(); len(skills) > 0 {
		c.Skill.Text, c.Skill.Others = skills[0], skills[1:]
	}
	c.Session.Text = c.Header.Get(SessionHeader)
	record := func(name string) (recorded string) {
		if err == nil {
			recorded, err = p.recordable(ctx, c, name)
		}
		return recorded
	}
	if c.recordedTrace = c.traceID; c.Header[TraceHeader] != nil || c.Header[traceparentHeader] != nil { // or else the gateway chose it
		c.recordedTrace = record(c.traceID)
	}
	c.recordedTarget, c.recordedTask = record(c.Agent), record(c.taskID)
	c.Skill.Recorded, c.Session.Recorded = record(c.Skill.Text), record(c.Session.Text)
	return err
}

// recordable returns a name that the caller or the peer chose, in a form that is
// fit to keep. That is nothing for one which is malformed or holds a secret.
func (p *Pipeline) recordable(ctx context.Context, c *resolved, name string) (string, error) {
	if name == "" || !call.IsIdentifier(name) || c.holdsKey(name) || holdsSecret(name, c.Caller.DelegatedToken) {
		return "", nil
	}
	return p.Screen.Identifier(ctx, c.Caller.Workspace, name)
}

// findAgent finds the call's target, if the key may make the call at all.
func (c *resolved) findAgent(ctx context.Context, now time.Time) (err error) {
	if err := c.caller.Admit(now); err != nil {
		return err
	}
	if err := c.check(c.caller); err != nil {
		return err
	}
	if c.Kind == call.Admission {
		c.agent, err = c.findDelegate(ctx)
	} else {
		c.agent, err = c.caller.Agent(ctx, c.Agent)
	}
	if c.Target = c.agent.ID; err != nil {
		return err
	}
	return c.checkProtocol()
}

// confirm makes Resolve's one round trip, if there is anything to read or the
// view is too old to trust. It returns errStale if the view has been replaced.
func (p *Pipeline) confirm(ctx context.Context, view *registry.View, reads []store.Op) error {
	check := view.Check(time.Now())
	if check == nil {
		return p.write(ctx, reads)
	}
	if err := p.write(ctx, append(reads, check.Op())); err != nil {
		return err
	}
	if current, err := check.Current(ctx); !current {
		return cmp.Or(err, errStale)
	}
	return nil
}

func (c *resolved) owner() task.Caller {
	return task.Caller{Workspace: c.Caller.Workspace, Agent: c.Target, Identity: c.Caller.Identity, Shared: c.agent.SharedTasks}
}

// locate finds where in its chain a call stands, and so which session it is in.
func (p *Pipeline) locate(ctx context.Context, c *resolved) (err error) {
	switch {
	case c.Kind == call.Deferred: // it has had its place since it was sent
		c.step = p.Guard.Resume(c.held.Step, c.approval.Task.ID)
		c.Chain = c.step.Position()
	case chainLimits.governs(c.Kind):
		c.step, err = p.Guard.Locate(ctx, delegation.Call{
			Facts: &c.Facts, Settings: c.caller.Delegation, Key: c.caller.Key.KeySettings, Agent: c.agent.Delegation,
			Carried: c.carried, Continues: *placeOf(&c.origin), Admission: c.admission,
		})
		c.Chain = c.step.Position()
	case c.origin.Owner != "":
		c.Chain = c.carried.Position(c.Caller.Source(), placeOf(&c.origin))
	default:
		c.Chain = c.carried.Position(c.Caller.Source(), nil)
	}
	c.joinTrace()
	c.claimedSession = cmp.Or(c.step.Session(), c.Session.Recorded)
	if session := cmp.Or(c.origin.Session, c.claimedSession, c.owner().ContextSession(c.lookup)); session != c.Session.Recorded {
		c.Session = call.Name{Text: session, Recorded: session}
	}
	return err
}

// names returns what every event of the hop says of it.
func (c *resolved) names() audit.Hop {
	names := audit.Hop{
		HopID: c.ID, TraceID: c.recordedTrace, SessionID: c.Session.Recorded, KeyID: c.Caller.Key, Source: c.Caller.Source(),
		User: c.User.Recorded, Target: cmp.Or(c.Target, c.recordedTarget),
		Skill: c.Skill.Recorded, Operation: c.Operation, Protocol: c.Protocol,
	}
	if c.caller.View != nil {
		names.ConfigVersion = c.caller.Version()
	}
	if c.Target != "" && c.Kind != call.Admission {
		names.AuthMode = string(cmp.Or(c.agent.Auth.Mode, peer.Stored))
	}
	return names
}
