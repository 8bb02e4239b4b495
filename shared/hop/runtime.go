package hop

import (
	"cmp"
	"context"

	"github.com/hopgate/hopgate/shared/control/replay"
	"github.com/hopgate/hopgate/shared/control/screen"
	"github.com/hopgate/hopgate/shared/control/task"
	"github.com/hopgate/hopgate/shared/protocol/call"
	"github.com/hopgate/hopgate/shared/protocol/peer"
)

// AgentCore gives each session a machine of its own, and an agent keeps its tasks
// in that machine's memory. So every call about one conversation must name one
// session, which is kept with the conversation's tasks and its context.

// runtimeSession returns the AgentCore session that a call is to be sent in, or
// "" if it needs none of its own.
func (p *Pipeline) runtimeSession(ctx context.Context, c *resolved) (string, error) {
	if !c.agent.OnAgentCore() || c.Kind.In(call.Card|call.Admission) {
		return "", nil
	}
	switch c.Kind { // the ownership control has read nothing for these two
	case call.Cleanup:
		return p.readRuntimeSession(ctx, c, "", c.taskID)
	case call.List:
		return p.readRuntimeSession(ctx, c, c.a2a().Params.Get("contextId").Text())
	default:
		return p.chooseRuntimeSession(ctx, c, c.owner(), c.lookup, c.taskID, c.Body.TaskIDs())
	}
}

// readRuntimeSession returns the session of a context or a task that Resolve has not looked up.
func (p *Pipeline) readRuntimeSession(ctx context.Context, c *resolved, contextID string, taskIDs ...string) (string, error) {
	owner := c.owner()
	lookup := owner.Lookup(contextID, taskIDs...)
	if err := p.write(ctx, lookup.Ops()); err != nil {
		return "", err
	}
	if c.Kind == call.Cleanup { // the gateway cancels a task for whoever owns it
		for _, origin := range lookup.Origins() {
			owner.Identity = origin.Owner
		}
	}
	return p.chooseRuntimeSession(ctx, c, owner, lookup, "", taskIDs)
}

// chooseRuntimeSession derives a new session under a key, because a caller's IDs
// can hold PII, and AWS writes a session's name in its logs.
func (p *Pipeline) chooseRuntimeSession(
	ctx context.Context, c *resolved, owner task.Caller, lookup task.Lookup, id string, references []string,
) (string, error) {
	key, err := p.Keyring.First(ctx, screen.IdentifierPurpose)
	if err != nil {
		return "", err
	}
	derive := func(owner, conversation string) string {
		return peer.NewRuntimeSession(string(key.MAC("runtime session", c.Caller.Workspace, c.Target, owner, conversation)))
	}
	if session := owner.RuntimeSession(lookup, id, references, derive); session != "" {
		return session, nil
	}
	if !c.Kind.AsksForWork() {
		return derive(owner.Identity, "no conversation"), nil
	}

	// The message begins a conversation, and its retries must reach the same machine.
	// Two users of one caller may give equal IDs, so their tokens keep them apart.
	idempotencyKey, _ := replay.KeyOf(&c.Facts) // Reserve refuses a bad one
	try := cmp.Or(idempotencyKey, c.a2a().Message().Get("messageId").Text(), c.ID)
	return derive(owner.Identity, "message "+c.Caller.DelegatedToken+"\n"+try), nil
}
