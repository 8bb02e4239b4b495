package hop

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/control/delegation"
	"github.com/hopgate/hopgate/shared/control/push"
	"github.com/hopgate/hopgate/shared/control/task"
	"github.com/hopgate/hopgate/shared/port/store"
	"github.com/hopgate/hopgate/shared/protocol/a2a"
	"github.com/hopgate/hopgate/shared/protocol/call"
)

// trackTask keeps the session's list of open tasks in step with what the peer has
// said. It returns the write that lists a task; unlisting one is housekeeping.
func (x *exchange) trackTask(ctx context.Context, news call.News) (_ []store.Op, err error) {
	c, id := x.call, news.Task
	session := task.Session{Workspace: c.Caller.Workspace, ID: c.Session.Recorded}
	listed := x.tracked || c.origin.Session != ""
	switch {
	case session.ID == "" || id == "" || news.Answer:
		return nil, nil
	case a2a.IsTerminal(string(news.State)):
		if listed {
			x.untrack = []store.Op{session.Unlist(c.Target, id)}
		}
		return nil, nil
	case listed || !c.Kind.AsksForWork():
		return nil, nil
	}
	open := task.Open{Agent: c.Target, Hop: c.ID, Began: c.Time.UTC(), Root: c.ref().Root, Place: c.ref().Hop}
	if open.Recorded, err = x.recordable(ctx, c, id); err == nil && open.Recorded != id {
		open.Encrypted, err = x.encryptID(ctx, session.Workspace, id)
	}
	if err != nil {
		return nil, err
	}
	x.tracked = true
	return []store.Op{session.List(id, open)}, nil
}

// untrackNotified takes a task off its session's list when a notification says that
// it has ended. If that fails, a kill asks the agent and hears the same.
func (p *Pipeline) untrackNotified(ctx context.Context, news push.News) {
	if event := a2a.EventOf(news.Body); news.Origin.Session != "" && a2a.IsTerminal(event.State()) {
		_ = p.Store.Do(ctx, task.Session{Workspace: news.Workspace, ID: news.Origin.Session}.Unlist(news.Hop.Target, event.TaskID()))
	}
}

// blameKill returns a session's kill in place of a tree's refusal that can have come
// of it, since a kill cancels the session's tasks.
func (p *Pipeline) blameKill(ctx context.Context, c *resolved, refused error) error {
	if !errors.Is(refused, refusal.WorkCancelled) && !errors.Is(refused, refusal.ParentFinished) {
		return refused
	}
	var probes []call.Reservation
	for _, id := range c.sessions() {
		probes = append(probes, c.session(id).Probe())
	}
	if err := p.ask(ctx, probes); errors.Is(err, refusal.SessionKilled) {
		return err
	}
	return refused
}

// OpenTasks returns a session's tasks that are not known to have ended, oldest
// first, and at most [defaults.MaxSessionTasks] of them.
func (p *Pipeline) OpenTasks(ctx context.Context, session task.Session) (tasks []task.Open, _ error) {
	for open, err := range session.Tasks(ctx, p.Store, defaults.MaxSessionTasks) {
		if err != nil {
			return nil, err
		}
		tasks = append(tasks, open)
	}
	slices.SortFunc(tasks, func(a, b task.Open) int { return a.Began.Compare(b.Began) })
	return tasks, nil
}

// StopTasks asks a session's open tasks to stop, and returns how many have. The
// others stay listed, with the reason.
func (p *Pipeline) StopTasks(ctx context.Context, session task.Session) (stopped int, _ error) {
	open, err := p.OpenTasks(ctx, session)
	if err != nil {
		return 0, err
	}
	// An agent that hangs can use up the time, so those that were not reached go first.
	slices.SortStableFunc(open, func(a, b task.Open) int { return a.Asked.Compare(b.Asked) })
	toCancel := make([]delegation.Task, len(open))
	for i, t := range open {
		id, err := p.decryptID(ctx, session.Workspace, t.Encrypted)
		if err != nil {
			return 0, err
		}
		toCancel[i] = delegation.Task{Ref: delegation.Ref{Root: t.Root, Hop: t.Place}, Agent: t.Agent, ID: cmp.Or(id, t.Recorded)}
	}

	var writes []store.Op
	for i, c := range p.cancelTasks(ctx, cleanup{workspace: session.Workspace, session: session.ID}, toCancel) {
		switch t := open[i]; {
		case c.problem == "" || c.unknown:
			stopped, writes = stopped+1, append(writes, session.Unlist(t.Agent, toCancel[i].ID))
		case c.asked:
			t.Asked, t.Problem = time.Now().UTC(), c.problem
			writes = append(writes, session.List(toCancel[i].ID, t))
		}
	}
	return stopped, p.write(ctx, writes)
}
