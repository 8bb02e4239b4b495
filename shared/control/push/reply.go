package push

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/port/store"
	"github.com/hopgate/hopgate/shared/protocol/a2a"
	"github.com/hopgate/hopgate/shared/protocol/call"
	"github.com/hopgate/hopgate/shared/protocol/jsonrpc"
)

// Reply returns the peer's answer, or one event of its stream, as the caller
// may see it. The writes must land before the caller does.
func (x *Exchange) Reply(ctx context.Context, reply jsonrpc.Reply) (_ jsonrpc.Reply, ops []store.Op, err error) {
	var result rawjson.Value
	switch op := x.Request.Op; {
	case op == a2a.DeletePush: // whatever the peer says, the caller wants no more
		ops = end(x.ownWhere(x.names)...)
	case op == a2a.SetPush && !reply.Error.IsZero() && len(x.Ops) > 0:
		ops = end(x.given)
	case !reply.Error.IsZero(): // a message can fail and still have begun a task
	case op == a2a.SetPush:
		x.given.ID = cmp.Or(assignedID(reply.Result), x.given.ID)
		result = x.given.show(x.Request.Version)
		ops, err = x.confirm(ctx)
	case op == a2a.GetPush:
		result, ops, err = x.restoreOne(ctx, reply.Result)
	case op == a2a.ListPush:
		result, ops, err = x.restoreList(ctx, reply.Result)
	case x.given != nil && !x.settled:
		if x.given.Task = cmp.Or(x.task, a2a.EventOf(reply.Result).TaskID()); x.given.Task != "" {
			ops, err = x.confirm(ctx)
		}
	}
	if err != nil {
		return jsonrpc.Reply{}, nil, err
	}
	if result.IsZero() {
		return Conceal(reply), ops, nil
	}
	// Not concealed: the caller's own webhook can be another gateway's callback.
	return jsonrpc.NewResult(x.Request.ID, result), ops, nil
}

// assignedID returns the ID that the peer gives an entry, if it is fit to show.
func assignedID(entry rawjson.Value) string {
	if id := detail(entry).Get("id").Text(); call.IsIdentifier(id) && !strings.Contains(id, secretPrefix) {
		return id
	}
	return ""
}

// confirm returns the writes for a configuration that the peer has taken.
func (x *Exchange) confirm(ctx context.Context) ([]store.Op, error) {
	if x.settled = true; x.scope.Settings.Delivery == Direct {
		return end(x.replaced()...), nil
	}
	return x.keep(ctx)
}

func (x *Exchange) keep(ctx context.Context) ([]store.Op, error) {
	saved, listed, err := x.service.enrol(ctx, x.given)
	if err != nil {
		return nil, err
	}
	return append(end(x.replaced()...), saved, listed), nil
}

func (x *Exchange) restoreOne(ctx context.Context, result rawjson.Value) (rawjson.Value, []store.Op, error) {
	shown, ops, err := x.restore(ctx, []rawjson.Value{result})
	if len(shown) == 0 {
		return rawjson.Value{}, nil, cmp.Or(err, errNoConfig())
	}
	return shown[0], ops, nil
}

func (x *Exchange) restoreList(ctx context.Context, result rawjson.Value) (rawjson.Value, []store.Op, error) {
	shown, ops, err := x.restore(ctx, slices.Collect(cmp.Or(result.Get("configs"), result).Elements()))
	return writeList(x.Request.Version, shown, result.Get("nextPageToken")), ops, err
}

// restore turns the peer's entries into the caller's own, and leaves out the
// rest. Its writes keep what the entries tell: the IDs that the peer assigned,
// and configurations whose set call never got its answer.
func (x *Exchange) restore(ctx context.Context, entries []rawjson.Value) (shown []rawjson.Value, ops []store.Op, err error) {
	callbacks, configs, err := x.identify(ctx, entries)
	if err != nil {
		return nil, nil, errNoStore(err)
	}
	for i, entry := range entries {
		if callbacks[i] == "" && x.scope.Settings.Delivery == Direct {
			shown = append(shown, entry.With(rawjson.String(x.shownTask()), "taskId"))
		}
		c := configs[callbacks[i]]
		if c == nil {
			continue
		}
		delete(configs, c.Callback) // some peers keep a copy for each message that repeated it
		if id := cmp.Or(assignedID(entry), c.ID); id != c.ID || !c.Enrolled {
			c.ID, c.Task = id, x.task
			saved, listed, err := x.service.enrol(ctx, c)
			if err != nil {
				return nil, nil, err
			}
			ops = append(ops, saved, listed)
		}
		shown = append(shown, c.show(x.Request.Version))
	}
	return shown, ops, nil
}

// identify returns each entry's callback, or "", and the caller's
// configurations of the task among them.
func (x *Exchange) identify(ctx context.Context, entries []rawjson.Value) (callbacks []string, own map[string]*config, err error) {
	for _, entry := range entries {
		url := detail(entry).Get("url").Text()
		opened, err := x.service.openAddress(ctx, url[strings.LastIndexByte(url, '/')+1:])
		if err != nil && !errors.Is(err, refusal.PushCallbackUnknown) {
			return nil, nil, err
		}
		callbacks = append(callbacks, opened.callback)
	}
	configs, err := x.service.load(ctx, slices.DeleteFunc(slices.Clone(callbacks), func(id string) bool { return id == "" })...)
	own = map[string]*config{}
	for _, c := range configs {
		if c.Workspace == x.scope.Workspace && c.Agent == x.scope.Agent && c.Caller == x.scope.Caller && cmp.Or(c.Task, x.task) == x.task {
			own[c.Callback] = c
		}
	}
	return callbacks, own, err
}
