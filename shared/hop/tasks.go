package hop

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/control/task"
	"github.com/hopgate/hopgate/shared/port/store"
	"github.com/hopgate/hopgate/shared/protocol/a2a"
)

func (h *Hop) tasks() task.Caller {
	return task.Caller{Workspace: h.caller.Workspace, Agent: h.agent.ID, Identity: h.caller.Key.Identity(), Shared: h.agent.SharedTasks}
}

// checkTasks answers for another caller's task as for one that does not exist.
func (h *Hop) checkTasks(ctx context.Context) error {
	if h.errand != nil {
		h.origin.Root, h.origin.Hop = h.errand.task.Ref.Root, h.errand.task.Ref.Hop
		return nil
	}
	ids := h.request.TaskIDs()
	if len(ids) == 0 {
		return nil
	}
	lookup, own := h.tasks().Lookup(ids...), h.request.TaskID()
	h.ask(func() error {
		for _, id := range ids {
			origin, ok := lookup.Find(id)
			if !ok {
				return refusal.TaskNotFound.New("the task was not found among those this caller has with the agent %s", h.agent.ID)
			}
			if origin.Approval != "" {
				if err := h.alias(ctx, id, origin.PeerTask); err != nil {
					return err
				}
			}
			if id != own {
				continue
			}
			h.origin, h.event.Skill = origin, cmp.Or(h.event.Skill, origin.Skill)
			if renewal := lookup.Renew(id, h.began); renewal != nil {
				h.after = append(h.after, renewal)
			}
		}
		return nil
	}, lookup.Ops()...)
	return nil
}

// alias notes the peer's name, if it has one, for a task of the gateway's own.
func (h *Hop) alias(ctx context.Context, id string, peerTask task.Encrypted) (err error) {
	if h.aliases == nil {
		h.aliases = map[string]string{}
	}
	h.aliases[id], err = h.decryptID(ctx, h.caller.Workspace, peerTask)
	return err
}

// claimTask returns the writes, if any, that make a task the peer has begun the
// caller's. A task whose reply is then withheld can still be cancelled.
func (h *Hop) claimTask(ctx context.Context, reply a2a.Reply) ([]store.Op, error) {
	const most = 8 // a stream is about one task; a peer that names more costs no more writes
	if !h.request.Op.CarriesMessage() || len(h.claimed) == most {
		return nil, nil
	}
	id := a2a.EventOf(reply.Result).TaskID()
	if id == "" || slices.Contains(h.claimed, id) || slices.Contains(h.call.Request.TaskIDs(), id) {
		return nil, nil
	}
	h.claimed = append(h.claimed, id)
	err := h.recordName(ctx, &h.event.TaskID, id)
	if d := h.deferred; d != nil {
		encrypted, encryptErr := h.encryptID(ctx, h.caller.Workspace, id)
		origin := h.newOrigin(task.Origin{Approval: d.record.ID, PeerTask: encrypted})
		return h.tasks().Link(d.record.Task.ID, id, origin, time.Now()), cmp.Or(err, encryptErr)
	}
	return []store.Op{h.tasks().Claim(id, h.newOrigin(task.Origin{}), time.Now())}, err
}

func (h *Hop) newOrigin(origin task.Origin) task.Origin {
	origin.Skill, origin.Session, origin.Root, origin.Hop = h.event.Skill, h.event.SessionID, h.ref().Root, h.ref().Hop
	return origin
}

// peerTask returns the task that the peer has for this message, or "".
func (h *Hop) peerTask() string {
	if len(h.claimed) > 0 {
		return h.claimed[0]
	} else if !h.last.Result.IsZero() {
		return h.call.Request.TaskID()
	}
	return ""
}
