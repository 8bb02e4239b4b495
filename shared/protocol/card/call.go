package card

import (
	"cmp"
	"context"
	"net/http"
	"time"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/protocol/a2a"
	"github.com/hopgate/hopgate/shared/protocol/a2a/translate"
	"github.com/hopgate/hopgate/shared/protocol/jsonrpc"
	"github.com/hopgate/hopgate/shared/protocol/peer"
	"github.com/hopgate/hopgate/shared/protocol/transport"
)

// call makes an authenticated A2A call of the gateway's own, about the task if
// one is named. The search that it returns holds the answer.
func (r *Resolver) call(ctx context.Context, a *Agent, to Interface, op a2a.Operation, task, token string) Search {
	search := Search{To: to, resolver: r, agent: a, op: op, own: true}
	for {
		if status, reply, err := r.callAt(ctx, a, search.To, op, task, token); !search.Again(ctx, status, reply, err) {
			return search
		}
	}
}

func (r *Resolver) callAt(
	ctx context.Context, a *Agent, to Interface, op a2a.Operation, task, token string,
) (status int, reply jsonrpc.Reply, err error) {
	target := a.Target
	if target.Auth, err = r.Auth(ctx, *a); err != nil {
		return 0, reply, err
	}
	var params rawjson.Value // 0.3 takes none for its card
	if task != "" {
		params = params.With(rawjson.String(task), "id")
	} else if to.Version == a2a.V10 {
		params = rawjson.EmptyObject
	}
	call := transport.Call{
		Client: r.client, Target: withOwnSession(target, token),
		Request: translate.WithTenant(a2a.NewRequest(op, to.Version, rawjson.String("hopgate"), params), to.Tenant),
		HTTP: peer.Request{
			URL: to.URL, Header: http.Header{}, DelegatedToken: token, MaxBytes: cmp.Or(a.MaxBytes, defaults.MaxBodyBytes),
		},
	}
	translate.RequestHeaders(call.HTTP.Header, nil, to.Announced())
	answer, err := transport.For(to.Binding, to.Version).Open(ctx, &call)
	if err != nil {
		return 0, reply, err
	}
	defer call.Response.Body.Close()
	if status = call.Response.Status; rejects(status) {
		return status, reply, call.Response.Refusal(time.Now()).Because(errRejected)
	}
	if reply, err = answer.Reply(); err == nil {
		reply, err = call.Response.Conceal(reply)
	}
	return status, reply, err
}

// withOwnSession returns the target for a call with a user's token, if there is one. No such
// token goes to an AgentCore machine that others use.
func withOwnSession(target peer.Target, token string) peer.Target {
	if target.RuntimeSession != "" && token != "" {
		target.RuntimeSession = peer.NewRuntimeSession(target.RuntimeSession, token)
	}
	return target
}
