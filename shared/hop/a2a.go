package hop

import (
	"context"
	"net/http"
	"slices"

	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/control/approval"
	"github.com/hopgate/hopgate/shared/control/push"
	"github.com/hopgate/hopgate/shared/control/screen"
	"github.com/hopgate/hopgate/shared/port/store"
	"github.com/hopgate/hopgate/shared/protocol/a2a"
	"github.com/hopgate/hopgate/shared/protocol/a2a/translate"
	"github.com/hopgate/hopgate/shared/protocol/call"
	"github.com/hopgate/hopgate/shared/protocol/jsonrpc"
)

// a2aProtocol is the [protocol] of calls to agents.
type a2aProtocol struct{ *Pipeline }

// a2a returns the request of a call that is known to be A2A.
func (r *Request) a2a() a2a.Request {
	request, _ := r.Body.(a2a.Request)
	return request
}

func (p a2aProtocol) resolve(ctx context.Context, c *resolved) (err error) {
	c.runtimeSession, err = p.runtimeSession(ctx, c)
	return err
}

func (p a2aProtocol) screenRequest(ctx context.Context, c *resolved) (call.Request, screen.Result, error) {
	request := c.a2a()
	result, err := p.Screen.Request(ctx, c.screenRules(), c.screenScope(screen.Tokens{}), request.Body)
	if err != nil {
		return c.Body, result, err
	}
	for _, uris := range extensions(c.Header, request.Version) {
		if err := c.screenRules().CheckIdentifiers(uris...); err != nil {
			return c.Body, result, err
		}
	}
	if result.Body == request.Body {
		return c.Body, result, nil
	}
	return request.WithBody(result.Body), result, nil
}

func (p a2aProtocol) screenReply(ctx context.Context, c *resolved, scope screen.Scope, reply rawjson.Value) (screen.Result, error) {
	return p.Screen.Reply(ctx, c.screenRules(), scope, reply)
}

func (a2aProtocol) preview(c *resolved) rawjson.Value { return approval.Content(c.a2a().Params) }

func (a2aProtocol) detach(c *resolved, header http.Header) rawjson.Value {
	translate.Extensions(header, c.Header, c.a2a().Version)
	return c.a2a().Detached().Body
}

func (p a2aProtocol) heldTask(ctx context.Context, c *resolved, r *approval.Record) (jsonrpc.Reply, error) {
	task, err := p.describe(ctx, r)
	if err != nil {
		return jsonrpc.Reply{}, err
	}
	request := c.a2a()
	return translate.Reply(request.Op, jsonrpc.NewResult(request.ID, task), a2a.V03, request.Version)
}

// describe returns, in 0.3, the task of an approval whose message has none at the peer.
func (p a2aProtocol) describe(ctx context.Context, r *approval.Record) (task rawjson.Value, err error) {
	reply, err := p.storedReply(ctx, r)
	if err == nil && !reply.Body.IsZero() {
		reply, err = translate.Reply(a2a.Send, reply, r.Outcome.Version, a2a.V03)
	}
	if err != nil {
		return task, err
	}
	contextID, err := p.decryptID(ctx, r.Workspace, r.Task.ContextID)
	if err != nil {
		return task, err
	}
	state, text := standing(r, reply)
	parts, artifacts := a2a.TextParts(text), rawjson.Value{}
	if answer := reply.Result.Get("parts"); answer.IsArray() { // the peer answered with a message, not a task
		artifact := new(rawjson.Object).Add("artifactId", rawjson.String("answer")).Add("parts", answer).Value()
		state, parts, artifacts = call.Completed, answer, rawjson.Array(artifact)
	}
	return a2a.NewTask(r.Task.ID, contextID, string(state), r.ID+"-"+string(state), parts).With(artifacts, "artifacts"), nil
}

func (a2aProtocol) send(ctx context.Context, x *exchange) (reply jsonrpc.Reply, err error) {
	l, err := x.agentLink(ctx)
	if err != nil {
		return jsonrpc.Reply{}, err
	}
	if x.call.Kind == call.List {
		reply, err = l.listTasks(ctx)
		return push.Conceal(reply), err
	}
	if reply, err = l.roundTrip(ctx, l.request.Complete(x.call.ID)); err != nil {
		return jsonrpc.Reply{}, err
	}
	if x.call.Kind == call.Cleanup {
		reply = l.lookIfUncancelable(ctx, reply)
	}
	reply, x.writes, err = l.receive(ctx, reply)
	return reply, err
}

func (a2aProtocol) currentTask(ctx context.Context, x *exchange, id string) (jsonrpc.Reply, error) {
	l, err := x.agentLink(ctx)
	if err != nil {
		return jsonrpc.Reply{}, err
	}
	if x.call.runtimeSession != "" { // an earlier try began the task, and chose where
		if l.target.RuntimeSession, err = x.readRuntimeSession(ctx, x.call, "", id); err != nil {
			return jsonrpc.Reply{}, err
		}
	}
	reply, err := l.getTask(ctx, id)
	x.usage.observe(a2a.NewsOf(reply.Result))
	if reply = l.present(reply); !reply.Result.IsZero() {
		reply = l.request.TaskResult(reply.Result)
	}
	return reply, err
}

// receive takes in the peer's answer, or one event of it, before the screen
// does. It returns it in the caller's names, with the writes that must land
// before the caller sees it.
func (l *agentLink) receive(ctx context.Context, reply jsonrpc.Reply) (_ jsonrpc.Reply, ops []store.Op, err error) {
	news := l.request.News(reply)
	if l.hear(news); l.route.push != nil {
		if reply, ops, err = l.route.push.Reply(ctx, reply); err != nil {
			return jsonrpc.Reply{}, nil, err
		}
	}
	listing, err := l.trackTask(ctx, news)
	if err != nil {
		return jsonrpc.Reply{}, nil, err
	}
	l.last, news.Task = l.present(reply), l.route.callersName(news.Task)
	claims, err := l.claimWork(ctx, news)
	return l.last, slices.Concat(ops, listing, l.noteQuestion(news), claims), err
}

// present hides the gateway's callbacks, and gives its own tasks their names back.
func (l *agentLink) present(reply jsonrpc.Reply) jsonrpc.Reply {
	reply = push.Conceal(reply)
	for id, peerTask := range l.route.aliases {
		if !reply.Result.IsZero() && peerTask != "" {
			reply = jsonrpc.NewResult(l.request.ID, a2a.RenameTask(reply.Result, peerTask, id))
		}
	}
	return reply
}
