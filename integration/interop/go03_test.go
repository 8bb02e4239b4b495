//go:build interop

package interop

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/a2aproject/a2a-go/a2a"
	"github.com/a2aproject/a2a-go/a2aclient"
	"github.com/a2aproject/a2a-go/a2aclient/agentcard"
	"github.com/a2aproject/a2a-go/a2asrv"
	"github.com/a2aproject/a2a-go/a2asrv/eventqueue"
	"golang.org/x/oauth2"
)

func connect03(ctx context.Context, agentURL, key string) (*a2aclient.Client, error) {
	web := oauth2.NewClient(ctx, oauth2.StaticTokenSource(&oauth2.Token{AccessToken: key}))
	card, err := agentcard.NewResolver(web).Resolve(ctx, agentURL)
	if err != nil {
		return nil, err
	}
	return a2aclient.NewFromCard(ctx, card, a2aclient.WithJSONRPCTransport(web))
}

func callGo03(ctx context.Context, c call) answers {
	client, err := connect03(ctx, c.URL, c.Key)
	if err != nil {
		return only(nil, err)
	}
	switch c.Op {
	case "discover":
		return only(client.GetAgentCard(ctx))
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
		return streaming(ctx, c, client.ResubscribeToTask)
	}
	return only(nil, errors.ErrUnsupported)
}

func goAgent03(url string) http.Handler {
	mux := http.NewServeMux()
	mux.Handle(a2asrv.WellKnownAgentCardPath, a2asrv.NewStaticAgentCardHandler(&a2a.AgentCard{
		Name: "Echo", URL: url, ProtocolVersion: "0.3.0", PreferredTransport: a2a.TransportProtocolJSONRPC,
		Capabilities: a2a.AgentCapabilities{Streaming: true}, Skills: []a2a.AgentSkill{{ID: "echo"}},
	}))
	mux.Handle("/", a2asrv.NewJSONRPCHandler(a2asrv.NewHandler(executor03{}, a2asrv.WithTaskStore(&store03{}))))
	return mux
}

type executor03 struct{}

func (executor03) Execute(ctx context.Context, call *a2asrv.RequestContext, queue eventqueue.Queue) error {
	command, _ := call.Message.Parts[0].(a2a.TextPart)
	for _, event := range play03(call, command.Text) {
		if err := queue.Write(ctx, event); err != nil {
			return err
		}
	}
	// This server tells a new 0.3 subscriber nothing until there is an event.
	for pace := time.Tick(20 * time.Millisecond); command.Text == "wait"; <-pace {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := queue.Write(ctx, a2a.NewStatusUpdateEvent(call, a2a.TaskStateWorking, nil)); err != nil {
			return err
		}
	}
	return nil
}

func (executor03) Cancel(ctx context.Context, call *a2asrv.RequestContext, queue eventqueue.Queue) error {
	return queue.Write(ctx, final03(call, a2a.TaskStateCanceled, nil))
}

func play03(call *a2asrv.RequestContext, command string) (events []a2a.Event) {
	if call.StoredTask == nil {
		events = append(events, a2a.NewSubmittedTask(call, call.Message))
	}
	events = append(events, a2a.NewStatusUpdateEvent(call, a2a.TaskStateWorking, nil))
	switch command {
	case "reply":
		return []a2a.Event{a2a.NewMessage(a2a.MessageRoleAgent, call.Message.Parts...)}
	case "ask":
		return append(events, final03(call, a2a.TaskStateInputRequired, a2a.NewMessage(a2a.MessageRoleAgent, a2a.TextPart{Text: question})))
	case "wait":
		return events
	}
	echo := a2a.NewArtifactEvent(call, call.Message.Parts...)
	events = append(events, echo)
	for _, text := range signature {
		events = append(events, a2a.NewArtifactUpdateEvent(call, echo.Artifact.ID, a2a.TextPart{Text: text}))
	}
	return append(events, final03(call, a2a.TaskStateCompleted, nil))
}

func final03(call *a2asrv.RequestContext, state a2a.TaskState, message *a2a.Message) a2a.Event {
	event := a2a.NewStatusUpdateEvent(call, state, message)
	event.Final = true
	return event
}
