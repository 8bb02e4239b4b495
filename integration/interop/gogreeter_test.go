//go:build interop

package interop

import (
	"context"
	"iter"
	"net/http"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2asrv"

	"github.com/hopgate/hopgate/forward"
)

// goGreeter answers with its caller's name and key. "ask" needs a second turn.
type goGreeter struct{ executor10 }

func (goGreeter) Execute(ctx context.Context, call *a2asrv.ExecutorContext) iter.Seq2[a2a.Event, error] {
	return func(yield func(a2a.Event, error) bool) {
		if call.StoredTask == nil && !yield(a2a.NewSubmittedTask(call, call.Message), nil) {
			return
		}
		if call.Message.Parts[0].Text() == "ask" {
			yield(a2a.NewStatusUpdateEvent(call, a2a.TaskStateInputRequired, nil), nil)
			return
		}
		caller, _ := forward.CallerOf(ctx)
		reply := a2a.NewMessage(a2a.MessageRoleAgent, a2a.NewTextPart(caller.Name+" "+caller.Key))
		yield(a2a.NewStatusUpdateEvent(call, a2a.TaskStateCompleted, reply), nil)
	}
}

func newGoGreeter(url, gateway, workspace string) (http.Handler, error) {
	const agent = "middle"
	mux := http.NewServeMux()
	mux.Handle("POST /", a2asrv.NewJSONRPCHandler(a2asrv.NewHandler(goGreeter{})))
	mux.Handle("GET /", goAgent10(url, a2a.TransportProtocolJSONRPC)) // for its card

	verifier, err := forward.NewVerifier(gateway, workspace, agent)
	if err != nil {
		return nil, err
	}
	return verifier.Handler(mux), nil
}
