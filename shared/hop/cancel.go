package hop

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/control/delegation"
	"github.com/hopgate/hopgate/shared/protocol/a2a"
	"github.com/hopgate/hopgate/shared/protocol/call"
	"github.com/hopgate/hopgate/shared/protocol/jsonrpc"
)

// cancelPatience bounds the wait for peers to confirm that they have stopped.
const cancelPatience = 20 * time.Second

// A cleanup names the work that the gateway is cancelling in its own name.
type cleanup struct {
	workspace string
	session   string // if that is why
	ref       delegation.Ref
}

// A cancellation is what came of asking a peer to stop one task.
type cancellation struct {
	asked   bool
	problem string // empty if the peer says that the task has ended
	unknown bool   // the peer says that it has no such task
}

// cancelTasks asks peers to cancel tasks, each in an audited hop.
func (p *Pipeline) cancelTasks(ctx context.Context, why cleanup, tasks []delegation.Task) []cancellation {
	results := make([]cancellation, len(tasks))
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cancelPatience)
	defer cancel()
	var group errgroup.Group
	group.SetLimit(16)
	for i, t := range tasks {
		group.Go(func() error {
			results[i] = p.cancelTask(ctx, why, t)
			return nil
		})
	}
	_ = group.Wait()
	return results
}

func (p *Pipeline) cancelTask(ctx context.Context, why cleanup, t delegation.Task) cancellation {
	if ctx.Err() != nil {
		return cancellation{problem: "the time ran out before its agent could be asked"}
	}
	params := rawjson.EmptyObject.With(rawjson.String(t.ID), "id")
	in := p.arrive(Request{Agent: t.Agent, Body: a2a.NewRequest(a2a.CancelTask, a2a.V03, rawjson.Int(1), params)}, call.Cleanup)
	in.cleanup = cleanup{why.workspace, why.session, t.Ref}
	response, h := p.run(ctx, in)

	c := cancellation{asked: true}
	switch code := h.result.peer.errorCode; {
	case h.result.report.Ended(): // a reply that the screen withholds still counts
	case response.Refusal != nil && ctx.Err() != nil:
		c.problem = "the agent did not answer in time"
	case response.Refusal != nil:
		c.problem = cmp.Or(h.call.reason(response.Refusal), response.Refusal.Code)
	case code == int64(refusal.TaskNotFound.RPC):
		c.problem, c.unknown = "the agent says that it has no such task", true
	case code == int64(refusal.TaskNotCancelable.RPC):
		c.problem = "the agent says that the task cannot be cancelled"
	case code != 0:
		c.problem = fmt.Sprintf("the agent answered with the error %d", code)
	default:
		c.problem = "the agent was asked to stop, and has not yet said that it has"
	}
	return c
}

// lookIfUncancelable returns a task in place of its peer's refusal to cancel it, if
// the task has ended. A2A has one error for that and for a task that runs on.
func (l *agentLink) lookIfUncancelable(ctx context.Context, reply jsonrpc.Reply) jsonrpc.Reply {
	code := l.peer.errorCode
	if code != int64(refusal.TaskNotCancelable.RPC) {
		return reply
	}
	if task, err := l.getTask(ctx, l.call.taskID); err == nil && a2a.IsTerminal(a2a.EventOf(task.Result).State()) {
		l.peer.errorCode = 0
		return task
	}
	l.peer.errorCode = code
	return reply
}
