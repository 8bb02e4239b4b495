package hop

import (
	"cmp"
	"context"
	"slices"

	"github.com/hopgate/hopgate/shared/control/delegation"
	"github.com/hopgate/hopgate/shared/control/screen"
	"github.com/hopgate/hopgate/shared/control/task"
	"github.com/hopgate/hopgate/shared/port/store"
	"github.com/hopgate/hopgate/shared/protocol/call"
)

// A turn says where the origin of a message's task is kept.
type turn struct {
	lookup task.Lookup
	id     string
}

// inherit gives a call about a task that task's origin and skills. The skills that
// the call names itself reach the peer too, so they are still judged.
func (p *Pipeline) inherit(ctx context.Context, c *resolved) error {
	if c.Kind == call.Cleanup {
		c.origin.Root, c.origin.Hop, c.origin.Session = c.cleanup.ref.Root, c.cleanup.ref.Hop, c.cleanup.session
		return nil
	}
	at := turn{c.lookup, c.taskID}
	origin, own := c.owner().Find(at.lookup, at.id)
	if origin.Alias != "" { // a deferred message's task has two IDs, and is kept under the gateway's
		at = turn{c.owner().Lookup("", origin.Alias), origin.Alias}
		if err := p.write(ctx, at.lookup.Ops()); err != nil {
			return err
		}
		if kept, found := c.owner().Find(at.lookup, at.id); found {
			origin = kept
			origin.Approval, origin.PeerTask = "", ""
		}
	}
	if own {
		c.origin, c.Skill = origin, skillOf(origin)
	}
	if !c.Kind.AsksForWork() {
		return nil
	}

	if own {
		c.turn = at
		for _, name := range c.Body.Skills() {
			if !slices.Contains(c.Skill.Named(), name) {
				c.Skill.Others = append(c.Skill.Others, name)
			}
		}
	}
	for _, name := range c.Skill.Others {
		recorded, err := p.recordable(ctx, c, name)
		if err != nil {
			return err
		} else if recorded != name { // a hash would match no rule, so it counts as no name
			recorded = ""
		}
		c.recordedSkills = append(c.recordedSkills, recorded)
	}
	return nil
}

func skillOf(origin task.Origin) call.Skill {
	skill := call.Skill{Name: call.Name{Recorded: origin.Skill}, Inherited: true, Others: origin.Others}
	if !screen.IsHashed(origin.Skill) { // as for the others
		skill.Text = origin.Skill
	}
	return skill
}

// join returns the write, if any, that adds a later turn to its task's origin.
func (c *resolved) join(o call.Outcome) []store.Op {
	if c.turn.id == "" || !o.Delivered() {
		return nil
	}
	return c.owner().Join(c.turn.lookup, c.turn.id, c.newOrigin(), o.Time)
}

// ref returns the hop's place in a tree, or else that of the task it is about.
func (c *resolved) ref() delegation.Ref { return cmp.Or(c.step.Ref(), placeOf(&c.origin).Ref) }

func placeOf(o *task.Origin) *delegation.Place {
	return &delegation.Place{
		Ref: delegation.Ref{Root: o.Root, Hop: o.Hop}, Ancestry: o.Ancestry, Caller: o.RootCaller, Authority: o.Authority,
	}
}

// newOrigin returns the origin of a task that the call begins.
func (c *resolved) newOrigin() task.Origin {
	ref := c.ref()
	origin := task.Origin{
		Skill: c.Skill.Recorded, Others: c.recordedSkills, Session: c.Session.Recorded, RuntimeSession: c.runtimeSession, Payer: c.Payer(),
		Root: ref.Root, Hop: ref.Hop, Ancestry: c.step.Ancestry(),
		Authority: c.Chain.Authority, User: c.encryptedUser, Follower: c.follower,
	}
	if c.Chain.Depth > 1 {
		origin.RootCaller = c.Chain.Root
	}
	return origin
}
