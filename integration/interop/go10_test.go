//go:build interop

package interop

import (
	"context"
	"errors"
	"iter"
	"net/http"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2aclient"
	"github.com/a2aproject/a2a-go/v2/a2aclient/agentcard"
	"github.com/a2aproject/a2a-go/v2/a2acrypto"
	"github.com/a2aproject/a2a-go/v2/a2asrv"
	"github.com/a2aproject/a2a-go/v2/a2asrv/taskstore"
	"golang.org/x/oauth2"
)

func connect10(ctx context.Context, gatewayURL, agentURL, key string, binding a2a.TransportProtocol) (*a2aclient.Client, error) {
	web := oauth2.NewClient(ctx, oauth2.StaticTokenSource(&oauth2.Token{AccessToken: key}))
	resolver := agentcard.NewResolver(web)
	resolver.Verifier = a2acrypto.NewVerifier(a2acrypto.VerifierConfig{
		KeyResolver: a2acrypto.NewJWKSKeyResolver(nil, []string{gatewayURL + "/.well-known/jwks.json"}),
	})
	card, err := resolver.Resolve(ctx, agentURL)
	if err != nil {
		return nil, err
	}
	return a2aclient.NewFromCard(ctx, card, a2aclient.WithJSONRPCTransport(web), a2aclient.WithRESTTransport(web),
		a2aclient.WithConfig(a2aclient.Config{PreferredTransports: []a2a.TransportProtocol{binding}}))
}

func callGo10(ctx context.Context, c call) answers {
	client, err := connect10(ctx, gateway.URL, c.URL, c.Key, a2a.TransportProtocol(c.Binding))
	if err != nil {
		return only(nil, err)
	}
	switch c.Op {
	case "discover":
		return only(client.Card(), nil)
	case "send":
		return unary(ctx, c, client.SendMessage)
	case "stream":
		return streaming(ctx, c, client.SendStreamingMessage)
	case "get":
		return unary(ctx, c, client.GetTask)
	case "list":
		return unary(ctx, c, client.ListTasks)
	case "cancel":
		return unary(ctx, c, client.CancelTask)
	case "resubscribe":
		return streaming(ctx, c, client.SubscribeToTask)
	}
	return only(nil, errors.ErrUnsupported)
}

// goAgent10 serves a 1.0 agent that has one binding.
func goAgent10(url string, binding a2a.TransportProtocol) http.Handler {
	handler := a2asrv.NewHandler(executor10{}, a2asrv.WithTaskStore(taskstore.NewInMemory(&taskstore.InMemoryStoreConfig{
		Authenticator: func(context.Context) (string, error) { return "gateway", nil }, // listing wants a user
	})))
	mux := http.NewServeMux()
	mux.Handle(a2asrv.WellKnownAgentCardPath, a2asrv.NewStaticAgentCardHandler(&a2a.AgentCard{
		Name: "Echo", SupportedInterfaces: []*a2a.AgentInterface{a2a.NewAgentInterface(url, binding)},
		Capabilities: a2a.AgentCapabilities{Streaming: true}, Skills: []a2a.AgentSkill{{ID: "echo"}},
	}))
	if binding == a2a.TransportProtocolJSONRPC {
		mux.Handle("/", a2asrv.NewJSONRPCHandler(handler))
	} else {
		mux.Handle("/", a2asrv.NewRESTHandler(handler))
	}
	return mux
}

type executor10 struct{}

func (executor10) Execute(ctx context.Context, call *a2asrv.ExecutorContext) iter.Seq2[a2a.Event, error] {
	return func(yield func(a2a.Event, error) bool) {
		command := call.Message.Parts[0].Text()
		for _, event := range play10(call, command) {
			if !yield(event, nil) {
				return
			}
		}
		if command == "wait" {
			<-ctx.Done()
		}
	}
}

func (executor10) Cancel(_ context.Context, call *a2asrv.ExecutorContext) iter.Seq2[a2a.Event, error] {
	return func(yield func(a2a.Event, error) bool) {
		yield(a2a.NewStatusUpdateEvent(call, a2a.TaskStateCanceled, nil), nil)
	}
}

func play10(call *a2asrv.ExecutorContext, command string) (events []a2a.Event) {
	if call.StoredTask == nil {
		events = append(events, a2a.NewSubmittedTask(call, call.Message))
	}
	events = append(events, a2a.NewStatusUpdateEvent(call, a2a.TaskStateWorking, nil))
	switch command {
	case "reply":
		return []a2a.Event{a2a.NewMessage(a2a.MessageRoleAgent, call.Message.Parts...)}
	case "ask":
		return append(events,
			a2a.NewStatusUpdateEvent(call, a2a.TaskStateInputRequired, a2a.NewMessage(a2a.MessageRoleAgent, a2a.NewTextPart(question))))
	case "wait":
		return events
	}
	echo := a2a.NewArtifactEvent(call, call.Message.Parts...)
	events = append(events, echo)
	for _, text := range signature {
		events = append(events, a2a.NewArtifactUpdateEvent(call, echo.Artifact.ID, a2a.NewTextPart(text)))
	}
	return append(events, a2a.NewStatusUpdateEvent(call, a2a.TaskStateCompleted, nil))
}
