package push

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/port/store"
	"github.com/hopgate/hopgate/shared/protocol/a2a"
)

// An Exchange is one call's dealings with push configurations, in the caller's
// version throughout. For a call that has none, it changes nothing and costs
// no store call.
type Exchange struct {
	Request a2a.Request // to send to the peer
	Ops     []store.Op  // must land before it is sent; harmless if the hop is refused

	service *Service
	scope   Scope
	task    string    // as the request names it
	id      string    // of the configuration that the request names
	own     []*config // the caller's on the task, before this call
	given   *config   // in a set call or a message
	reused  bool      // given was there already
	settled bool      // the peer's answer has decided given's fate
}

// Begin checks a call and readies it for the peer. The request names the
// peer's task, if there is one; that the task is the caller's is not checked here.
func (s *Service) Begin(ctx context.Context, scope Scope, request a2a.Request) (Exchange, error) {
	if !request.Op.ConfiguresPush() && (!request.Op.CarriesMessage() || !request.HasPushConfig()) {
		return Exchange{Request: request}, nil
	}
	x := Exchange{Request: request, service: s, scope: scope, task: request.TaskID()}
	var err error
	switch request.Op {
	case a2a.ListPush:
	case a2a.GetPush:
		err = x.readID()
	case a2a.DeletePush:
		if err = x.readID(); err == nil {
			err = x.checkDelete(ctx)
		}
	default:
		if err = x.readConfig(); err == nil {
			err = x.checkRoom(ctx)
		}
		if err == nil {
			err = x.swapInCallback(ctx)
		}
	}
	return x, err
}

func (x *Exchange) shownTask() string { return cmp.Or(x.scope.Alias, x.task) }

// readID finds the configuration that a get or delete call names. Under an
// alias the gateway names the default one, since the peer would use its own ID.
func (x *Exchange) readID() error {
	var r reader
	name := idParam(x.Request.Version)
	r.object(x.Request.Params, "params", name)
	if x.id = cmp.Or(r.id(x.Request.Params.Get(name)), x.scope.Alias); x.id != "" {
		x.Request = x.Request.WithParam(optional(x.id), name)
	}
	return r.err
}

func (x *Exchange) readConfig() error {
	var r reader
	id, to := r.config(r.locate(x.Request))
	if r.err != nil {
		return r.err
	}
	if err := x.service.Egress.CheckURL(to.URL); err != nil {
		return refusal.PushURLDenied.New("the push configuration's url cannot be used: %v", err)
	}
	x.id = cmp.Or(id, x.scope.Alias)
	x.given = &config{
		Callback: audit.NewID(time.Now()), Workspace: x.scope.Workspace, Agent: x.scope.Agent, Caller: x.scope.Caller,
		Hop: x.scope.Hop, Origin: x.scope.Origin, Version: x.Request.Version, Target: to, ID: x.id, Task: x.task, Alias: x.scope.Alias,
	}
	return nil
}

// readRoster reads the task's roster, keeps the caller's configurations and returns the rest.
func (x *Exchange) readRoster(ctx context.Context) (others []*config, err error) {
	if x.shownTask() == "" {
		return nil, nil
	}
	configs, err := x.service.loadRoster(ctx, rosterOf(x.scope.Workspace, x.scope.Agent, x.shownTask()))
	if err != nil {
		return nil, errNoStore(err)
	}
	for _, c := range configs {
		if c.Caller == x.scope.Caller {
			x.own = append(x.own, c)
		} else {
			others = append(others, c)
		}
	}
	return others, nil
}

// names reports whether a get or delete call means c. Most peers name a
// configuration that came without an ID after its task.
func (x *Exchange) names(c *config) bool { return cmp.Or(c.ID, x.task) == cmp.Or(x.id, x.task) }

func (x *Exchange) checkDelete(ctx context.Context) error {
	others, err := x.readRoster(ctx)
	if slices.ContainsFunc(others, x.names) {
		return errNoConfig()
	}
	return err
}

// checkRoom keeps a caller from displacing another's configuration of a shared
// task, and finds the one, if any, that the call merely repeats.
func (x *Exchange) checkRoom(ctx context.Context) error {
	others, err := x.readRoster(ctx)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(others, x.names) {
		if x.id != "" {
			return refusal.InvalidParams.New("the push configuration's id is in use on this task; choose another")
		}
		x.id = hash(x.scope.Caller)
		x.given.ID = x.id
	}
	for _, c := range x.own {
		if c.ID == x.id && c.Version == x.given.Version && c.Target.equal(x.given.Target) {
			x.given, x.reused = c, true
			return nil
		}
	}
	if len(x.own)-len(x.replaced()) >= defaults.PushConfigs {
		return refusal.InvalidParams.New("a caller can have %d push configurations on a task; delete one first", defaults.PushConfigs)
	}
	return nil
}

// replaced returns the configurations that the given one takes the place of.
// Only those enrolled before the peer was called count, so of two racing sets
// neither ends the one that the peer keeps.
func (x *Exchange) replaced() []*config {
	return x.ownWhere(func(c *config) bool {
		switch {
		case c == x.given:
			return false
		case c.ID != "":
			return c.ID == x.given.ID
		case x.given.ID == "":
			return c.Target.URL == x.given.Target.URL
		}
		return x.id == "" && x.given.ID == x.task // the peer names defaults after the task
	})
}

func (x *Exchange) ownWhere(match func(*config) bool) []*config {
	return slices.DeleteFunc(slices.Clone(x.own), func(c *config) bool { return !match(c) })
}

// swapInCallback puts the gateway's callback in place of the caller's webhook.
func (x *Exchange) swapInCallback(ctx context.Context) error {
	to, err := x.service.forPeer(ctx, x.scope.Settings, x.given)
	if err != nil {
		return err
	}
	if r := x.Request; r.Op == a2a.SetPush {
		x.Request = a2a.NewRequest(r.Op, r.Version, r.ID, to.writeFor(r.Version, x.id, x.task))
	} else {
		x.Request = withInline(r, to.write(r.Version, x.id))
	}
	if x.reused || x.scope.Settings.Delivery == Direct {
		return nil
	}
	saved, err := x.service.save(ctx, x.given)
	if err == nil {
		x.Ops = []store.Op{saved}
	}
	return err
}

func errNoConfig() error {
	return refusal.PushConfigNotFound.New("this caller has no such push configuration on the task")
}

func errNoStore(cause error) error {
	return refusal.StoreUnavailable.New("the task's push configurations cannot be read").Because(cause)
}
