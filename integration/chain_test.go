package integration

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/a2aproject/a2a-go/a2a"
	"github.com/a2aproject/a2a-go/a2aclient"
	"github.com/a2aproject/a2a-go/a2asrv"
	"github.com/a2aproject/a2a-go/a2asrv/eventqueue"

	"github.com/hopgate/hopgate/forward"
	"github.com/hopgate/hopgate/shared/audit"
)

// team declares the agents planner, researcher and writer, each with a key, all
// played by the world's peer.
const team = `
keys:
  - {id: planner, agent: planner, sha256: $HASH_planner}
  - {id: researcher, agent: researcher, sha256: $HASH_researcher}
  - {id: writer, agent: writer, sha256: $HASH_writer, never-root: true}
agents:
  - {id: planner, endpoint: $PEER/planner, protocol: "0.3"}
  - {id: researcher, endpoint: $PEER/researcher, protocol: "0.3"}
  - {id: writer, endpoint: $PEER/writer, protocol: "0.3"}
`

// onward is a call by the agent that the peer last played, with the chain it was sent.
func (w *world) onward() func(to, body string, options ...option) *response {
	w.Helper()
	last := w.peer.last()
	from := []option{w.as(strings.TrimPrefix(last.URL.Path, "/")), header(forward.Header, last.Header.Get(forward.Header))}
	return func(to, body string, options ...option) *response {
		w.Helper()
		return w.post("/a2a/"+to+"/message:send", body, append(from[:2:2], options...)...)
	}
}

// A relayAgent passes whatever it is asked on to the next agent, through the gateway.
type relayAgent struct {
	a2asrv.AgentExecutor
	w          *world
	name, next string
}

func (a relayAgent) Execute(ctx context.Context, request *a2asrv.RequestContext, queue eventqueue.Queue) error {
	transport, err := forward.Transport(a.w.URL(), nil)
	if err != nil {
		return err
	}
	headers := a2aclient.CallMeta{}
	headers.Append("Authorization", "Bearer "+a.w.secrets[a.name])
	client, err := a2aclient.NewFromEndpoints(ctx, []a2a.AgentInterface{{URL: a.w.URL() + "/a2a/" + a.next, Transport: a2a.TransportProtocolJSONRPC}},
		a2aclient.WithJSONRPCTransport(&http.Client{Transport: transport}), a2aclient.WithInterceptors(a2aclient.NewStaticCallMetaInjector(headers)))
	if err != nil {
		return err
	}
	result, err := client.SendMessage(ctx, &a2a.MessageSendParams{Message: a2a.NewMessage(a2a.MessageRoleUser, request.Message.Parts...)})
	return queue.Write(ctx, a2a.NewMessage(a2a.MessageRoleAgent, a2a.TextPart{Text: fmt.Sprint(a.name, " heard ", result, err)}))
}

func TestARingOfOfficialAgentsIsStoppedAtItsFirstRepeat(t *testing.T) {
	t.Parallel()
	w, agents := worldOn(t, deployment), http.NewServeMux()
	server := newServer(t, forward.Handler(agents))
	w.apply(strings.ReplaceAll(team, "$PEER", server.URL))
	for name, next := range map[string]string{"planner": "researcher", "researcher": "writer", "writer": "planner"} {
		agents.Handle("/"+name, a2asrv.NewJSONRPCHandler(a2asrv.NewHandler(relayAgent{w: w, name: name, next: next})))
	}
	r := w.send(hello, inSession("ring")).ok()
	contains(t, "the answer", r.body, "researcher heard", "writer heard", "A2A_DELEGATION_LOOP")
	equal(t, "the planner was called", strings.Contains(r.body, "planner heard"), false)
	denied := w.trail().ofType(audit.HopDenied)
	if len(denied) != 1 ||
		fmt.Sprint(denied[0].Source, denied[0].Target, denied[0].SessionID, denied[0].Depth, denied[0].Status) != "writerplannerring3 409" {
		t.Errorf("denials: %+v", denied)
	}
}

func TestAChainServesOnlyTheAgentItWasSentTo(t *testing.T) {
	w := newWorld(t, team)
	w.send(hello, inSession("s")).ok()
	chain, onward := w.peer.last().Header.Get(forward.Header), w.onward()
	equal(t, "parallel calls from one chain", race(6, func(int) *response { return onward("writer", hello) }), "map[200:6]")

	onward("researcher", say("other", "Hello"), w.as("writer")).refused(403, "A2A_CHAIN_INVALID")
	onward("writer", hello, header(forward.Header, chain[:len(chain)-4]+"AAAA")).refused(403, "A2A_CHAIN_INVALID")
	neighbour := worldOn(t, deployment).apply(team)
	onward("writer", hello, neighbour.as("researcher")).refused(403, "A2A_CHAIN_INVALID")
	w.send(hello, w.as("writer")).refused(403, "A2A_CHAIN_REQUIRED")
	w.peer.wantCalls(7)

	w.cli("sessions", "kill", "s")
	onward("writer", hello, inSession("elsewhere")).refused(403, "A2A_SESSION_KILLED")
}

func TestDepthIsBoundedUnlessTheGuardOnlyObservesOrIsOff(t *testing.T) {
	for mode, code := range map[string]string{"enforce": "A2A_DELEGATION_TOO_DEEP", "observe": "", "off": ""} {
		t.Run(mode, func(t *testing.T) {
			w := newWorld(t, team+"delegation: {max-depth: 1, mode: "+mode+"}")
			r := w.send(hello, inSession("s")).ok()
			equal(t, "a chain is sent", w.peer.last().Header.Get(forward.Header) != "", mode != "off")
			equal(t, "the code", w.onward()("writer", hello).code(), code)
			trail := w.trail()
			equal(t, "a violation is observed", len(trail.ofType(audit.DelegationObserved)) == 1, mode == "observe")
			equal(t, "the session", trail.of(r)[audit.HopResult].SessionID, "s")
		})
	}
}

func TestTwoGatewaysStopARingThatCrossesBetweenThem(t *testing.T) {
	t.Parallel()
	a, b := worldOn(t, deployment), worldOn(t, startProcess(t, t.TempDir()))
	join := func(w, other *world, name, partner, own, theirs string) {
		w.file("keys: [{sha256: $HASH_partner}]")
		other.file("keys: [{sha256: $HASH_partner}]")
		w.env["PARTNER_KEY"] = other.secrets["partner"]
		w.apply(fmt.Sprintf(`
keys: [{id: %[3]s, agent: %[3]s, sha256: $HASH_%[3]s}, {id: partner, partner: %[2]s, sha256: $HASH_partner}]
agents:
  - {id: %[3]s, endpoint: $PEER/%[3]s, protocol: "0.3"}
  - {id: %[4]s, endpoint: "%[5]s/a2a/%[4]s", protocol: "0.3", auth: {scheme: HTTP, credential-env: PARTNER_KEY}, delegation: {organisation: %[2]s}}
delegation: {organisation: %[1]s, partners: [{name: %[2]s, jwks-url: "%[5]s/.well-known/jwks.json"}]}`, name, partner, own, theirs, other.URL()))
	}
	join(a, b, "org-a", "org-b", "planner", "researcher")
	join(b, a, "org-b", "org-a", "researcher", "planner")
	b.peer.answers(working)

	a.send(strings.Replace(hello, `"skill"`, `"private":"not-for-them","skill"`, 1), inSession("our-session")).ok()
	crossed := b.peer.last()
	contains(t, "the envelope at the far agent", crossed.body, `"org-a/planner"`, `"org-b/researcher"`)
	if all := fmt.Sprint(crossed.Header, crossed.body); strings.Contains(all, "not-for-them") || strings.Contains(all, "our-session") {
		t.Errorf("something private crossed: %s", all)
	}
	contains(t, "the call back", b.onward()("planner", hello).body, "A2A_DELEGATION_LOOP")
	a.peer.wantCalls(0)
	equal(t, "the partner's key with no envelope", b.send(hello, b.as("partner")).status/100, 4)
}
