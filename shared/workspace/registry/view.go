package registry

import (
	"cmp"
	"context"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/port/store"
	"github.com/hopgate/hopgate/shared/protocol/card"
)

// A View is one version of a workspace, as this process has cached it.
type View struct {
	Workspace string
	*Rules

	registry *Registry
	pointer  pointer
	revision string
	asOf     atomic.Int64 // when a read that found this version began, in Unix nanoseconds
	pages    [buckets]atomic.Pointer[Entries]
	screens  sync.Map // agent → *screen.Rules
}

// Version returns the number of the version. Each change adds one.
func (v *View) Version() int64 { return v.pointer.Version }

// Agent returns an agent that takes calls.
func (v *View) Agent(ctx context.Context, id string) (Agent, error) {
	page, err := v.page(ctx, bucketOf(id))
	if err != nil {
		return Agent{}, err
	}
	agent, ok := page.Agents[id]
	if !ok {
		return Agent{}, refusal.AgentNotFound.New("the workspace has no such agent")
	}
	if status := page.StatusOf(agent); status != Active {
		return Agent{}, refusal.AgentInactive.New("the agent %s is %s", id, status)
	}
	return agent, nil
}

// StatusOf returns an agent's status, counting an operator's suspension.
func (e *Entries) StatusOf(agent Agent) Status {
	if _, ok := e.SuspendedAgents[agent.ID]; ok {
		return Suspended
	}
	return cmp.Or(agent.Status, Active)
}

// Peer returns what it takes to call an agent, its stored credential included.
func (v *View) Peer(ctx context.Context, agent Agent) (card.Agent, error) {
	page, err := v.page(ctx, bucketOf(agent.ID))
	if err != nil {
		return card.Agent{}, err
	}
	found := v.Settings.Peer(v.Workspace, agent)
	if survey := page.Surveys[agent.ID]; survey.Auth.Scheme != "" {
		found.Auth = survey.Auth
	}
	found.Credential, err = v.registry.openCredential(ctx, v.Workspace, agent, page)
	return found, err
}

func (v *View) page(ctx context.Context, bucket int) (*Entries, error) {
	if page := v.pages[bucket].Load(); page != nil {
		return page, nil
	}
	page := new(Entries)
	if digest := v.pointer.Buckets[bucket]; digest != "" {
		if err := v.registry.readPage(ctx, v.Workspace, digest, page); err != nil {
			return nil, err
		}
	}
	v.pages[bucket].Store(page)
	return page, nil
}

// age goes by the wall clock, which keeps running while Lambda is frozen.
func (v *View) age(now time.Time) time.Duration {
	return time.Duration(now.UnixNano() - v.asOf.Load()).Abs()
}

func (v *View) fresh(now time.Time) bool { return v.age(now) < defaults.ConfigFreshness }

// Overdue reports whether the view could have been replaced so long ago that
// nothing may be decided under it.
func (v *View) Overdue(now time.Time) bool { return v.age(now) >= 2*defaults.ConfigFreshness }

// A Check finds out whether a view is still the current version.
type Check struct {
	view  *View
	began time.Time
	get   store.Get
}

// Check returns nil if the view can be trusted as it is. Otherwise the caller
// sends the check's Op, then asks whether the view is Current.
func (v *View) Check(now time.Time) *Check { return v.checkAfter(defaults.ConfigFreshness, now) }

// CheckAhead is Check for a view that is halfway to needing one.
func (v *View) CheckAhead(now time.Time) *Check { return v.checkAfter(defaults.ConfigFreshness/2, now) }

func (v *View) checkAfter(age time.Duration, now time.Time) *Check {
	if v.age(now) < age {
		return nil
	}
	key := pointerKey(v.Workspace)
	if v.pointer.Marked {
		key = markerKey(v.Workspace, rand.N(markers))
	}
	return &Check{view: v, began: now, get: store.Get{Key: key}}
}

// Op returns the read.
func (c *Check) Op() store.Op { return &c.get }

// Current reports whether the view still stands. If not, the registry has
// moved on to the version that does.
func (c *Check) Current(ctx context.Context) (_ bool, err error) {
	var latest *View
	switch v := c.view; {
	case !v.pointer.Marked:
		latest, err = v.registry.install(ctx, v.Workspace, &c.get, c.began)
	case string(c.get.Item.Value) == markerOf(v.Version()):
		latest = v.registry.keep(v, c.began)
	default:
		latest, err = v.registry.refresh(ctx, v.Workspace)
	}
	return latest != nil && latest.revision == c.view.revision, err
}
