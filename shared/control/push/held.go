package push

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/port/store"
	"github.com/hopgate/hopgate/shared/protocol/a2a"
	"github.com/hopgate/hopgate/shared/protocol/jsonrpc"
)

// Hold is for a message that will wait under a task of the gateway's own. It
// returns the writes that keep the message's configuration under the alias.
func (x *Exchange) Hold(ctx context.Context, alias string) ([]*store.Put, error) {
	if x.given == nil {
		return nil, nil
	}
	held := *x.given
	if x.reused { // the peer's task keeps the callback it has
		held.Callback = hash(held.Callback, alias)
	}
	held.Alias, held.ID = alias, cmp.Or(held.ID, alias)
	saved, listed, err := x.service.enrol(ctx, &held)
	if err != nil {
		return nil, err
	}
	return []*store.Put{saved, listed}, nil
}

// Answer stands in for the peer in one of the four push calls, for a task that
// so far has only the scope's alias. The writes must land before the caller
// gets the reply; the exchange's own Ops need not.
func (x *Exchange) Answer(ctx context.Context) (_ jsonrpc.Reply, ops []store.Op, err error) {
	op, v := x.Request.Op, x.Request.Version
	if op == a2a.GetPush || op == a2a.ListPush {
		if _, err := x.readRoster(ctx); err != nil {
			return jsonrpc.Reply{}, nil, err
		}
	}
	result := rawjson.Null
	switch op {
	case a2a.SetPush:
		x.given.Task, result = "", x.given.show(v)
		ops, err = x.keep(ctx)
	case a2a.GetPush:
		i := slices.IndexFunc(x.own, x.names)
		if i < 0 {
			return jsonrpc.Reply{}, nil, errNoConfig()
		}
		result = x.own[i].show(v)
	case a2a.ListPush:
		var entries []rawjson.Value
		for _, c := range x.own {
			entries = append(entries, c.show(v))
		}
		result = writeList(v, entries, rawjson.Value{})
	default:
		if ops = end(x.ownWhere(x.names)...); v == a2a.V10 {
			result = rawjson.EmptyObject
		}
	}
	return jsonrpc.NewResult(x.Request.ID, result), ops, err
}

func (s *Service) loadHeld(ctx context.Context, scope Scope) ([]*config, error) {
	return s.loadRoster(ctx, rosterOf(scope.Workspace, scope.Agent, scope.Alias))
}

// Attach readies a held message for dispatch, in place of [Service.Begin]. The
// configuration that it came with gives way to one of the alias's, if any is
// left, so that the task's first events are not missed.
func (s *Service) Attach(ctx context.Context, scope Scope, message a2a.Request) (a2a.Request, error) {
	if message.HasPushConfig() {
		message = withInline(message, rawjson.Value{})
	}
	configs, err := s.loadHeld(ctx, scope)
	if err != nil || len(configs) == 0 {
		return message, err
	}
	to, err := s.forPeer(ctx, scope.Settings, configs[0])
	if err != nil {
		return message, err
	}
	return withInline(message, to.write(message.Version, configs[0].ID)), nil
}

// Handover ties the alias's configurations to the peer's task, and returns the
// set calls that give them to the peer. It and they can be repeated. Their
// replies are for the gateway alone.
func (s *Service) Handover(ctx context.Context, scope Scope, peerTask string) (calls []a2a.Request, err error) {
	configs, err := s.loadHeld(ctx, scope)
	if err != nil || len(configs) == 0 {
		return nil, err
	}
	var ops []store.Op
	for _, c := range configs {
		c.Task = peerTask
		saved, listed, err := s.enrol(ctx, c)
		if err != nil {
			return nil, err
		}
		to, err := s.forPeer(ctx, scope.Settings, c)
		if err != nil {
			return nil, err
		}
		ops = append(ops, saved, listed)
		calls = append(calls, a2a.NewRequest(a2a.SetPush, c.Version, rawjson.Int(1), to.writeFor(c.Version, c.ID, peerTask)))
	}
	return calls, s.Store.Do(ctx, ops...)
}

// Notify tells the alias's configurations of an event of the gateway's own: a
// task or an update in either version, not yet screened. One that the workspace
// refuses is audited and not sent. After an error, call it again with the same
// event; no configuration gets it twice.
func (s *Service) Notify(ctx context.Context, scope Scope, event rawjson.Value) error {
	configs, err := s.loadHeld(ctx, scope)
	for _, c := range configs {
		a := s.newArrival(c, fromGateway)
		standing, failure := s.Directory.Standing(ctx, c.Workspace, c.Agent)
		if failure == nil {
			failure = a.admit(ctx, standing, event)
		}
		if failure == nil {
			continue
		}
		if refused := a.refuse(ctx, failure); refused.Retryable || errors.Is(refused, refusal.InvalidParams) {
			err = errors.Join(err, refused)
		}
	}
	return err
}
