package demo

import (
	"cmp"
	"context"
	"net/http"

	"github.com/a2aproject/a2a-go/a2a"
	"github.com/a2aproject/a2a-go/a2aclient"

	"github.com/hopgate/hopgate/forward"
)

// An outgoingMessage is from the planner unless it says otherwise.
type outgoingMessage struct {
	from, agent, session, skill, text, webhook string

	envelope map[string]any
}

// client returns a stock client. Only its URL, headers and transport speak of the gateway.
func (s *stage) client(ctx context.Context, e outgoingMessage) (*a2aclient.Client, error) {
	headers := a2aclient.CallMeta{}
	headers.Append("Authorization", "Bearer "+s.keys[cmp.Or(e.from, "planner")])
	if e.session != "" {
		headers.Append("X-Session-Id", e.session)
	}
	transport, err := forward.Transport(s.admin.URL, nil)
	if err != nil {
		return nil, err
	}
	return a2aclient.NewFromEndpoints(ctx,
		[]a2a.AgentInterface{{URL: s.admin.URL + "/a2a/" + e.agent, Transport: a2a.TransportProtocolJSONRPC}},
		a2aclient.WithJSONRPCTransport(&http.Client{Transport: transport}),
		a2aclient.WithInterceptors(a2aclient.NewStaticCallMetaInjector(headers)))
}

func (e outgoingMessage) params() *a2a.MessageSendParams {
	params := &a2a.MessageSendParams{
		Message:  a2a.NewMessage(a2a.MessageRoleUser, a2a.TextPart{Text: e.text}),
		Metadata: map[string]any{"skill": e.skill},
	}
	if e.envelope != nil {
		params.Metadata["delegation"] = e.envelope
	}
	if e.webhook != "" {
		params.Config = &a2a.MessageSendConfig{PushConfig: &a2a.PushConfig{URL: e.webhook}}
	}
	return params
}

// send sends a message and returns the agent's answer.
func (s *stage) send(ctx context.Context, e outgoingMessage) (string, error) {
	client, err := s.client(ctx, e)
	if err != nil {
		return "", err
	}
	result, err := client.SendMessage(ctx, e.params())
	if err != nil {
		return "", err
	}
	if task, ok := result.(*a2a.Task); ok {
		return textOf(task.Status.Message), nil
	}
	return textOf(result.(*a2a.Message)), nil
}
