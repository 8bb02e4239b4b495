package hop

import (
	"context"
	"slices"
	"time"

	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/control/pin"
	"github.com/hopgate/hopgate/shared/control/screen"
	"github.com/hopgate/hopgate/shared/protocol/jsonrpc"
	"github.com/hopgate/hopgate/shared/protocol/mcp"
	"github.com/hopgate/hopgate/shared/workspace/registry"
)

// filter returns a result without the entries that the caller could not use.
func (l *toolLink) filter(ctx context.Context, result rawjson.Value) (_ rawjson.Value, err error) {
	list, isList := l.request.Method.List()
	switch {
	case result.IsZero():
		return result, nil
	case l.request.Method == mcp.ListTasks:
		own, err := l.ownTasks(ctx, result.Get("tasks"), mcp.TaskNews, mcp.RenameTask)
		return result.With(rawjson.Array(own...), "tasks"), err
	case !isList:
		return result, nil
	}

	var entries []pin.Definition
	for entry := range result.Get(list.Member).Elements() {
		if name := list.Name(entry); name != "" {
			entries = append(entries, pin.Definition{Name: name, JSON: entry})
		}
	}
	if l.request.Method == mcp.ListTools {
		if entries, err = l.review(ctx, entries, result.Get("nextCursor").Text() == ""); err != nil {
			return result, err
		}
	}
	var shown rawjson.List
	c := l.call
	denied := func(skill string) bool { return !c.caller.Policy.PermitsUse(&c.Facts, string(list.Use), skill) }
	for _, entry := range entries {
		if c.caller.Key.Allows(registry.ScopeSend) && !slices.ContainsFunc(list.Skills(entry.Name), denied) {
			shown.Add(entry.JSON)
		}
	}
	return result.With(shown.Close(), list.Member), nil
}

// Tools returns the record of a server's tools.
func (p *Pipeline) Tools(workspace string, server *registry.Agent) pin.Server {
	return pin.Server{Store: p.Store, Workspace: workspace, ID: server.ID, Pinned: server.PinTools}
}

// review records the tools' definitions, and returns those that are not withheld.
func (l *toolLink) review(ctx context.Context, tools []pin.Definition, last bool) ([]pin.Definition, error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
	defer cancel()
	c := l.call
	shown, err := l.Tools(c.Caller.Workspace, &c.agent).Review(ctx, pin.Listing{
		Tools: tools, Last: last, Hop: c.names(),
		Record: func(d pin.Definition) (pin.Definition, error) {
			listed := jsonrpc.NewResult(rawjson.Null, rawjson.EmptyObject.With(d.JSON, "tools"))
			masked, _ := l.Screen.ToolReply(ctx, c.screenRules().Mask(), screen.Scope{}, listed.Body) // one that cannot be masked is not kept
			name, err := l.recordable(ctx, c, d.Name)
			return pin.Definition{Name: name, JSON: masked.Body.Get("result", "tools")}, err
		},
	})
	if err != nil {
		return nil, storeFailure(err)
	}
	return shown, nil
}

// callsPinnedTool reports whether the call needs its tool to have been accepted.
func (c *resolved) callsPinnedTool() bool { return c.agent.PinTools && c.mcp().Method == mcp.CallTool }
