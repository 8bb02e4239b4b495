package hop

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/base/field"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/control/delegation"
	"github.com/hopgate/hopgate/shared/control/push"
	"github.com/hopgate/hopgate/shared/control/quota"
	"github.com/hopgate/hopgate/shared/control/task"
	"github.com/hopgate/hopgate/shared/control/usage"
	"github.com/hopgate/hopgate/shared/port/store"
	"github.com/hopgate/hopgate/shared/protocol/a2a"
	"github.com/hopgate/hopgate/shared/protocol/call"
	"github.com/hopgate/hopgate/shared/workspace/registry"
)

// A usageReport is the highest total that a peer has given for a task, or for a
// call that has none.
type usageReport struct {
	task  string // the peer's ID for it
	total call.Usage

	// What the hop already knows of the task. The rest is read if it is needed.
	origin *task.Origin
	mark   *store.Get
}

// observe takes in a reply or an event. A stream is about one task.
func (r *usageReport) observe(news call.News) {
	r.task, r.total = cmp.Or(news.Task, r.task), r.total.Max(delegation.UsageOf(news))
}

// An account says whose usage a report is, and how it is recorded.
type account struct {
	view  *registry.View
	agent registry.Agent
	names audit.Hop // of the hop that brought the report

	payer    call.Payer // of that hop, who pays if the task names nobody
	ownsWork bool       // that hop asked for the work, and pays whoever began its task
}

// bill adds money to the spend of those that have a cap on it.
func (a *account) bill(b *quota.Bill, payer call.Payer, used call.Usage, now time.Time) {
	workspace := a.view.Workspace
	if a.view.Caps.OnSpend() {
		b.Add(quota.Workspace(workspace, a.view.Caps), used.Money, now)
	}
	if payer.Capped || a.payer.Capped && payer.Key == a.payer.Key {
		b.Add(quota.Key(workspace, payer.Key, quota.Caps{}), used.Money, now)
	}
	if a.agent.Caps.OnSpend() {
		b.Add(quota.Agent(workspace, a.agent.ID, a.agent.Caps), used.Money, now)
	}
}

// counted is what became of the usage that a hop heard of.
type counted struct {
	own  call.Usage // for the event that ends the hop
	bill quota.Bill
}

// countUsage counts what the peer reported. A report that no other call can have
// seen costs nothing: it goes in the hop's own event, and with its task's owner.
func (p *Pipeline) countUsage(ctx context.Context, h *hop, now time.Time) (out counted, err error) {
	c, r := h.call, h.result.usage
	if r.total.IsZero() && len(h.result.listed) == 0 {
		return out, nil
	}
	a := &account{view: c.caller.View, agent: c.agent, names: c.names(), payer: c.Payer(), ownsWork: c.Kind.AsksForWork()}
	if r.task = cmp.Or(r.task, h.route.aliases[c.taskID], c.taskID); !r.total.IsZero() && (r.task == "" || h.result.usageClaimed) {
		out.own = r.total
		a.bill(&out.bill, a.payer, r.total, now)
		return out, nil
	}
	if origin, own := c.owner().Find(c.lookup, r.task); own && r.task == c.taskID {
		r.origin, r.mark = &origin, h.reserved.mark
	} else if h.result.recordedTask != "" && r.task == h.result.peerTask { // this hop began it, so it is unlikely to have a mark
		r.origin, r.mark = new(task.Origin), usage.TaskMark(a.view.Workspace, a.agent.ID, r.task)
	}
	out.bill, err = p.countTasks(ctx, a, append(h.result.listed, r), now)
	return out, err
}

// countTasks counts how far each total has risen. With an error it still returns
// the bill for those that it did count.
func (p *Pipeline) countTasks(ctx context.Context, a *account, reports []usageReport, now time.Time) (bill quota.Bill, _ error) {
	ctx, cancel := store.Detach(ctx)
	defer cancel()
	var billing sync.Mutex
	var group errgroup.Group
	group.SetLimit(16)
	for _, r := range reports {
		group.Go(func() error {
			payer, rise, err := p.countTask(ctx, a, r, now)
			billing.Lock()
			defer billing.Unlock()
			a.bill(&bill, payer, rise, now)
			return err
		})
	}
	err := group.Wait()
	return bill, err
}

func (p *Pipeline) countTask(ctx context.Context, a *account, r usageReport, now time.Time) (payer call.Payer, rise call.Usage, err error) {
	if r.total.IsZero() || r.origin != nil && r.total.Beyond(r.origin.Used).IsZero() {
		return payer, rise, nil
	}
	workspace := a.view.Workspace
	var lookup task.Lookup
	if r.origin == nil {
		lookup = task.Caller{Workspace: workspace, Agent: a.agent.ID}.Lookup("", r.task)
	}
	reads := lookup.Ops()
	if r.mark == nil {
		r.mark = usage.TaskMark(workspace, a.agent.ID, r.task)
		reads = append(reads, r.mark)
	}
	if err := p.send(ctx, reads); err != nil {
		return payer, rise, err
	}
	origin := field.Or(r.origin, task.Origin{})
	for _, found := range lookup.Origins() { // whoever owns it
		origin = found
	}

	if payer = cmp.Or(origin.Payer, a.payer); a.ownsWork {
		payer = a.payer
	}
	event := audit.Event{Time: now, Workspace: workspace, Hop: a.names}
	event.KeyID, event.Source, event.User, event.Target = payer.Key, cmp.Or(payer.Agent, payer.Key), payer.User, a.agent.ID
	rise, err = usage.Count(ctx, p.Store, r.mark, r.total, origin.Used, event)
	return payer, rise, err
}

// countNotified counts the usage in a notification.
func (p *Pipeline) countNotified(ctx context.Context, news push.News) error {
	var r usageReport
	r.observe(a2a.NewsOf(news.Body))
	if r.task = cmp.Or(r.task, news.Task); r.total.IsZero() || r.task == "" { // with no task, it cannot be told from the reply's own report
		return nil
	}
	view, err := p.Registry.Recent(ctx, news.Workspace)
	if err != nil {
		return err
	}
	return p.countApart(ctx, view, news.Hop, call.Payer{Key: news.Hop.KeyID, Agent: news.Hop.Source, User: news.Hop.User}, r)
}

// countSettled counts the usage that is given when a hop is settled.
func (p *Pipeline) countSettled(ctx context.Context, view *registry.View, work delegation.Work) error {
	if work.Total.Beyond(work.Before).IsZero() {
		return nil
	}
	r := usageReport{task: work.Task, total: work.Total}
	if work.Task == "" {
		r.origin, r.mark = &task.Origin{Used: work.Before}, usage.HopMark(view.Workspace, work.Hop)
	}
	return p.countApart(ctx, view, audit.Hop{HopID: work.Hop, Target: work.Agent}, work.Payer, r)
}

// countApart counts a report that ends no hop, and so has no outcome to travel with.
func (p *Pipeline) countApart(ctx context.Context, view *registry.View, names audit.Hop, payer call.Payer, r usageReport) error {
	agent, err := view.Agent(ctx, names.Target)
	if err != nil && !errors.Is(err, refusal.AgentNotFound) && !errors.Is(err, refusal.AgentInactive) {
		return err
	}
	agent.ID = names.Target
	bill, err := p.countTasks(ctx, &account{view: view, agent: agent, names: names, payer: payer}, []usageReport{r}, time.Now())
	err = cmp.Or(err, p.send(ctx, bill.Ops()))
	if p.meter.Paid(bill); err != nil {
		return storeFailure(err)
	}
	return nil
}
