package forward_test

import (
	"context"
	"iter"
	"net/http"
	"net/http/httptest"
	"testing"

	a2a03 "github.com/a2aproject/a2a-go/a2a"
	client03 "github.com/a2aproject/a2a-go/a2aclient"
	server03 "github.com/a2aproject/a2a-go/a2asrv"
	"github.com/a2aproject/a2a-go/a2asrv/eventqueue"
	a2a10 "github.com/a2aproject/a2a-go/v2/a2a"
	client10 "github.com/a2aproject/a2a-go/v2/a2aclient"
	server10 "github.com/a2aproject/a2a-go/v2/a2asrv"

	"github.com/hopgate/hopgate/forward"
)

// Each agent answers with the chain that its executor can see.
type (
	agent03 struct{ server03.AgentExecutor }
	agent10 struct{ server10.AgentExecutor }
)

func (agent03) Execute(ctx context.Context, _ *server03.RequestContext, queue eventqueue.Queue) error {
	return queue.Write(ctx, a2a03.NewMessage(a2a03.MessageRoleAgent, a2a03.TextPart{Text: forward.Chain(ctx)}))
}

func (agent10) Execute(ctx context.Context, _ *server10.ExecutorContext) iter.Seq2[a2a10.Event, error] {
	return func(yield func(a2a10.Event, error) bool) {
		yield(a2a10.NewMessage(a2a10.MessageRoleAgent, a2a10.NewTextPart(forward.Chain(ctx))), nil)
	}
}

func serve(t *testing.T, agent http.Handler) (string, *http.Client) {
	t.Helper()
	server := httptest.NewServer(forward.Handler(agent))
	t.Cleanup(server.Close)
	transport, err := forward.Transport(server.URL, server.Client().Transport)
	if err != nil {
		t.Fatal(err)
	}
	return server.URL, &http.Client{Transport: transport}
}

func TestTheChainPassesThroughBothOfficialSDKs(t *testing.T) {
	ctx := forward.WithChain(t.Context(), "chain")

	old, err := client03.NewJSONRPCTransport(serve(t, server03.NewJSONRPCHandler(server03.NewHandler(agent03{})))).
		SendMessage(ctx, &a2a03.MessageSendParams{Message: a2a03.NewMessage(a2a03.MessageRoleUser, a2a03.TextPart{Text: "go"})})
	if err != nil || old.(*a2a03.Message).Parts[0].(a2a03.TextPart).Text != "chain" {
		t.Errorf("0.3 answered %+v, %v", old, err)
	}

	current, err := client10.NewJSONRPCTransport(serve(t, server10.NewJSONRPCHandler(server10.NewHandler(agent10{})))).
		SendMessage(ctx, client10.ServiceParams{"A2A-Version": {"1.0"}}, &a2a10.SendMessageRequest{
			Message: a2a10.NewMessage(a2a10.MessageRoleUser, a2a10.NewTextPart("go")),
		})
	if err != nil || current.(*a2a10.Message).Parts[0].Text() != "chain" {
		t.Errorf("1.0 answered %+v, %v", current, err)
	}
}
