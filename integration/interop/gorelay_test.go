//go:build interop

package interop

import (
	"context"
	"iter"
	"net/http"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2aclient"
	"github.com/a2aproject/a2a-go/v2/a2asrv"

	"github.com/hopgate/hopgate/forward"
)

// goRelay passes each message on to the researcher. "ask" needs a second turn.
type goRelay struct {
	executor10
	researcher *a2aclient.Client
}

func (r goRelay) Execute(ctx context.Context, call *a2asrv.ExecutorContext) iter.Seq2[a2a.Event, error] {
	return func(yield func(a2a.Event, error) bool) {
		if call.StoredTask == nil && !yield(a2a.NewSubmittedTask(call, call.Message), nil) {
			return
		}
		if call.Message.Parts[0].Text() == "ask" {
			yield(a2a.NewStatusUpdateEvent(call, a2a.TaskStateInputRequired, nil), nil)
			return
		}
		result, err := r.researcher.SendMessage(ctx, &a2a.SendMessageRequest{Message: a2a.NewMessage(a2a.MessageRoleUser, call.Message.Parts...)})
		if err != nil {
			yield(a2a.NewStatusUpdateEvent(call, a2a.TaskStateFailed, a2a.NewMessage(a2a.MessageRoleAgent, a2a.NewTextPart(err.Error()))), nil)
			return
		}
		reply := a2a.NewMessage(a2a.MessageRoleAgent, result.(*a2a.Task).Artifacts[0].Parts...)
		reply.Metadata = forward.Usage(forward.Tokens(1200), forward.MoneyUSD(0.04))
		yield(a2a.NewStatusUpdateEvent(call, a2a.TaskStateCompleted, reply), nil)
	}
}

func newGoRelay(ctx context.Context, url, gateway, key string) (http.Handler, error) {
	web, err := forward.Client(gateway, key)
	if err != nil {
		return nil, err
	}
	return newGoRelayWith(ctx, url, gateway, web)
}

func newGoRelayWith(ctx context.Context, url, gateway string, web *http.Client) (http.Handler, error) {
	endpoints := []*a2a.AgentInterface{a2a.NewAgentInterface(gateway+"/a2a/researcher", a2a.TransportProtocolJSONRPC)}
	researcher, err := a2aclient.NewFromEndpoints(ctx, endpoints, a2aclient.WithJSONRPCTransport(web))
	executor := goRelay{researcher: researcher}
	handler := forward.Handler(a2asrv.NewJSONRPCHandler(a2asrv.NewHandler(executor)))

	mux := http.NewServeMux()
	mux.Handle("POST /", handler)
	mux.Handle("GET /", goAgent10(url, a2a.TransportProtocolJSONRPC)) // for its card
	return mux, err
}
