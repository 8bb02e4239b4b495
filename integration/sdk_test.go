package integration

import (
	"context"
	"fmt"
	"testing"

	"github.com/a2aproject/a2a-go/a2a"
	"github.com/a2aproject/a2a-go/a2aclient"
	"github.com/a2aproject/a2a-go/a2asrv"
	"github.com/a2aproject/a2a-go/a2asrv/eventqueue"
)

type echoAgent struct{ a2asrv.AgentExecutor }

func (echoAgent) Execute(ctx context.Context, request *a2asrv.RequestContext, queue eventqueue.Queue) error {
	return queue.Write(ctx, a2a.NewMessage(a2a.MessageRoleAgent, request.Message.Parts...))
}

func sdkWorld(t *testing.T) *world {
	agent := newServer(t, a2asrv.NewJSONRPCHandler(a2asrv.NewHandler(echoAgent{})))
	return newWorld(t, fmt.Sprintf(`
agents: [{id: researcher, endpoint: %q, skills: [echo]}]
policies: [{id: no-deletes, skill: "delete_*", action: DENY}]`, agent.URL))
}

func TestAHandWrittenMessageReachesAnOfficialAgent(t *testing.T) {
	r := sdkWorld(t).send(hello, inSession("case-1042")).ok() // it has neither messageId nor kind
	contains(t, "the echo", r.get("result", "parts"), "Hello")
}

func TestTheOfficialClientWorksAndShowsRefusals(t *testing.T) {
	w := sdkWorld(t)
	headers := a2aclient.CallMeta{}
	headers.Append("Authorization", "Bearer "+w.secrets["planner"])
	client, err := a2aclient.NewFromEndpoints(t.Context(),
		[]a2a.AgentInterface{{URL: w.URL() + "/a2a/researcher", Transport: a2a.TransportProtocolJSONRPC}},
		a2aclient.WithInterceptors(a2aclient.NewStaticCallMetaInjector(headers)))
	if err != nil {
		t.Fatal(err)
	}
	params := &a2a.MessageSendParams{Message: a2a.NewMessage(a2a.MessageRoleUser, a2a.TextPart{Text: "Hello"})}
	result, err := client.SendMessage(t.Context(), params)
	contains(t, "the answer", fmt.Sprint(result, err), "Hello")

	params.Metadata = map[string]any{"skill": "delete_all"}
	_, err = client.SendMessage(t.Context(), params)
	contains(t, "the refusal", err, "A2A_POLICY_DENIED", "no-deletes")
}
