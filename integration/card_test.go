package integration

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/base/rawjson"
)

func (w *world) publishCard(description, more string) {
	w.peer.serves("/.well-known/agent-card.json", fmt.Sprintf(`{"name":"Researcher","description":%q,"version":"1","protocolVersion":"0.3.0",
"url":"%s/a2a","capabilities":{"streaming":true},"skills":[{"id":"summarize","name":"S"},{"id":"hidden","name":"H"}]%s}`,
		description, w.peer.URL, more))
}

func (w *world) card(query string, options ...option) *response {
	w.Helper()
	return w.do(http.MethodGet, "/a2a/researcher/.well-known/agent-card.json"+query, "", options...)
}

func TestTheServedCardLeadsOnlyToTheGateway(t *testing.T) {
	w := newWorld(t, `
keys: [{id: planner, sha256: $HASH_planner, scopes: [a2a:send]}]
agents: [{id: researcher, endpoint: $PEER/a2a, skills: [summarize]}]
pii: {action: REDACT}`)
	w.publishCard("Ask jo.doe@example.com", "")
	w.card("", w.as("nobody")).refused(401, "A2A_UNAUTHENTICATED")
	r := w.card("", header("X-Forwarded-Proto", "ftp"), header("X-Forwarded-Host", "elsewhere.example.com")).ok()
	equal(t, "the card's URL", r.get("url").Text(), w.URL()+"/a2a/researcher")
	contains(t, "the card", r.body, w.URL()+"/a2a/researcher/rest", "summarize", "[EMAIL_ADDRESS]", "UNSIGNED", `"signatures"`)
	for _, private := range []string{w.peer.URL, "hidden", "elsewhere"} {
		equal(t, "the card shows "+private, strings.Contains(r.body, private), false)
	}
	for _, path := range []string{"/a2a/researcher", "/a2a/researcher/"} {
		equal(t, path, w.do(http.MethodGet, path, "").ok().get("name"), rawjson.String("Researcher"))
	}
	w.post("/a2a/researcher", rpc("GetExtendedAgentCard", "{}")).refused(200, "A2A_UNSUPPORTED_OPERATION", "a2a-protocol.org")
	contains(t, "the key set", w.do(http.MethodGet, "/.well-known/jwks.json", "", header("Authorization", "")).ok().body, `"P-256"`)
	w.do(http.MethodGet, "/a2a/.well-known/agent-card.json", "").refused(404, "A2A_ROUTE_NOT_FOUND", "slash")

	event := w.trail().of(r)[audit.CardDiscovered]
	equal(t, "the event", fmt.Sprint(event.CardKind, event.TrustState, event.SkillsServed, event.SkillsHidden), "PUBLICUNSIGNED1 1")
}

func TestTheExtendedCardIsGivenWhereOneIsDeclared(t *testing.T) {
	w := newWorld(t, "")
	w.publishCard("", `,"supportsAuthenticatedExtendedCard":true`)
	equal(t, "over REST", w.do(http.MethodGet, "/a2a/researcher/rest/extendedAgentCard", "").ok().get("name"), rawjson.String("Researcher"))
	equal(t, "over JSON-RPC", w.post("/a2a/researcher", rpc("GetExtendedAgentCard", "{}")).ok().get("result", "name"), rawjson.String("Researcher"))
}

func TestACardIsRefreshedOnRequestAndStrictModeWantsASignature(t *testing.T) {
	w := newWorld(t, "")
	w.card("?refresh=true").refused(502, "A2A_CARD_UNAVAILABLE")
	for _, description := range []string{"First", "Second"} {
		w.publishCard(description, "")
		equal(t, "the description", w.card("?refresh=true").ok().get("description").Text(), description)
	}
	w.apply("discovery: {require-signed-cards: true}")
	w.eventually("strict mode holds", func() bool { return w.card("").code() == "A2A_CARD_NOT_TRUSTED" })
}

func TestTheSchemeIsTakenFromTheCardOrComparedWithIt(t *testing.T) {
	w := newWorld(t, "")
	file := func(auth string) string {
		return w.save(w.file(`agents: [{id: researcher, endpoint: $PEER/a2a, auth: {` + auth + `credential-env: CREDENTIAL}}]`))
	}
	_, err := w.tryCLI("apply", file(""))
	contains(t, "applying with no card", err, "line 3", "set scheme")

	w.publishCard("", `,"securitySchemes":{"k":{"type":"apiKey","in":"header","name":"X-Shop-Key"}},"security":[{"k":[]}]`)
	output, err := w.tryCLI("apply", file(""))
	contains(t, "applying with a card", fmt.Sprint(output, err), "agent updated")
	w.eventually("the key is presented", func() bool { return w.send(hello).code() == "" && w.peer.last().Header.Get("X-Shop-Key") == credential })

	output, _ = w.tryCLI("apply", file("scheme: HTTP, "))
	contains(t, "applying another scheme", output, "warning", "does not match its card")
	w.eventually("the card shows the finding", func() bool { return strings.Contains(w.card("").body, "x-hopgate-auth-scheme-finding") })
	updates := w.trail().ofType(audit.AgentUpdated)
	equal(t, "the update has a finding", updates[len(updates)-1].AuthFinding != "", true)
}

func TestAHealthCheckCallsTheAgent(t *testing.T) {
	w := newWorld(t, "")
	contains(t, "a healthy agent", w.cli("agents", "check", "researcher"), "true", "0.3")
	w.peer.plays(func(w http.ResponseWriter, _ peerCall) { w.WriteHeader(http.StatusUnauthorized) })
	_, err := w.tryCLI("agents", "check", "researcher", "-w", w.workspace)
	contains(t, "an agent that refuses the gateway", err, "exit status 1", "not healthy")
}

func TestTheDirectoryListsWhatAKeyMayCall(t *testing.T) {
	w := newWorld(t, `
agents:
  - {id: open, endpoint: $PEER}
  - {id: partly, endpoint: $PEER}
  - {id: closed, endpoint: $PEER}
  - {id: off, endpoint: $PEER, status: disabled}
policies:
  - {id: some, target: partly, skill: "delete_*", action: DENY}
  - {id: all, source: planner, target: closed, action: DENY}`)
	listed := func(key string) (ids string) {
		for agent := range w.do(http.MethodGet, "/a2a", "", w.as(key)).ok().get("agents").Elements() {
			ids += strings.TrimPrefix(agent.Get("url").Text(), w.URL()+"/a2a")
		}
		return ids
	}
	equal(t, "the planner's agents", listed("planner"), "/open/partly")
	equal(t, "the other key's agents", listed("other"), "/closed/open/partly")
	w.do(http.MethodGet, "/a2a", "", w.as("nobody")).refused(401, "A2A_UNAUTHENTICATED")
}

func TestACardThatHasNotChangedIsNotSentAgain(t *testing.T) {
	const path, served = "/a2a/researcher/.well-known/agent-card.json", "/.well-known/agent-card.json"
	w := newWorld(t, "")
	w.peer.serves(served, `{"name":"First"}`)
	known := header("If-None-Match", w.do(http.MethodGet, path, "").ok().header.Get("ETag"))
	equal(t, "the status for the same card", w.do(http.MethodGet, path, "", known).status, http.StatusNotModified)
	w.peer.serves(served, `{"name":"Second"}`)
	contains(t, "a changed card", w.do(http.MethodGet, path+"?refresh=true", "", known).ok().body, "Second")
}
