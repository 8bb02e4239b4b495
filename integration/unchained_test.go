package integration

import (
	"strings"
	"testing"

	"github.com/hopgate/hopgate/shared/serve/admin"
)

// flagged returns the agents that are said to drop the chain, once all is sealed.
func (w *world) flagged() string {
	w.Helper()
	w.cli("hops", "list")
	var ids []string
	for _, agent := range must(admin.ListAgents.Call(w.Context(), w.admin(), admin.Paged{Workspace: w.workspace}))(w.T).Items {
		if agent.DroppedChain.Hop != "" {
			ids = append(ids, agent.ID)
		}
	}
	return strings.Join(ids, " ")
}

func TestAnAgentThatDropsTheChainIsFlaggedUntilItIsFixed(t *testing.T) {
	w := newWorld(t, team+"policies: [{id: none, target: planner, action: DENY}]")
	toWriter := func() *response { return w.post("/a2a/writer/message:send", hello, w.as("researcher")).ok() }
	toWriter()
	w.post("/a2a/planner/message:send", hello, w.as("researcher")).refused(403, "A2A_POLICY_DENIED")
	w.send(hello).ok()
	equal(t, "the root callers that are flagged", w.flagged(), "")

	dropped := toWriter()
	equal(t, "the agents flagged", w.flagged(), "researcher")
	contains(t, "the list", w.cli("agents", "list"), "dropped", "researcher was sent work and then called writer", dropped.hopID(), "X-Hopgate-Chain")
	console := w.signedIn(w.Token())
	contains(t, "the console's list", console.view(w.page("agents")).body, "Drops the chain")
	contains(t, "the agent's page", console.view(w.page("agents/researcher")).body, "Drops the chain", "X-Hopgate-Chain", "hops/"+dropped.hopID())

	w.send(hello).ok()
	chained := w.onward()
	equal(t, "the agents flagged after more work", w.flagged(), "researcher")
	chained("writer", hello).ok()
	equal(t, "the agents flagged after the fix", w.flagged(), "")
	equal(t, "the list still tells of it", strings.Contains(w.cli("agents", "list"), "dropped"), false)

	w.send(hello, w.as("writer")).refused(403, "A2A_CHAIN_REQUIRED")
	equal(t, "the agents flagged after a refused root call", w.flagged(), "writer")
}

func TestAKeyThatCannotReturnAChainIsNamedAsTheCause(t *testing.T) {
	w := newWorld(t, "agents: [{id: researcher, endpoint: $PEER, protocol: '0.3'}, {id: other, endpoint: $PEER, protocol: '0.3'}]")
	w.post("/a2a/other/message:send", hello).ok()
	w.send(hello, w.as("other")).ok()
	equal(t, "the agents flagged", w.flagged(), "other")
	contains(t, "the advice", w.cli("agents", "list"), "set the key's agent")
}
