package hop

import (
	"context"
	"net/http"
	"strings"

	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/control/approval"
	"github.com/hopgate/hopgate/shared/control/delegation"
	"github.com/hopgate/hopgate/shared/control/screen"
	"github.com/hopgate/hopgate/shared/protocol/call"
	"github.com/hopgate/hopgate/shared/protocol/jsonrpc"
	"github.com/hopgate/hopgate/shared/protocol/mcp"
)

// mcpProtocol is the [protocol] of calls to tool servers.
type mcpProtocol struct{ *Pipeline }

// mcp returns the request of a call that is known to be MCP.
func (r *Request) mcp() mcp.Request {
	request, _ := r.Body.(mcp.Request)
	return request
}

// lifted returns an MCP request with the chain and the trace of its _meta in its header.
func (r Request) lifted() Request {
	request, ok := r.Body.(mcp.Request)
	if !ok || r.Malformed != nil || !request.Meta.IsSet() {
		return r
	}
	if parent := request.Meta.Get("traceparent").Text(); parent != "" && r.Header[traceparentHeader] == nil {
		r.Header = r.Header.Clone()
		r.Header.Set(traceparentHeader, parent)
	}
	r.Body, r.Header = delegation.LiftChain(request, r.Header)
	return r
}

func (p mcpProtocol) resolve(ctx context.Context, c *resolved) (err error) {
	if c.Kind == call.Cleanup {
		return p.wordCleanup(ctx, c)
	}
	request := c.mcp()
	if c.Round = request.Round(); c.Kind.In(call.Support | call.Listen) {
		c.Skill.Use = string(request.SkillUse())
	}
	c.returned, err = p.decryptState(ctx, c, request)
	return err
}

// wordCleanup makes the gateway's cancellation one that the task's server will take:
// in the revision and the session in which the task began.
func (p mcpProtocol) wordCleanup(ctx context.Context, c *resolved) error {
	lookup := c.owner().Lookup("", c.taskID)
	if err := p.write(ctx, lookup.Ops()); err != nil {
		return err
	}
	revision := mcp.Stateless
	for _, origin := range lookup.Origins() { // whoever owns it
		connection, err := p.decryptID(ctx, c.Caller.Workspace, origin.Connection)
		if err != nil {
			return err
		}
		revision, c.returned.session, _ = strings.Cut(connection, "\n")
	}
	request := mcp.NewRequest(mcp.CancelTask, revision, rawjson.String(c.ID), rawjson.EmptyObject.With(rawjson.String(c.taskID), "taskId"))
	c.Body, c.Content, c.arrival.Header, c.Protocol = request, request, request.Header(), request.Heading().Protocol
	return nil
}

func (p mcpProtocol) screenRequest(ctx context.Context, c *resolved) (call.Request, screen.Result, error) {
	request := c.mcp()
	if request.Body.IsZero() {
		return c.Body, screen.Result{}, nil
	}
	result, err := p.Screen.ToolRequest(ctx, c.screenRules(), c.screenScope(screen.Tokens{}), request.Body)
	if err != nil || result.Body == request.Body {
		return c.Body, result, err
	}
	return request.WithBody(result.Body), result, nil
}

func (p mcpProtocol) screenReply(ctx context.Context, c *resolved, scope screen.Scope, reply rawjson.Value) (screen.Result, error) {
	if reply.IsZero() {
		return screen.Result{}, nil
	}
	rules := c.screenRules()
	if c.mcp().Method.Describes() {
		rules = rules.Redacting()
	}
	return p.Screen.ToolReply(ctx, rules, scope, reply)
}

func (mcpProtocol) preview(c *resolved) rawjson.Value { return c.mcp().Shown() }

func (mcpProtocol) detach(c *resolved, header http.Header) rawjson.Value {
	request := c.mcp()
	request.Mirror(header, c.arrival.Header, request)
	return request.Detached().Body
}

func (p mcpProtocol) heldTask(ctx context.Context, c *resolved, r *approval.Record) (jsonrpc.Reply, error) {
	reply, err := p.storedReply(ctx, r)
	task := mcp.Task{ID: r.Task.ID, Created: r.Created, Reply: reply}
	if task.State, task.Text = standing(r, reply); r.Outcome.Refusal.Err() != nil {
		task.Refusal = refusal.From(r.Outcome.Refusal.Err())
	}
	return c.mcp().Answer(task), err
}

func (mcpProtocol) send(ctx context.Context, x *exchange) (jsonrpc.Reply, error) {
	l, err := x.toolLink(ctx)
	if err != nil {
		return jsonrpc.Reply{}, err
	}
	if err := l.noteCancellation(ctx); err != nil {
		return jsonrpc.Reply{}, err
	}
	reply, err := l.roundTrip(ctx, l.request)
	if err != nil {
		return jsonrpc.Reply{}, err
	}
	news := l.request.News(reply)
	if x.call.Kind == call.Cleanup && !news.Heard && !news.Failed { // the tasks extension only acknowledges a cancellation
		_, _ = l.getTask(ctx, l.request.Name) // without its news, the task counts as still running
	}
	return l.receive(ctx, reply, news)
}

func (mcpProtocol) currentTask(ctx context.Context, x *exchange, id string) (jsonrpc.Reply, error) {
	l, err := x.toolLink(ctx)
	if err != nil {
		return jsonrpc.Reply{}, err
	}
	reply, err := l.getTask(ctx, id)
	if reply = l.present(reply); !reply.Result.IsZero() {
		reply = l.request.TaskResult(reply.Result)
	}
	return reply, err
}

// receive takes in the server's answer before the screen does, and returns as much of
// it as this caller may have.
func (l *toolLink) receive(ctx context.Context, reply jsonrpc.Reply, news call.News) (_ jsonrpc.Reply, err error) {
	if l.hear(news); news.Task != "" && l.call.Kind.AsksForWork() {
		if l.connection, err = l.encryptID(ctx, l.call.Caller.Workspace, l.request.Revision+"\n"+l.call.returned.session); err != nil {
			return jsonrpc.Reply{}, err
		}
	}
	if l.writes, err = l.claimWork(ctx, news); err != nil {
		return jsonrpc.Reply{}, err
	}
	listing, err := l.trackTask(ctx, news)
	if err != nil {
		return jsonrpc.Reply{}, err
	}
	l.writes = append(l.writes, listing...)
	result, err := l.filter(ctx, reply.Result)
	if err == nil {
		result, err = l.encryptState(ctx, l.request.OfferTasks(l.request.Private(result)))
	}
	if err != nil {
		return jsonrpc.Reply{}, err
	} else if result != reply.Result {
		reply = jsonrpc.NewResult(l.request.ID, result)
	}
	l.last = l.present(reply)
	return l.last, nil
}

// present gives the gateway's own tasks their names back.
func (l *toolLink) present(reply jsonrpc.Reply) jsonrpc.Reply {
	for id, peerTask := range l.route.aliases {
		for _, member := range [...]string{"result", "params"} {
			if body := reply.Body.Get(member); body.IsObject() && peerTask != "" {
				reply = jsonrpc.ReplyOf(reply.Body.With(mcp.RenameTask(body, peerTask, id), member))
			}
		}
	}
	return reply
}
