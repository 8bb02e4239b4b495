package integration

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/hopgate/hopgate/forward"
	"github.com/hopgate/hopgate/shared/audit"
)

var lookUp = callTool("look_up", `{"order":7}`)

func TestAToolCallIsAHopInItsCallersTree(t *testing.T) {
	ops := newInbox(t)
	w := newWorld(t, toolCrew+`
approval: {approvers: [{id: ops, webhook: "`+ops.URL+`"}]}
policies: [{id: large, target: tools, skill: refund, when: "data[0].amount > 100", action: REQUIRE_APPROVAL}]`)
	w.peer.worksOnEverything()
	w.send(enveloped(hello, `{"root_task_id":"job","budget":{"money_usd":2}}`), inSession("s")).ok()
	researcher := w.serving(w.peer.last())
	w.peer.answers(`{"content":[],"_meta":{"delegation":{"usage":{"money_usd":0.25}}}}`)

	small := w.mcp(callTool("refund", `{"amount":5}`), researcher...).done()
	envelope := w.peer.last().body.Get("params", "_meta", "delegation")
	equal(t, "the tool's place", envelope.Get("root_task_id").Text()+" "+envelope.Get("hop").String(), "job 2")
	contains(t, "the tree", w.cli("ledger", "tree", "job"), "tools", "$0.25")
	w.mcp(withParam(lookUp, `{"budget":{"money_usd":1.9}}`, "_meta", "delegation"), researcher...).stopped("A2A_MONEY_BUDGET_EXCEEDED")

	held := w.holdTool(callTool("refund", `{"amount":500}`), researcher...)
	link := ops.link()
	contains(t, "the approver's page", w.visit(http.MethodGet, link, nil).body, "researcher", "tools", "refund", "500")
	w.peer.wantCalls(2)
	w.decide(link, "approve", "")
	(<-held).done()

	held = w.holdTool(callTool("refund", `{"amount":900}`), researcher...)
	ops.link()
	w.cli("sessions", "kill", "s")
	(<-held).stopped("A2A_SESSION_KILLED")
	w.mcp(lookUp, researcher...).stopped("A2A_SESSION_KILLED")
	for _, call := range w.peer.calls() {
		equal(t, "the killed call reached the server", strings.Contains(call.body.String(), `"amount":900`), false)
	}

	result := w.trail().of(small.response)[audit.HopResult]
	equal(t, "the record",
		fmt.Sprint(result.Source, ">", result.Target, " ", result.Operation, " ", result.Skill, " ", result.SessionID, " ", result.Root),
		"researcher>tools tools/call refund s job")
}

func TestAChainCanComeInMeta(t *testing.T) {
	w := newWorld(t, toolCrew+`policies: [{id: deep, target: tools, when: "chain.depth != 2", action: DENY}]`)
	w.send(hello).ok()
	chain := w.peer.last().Header.Get(forward.Header)
	w.peer.answers(toolDone)

	w.mcp(lookUp, w.as("researcher")).stopped("A2A_POLICY_DENIED", "deep")
	w.mcp(withParam(lookUp, `"`+chain+`"`, "_meta", "hopgate-chain"), w.as("researcher")).done()
	w.mcp(withParam(lookUp, `"a=1,hopgate-chain=`+chain+`"`, "_meta", "baggage"), w.as("researcher")).done()
	equal(t, "the baggage that is left", w.peer.last().body.Get("params", "_meta", "baggage").Text(), "a=1")
	for _, call := range w.peer.calls()[1:] {
		equal(t, "the server got its caller's chain", strings.Contains(fmt.Sprint(call.Header, call.body), chain), false)
	}
	w.mcp(withParam(lookUp, `"`+chain+`"`, "_meta", "hopgate-chain"), w.as("writer")).stopped("A2A_CHAIN_INVALID")
}

func TestEachRouteTakesOnlyItsOwnProtocol(t *testing.T) {
	w := toolWorld(t, "")
	w.post("/a2a/tools/message:send", hello).refused(404, "A2A_AGENT_NOT_FOUND", "/mcp/tools")
	w.do(http.MethodGet, "/a2a/tools", "").refused(404, "A2A_AGENT_NOT_FOUND")
	w.post("/mcp/researcher", rpc("initialize", "{}")).refused(200, "A2A_AGENT_NOT_FOUND", "/a2a/researcher")
	equal(t, "the directory has the server", strings.Contains(w.do(http.MethodGet, "/a2a", "").body, "tools"), false)
	w.mcp(lookUp, header("Authorization", "")).refused(401, "A2A_UNAUTHENTICATED")
	w.peer.wantCalls(0)
}

func TestTheBodyDecides(t *testing.T) {
	w := toolWorld(t, "pii: {action: REDACT}")
	mail := stateless(callTool("mail", `{"to":"`+address+`","retry":{"times":3.0}}`), "{}")
	for _, lie := range []option{
		header("Mcp-Method", "tools/list"), header("Mcp-Name", "look_up"), header("Mcp-Name", "=?base64?bG9va191cA==?="),
		header("Mcp-Protocol-Version", "2025-11-25"), header("Mcp-Param-To", "other@example.com"),
	} {
		equal(t, "the JSON-RPC code", w.mcp(mail, lie).refused(400, "A2A_HEADER_MISMATCH").get("error", "code").String(), "-32020")
	}
	w.mcp(`{"jsonrpc":"2.0","method":"tools/call","params":{"name":"mail"}}`).refused(400, "A2A_INVALID_REQUEST", "id")
	w.mcp(rpc("tools/call", `{"name":"look_up","Name":"mail"}`)).refused(400, "A2A_INVALID_JSON")
	w.mcp("["+lookUp+"]").refused(400, "A2A_BATCH_NOT_SUPPORTED")
	w.mcp(rpc("tools/run", "{}")).refused(200, "A2A_METHOD_NOT_FOUND")
	w.mcp(stateless(rpc("tools/run", "{}"), "{}")).refused(404, "A2A_METHOD_NOT_FOUND")
	for _, removed := range []string{"resources/subscribe", "tasks/result", "tasks/list"} {
		w.mcp(stateless(rpc(removed, "{}"), "{}")).refused(404, "A2A_METHOD_NOT_FOUND")
	}
	w.mcp(stateless(rpc("tasks/get", `{"taskId":"t"}`), "{}")).refused(400, "A2A_TASK_NOT_FOUND", "-32021", "requiredCapabilities")
	w.peer.wantCalls(0)

	w.mcp(mail, header("Mcp-Method", "tools/call"), header("Mcp-Name", "=?base64?bWFpbA==?="),
		header("Mcp-Param-To", address), header("Mcp-Param-Times", "3")).done()
	got := w.peer.last().Header
	equal(t, "the server's headers", fmt.Sprint(got["Mcp-Method"], got["Mcp-Name"], got["Mcp-Param-To"], got["Mcp-Param-Times"]),
		"[tools/call] [mail] [[EMAIL_ADDRESS]] [3]")
}

func TestPIIIsScreenedWhereverMCPCarriesIt(t *testing.T) {
	w := toolWorld(t, "pii: {action: REDACT}")
	file := base64.StdEncoding.EncodeToString([]byte("Write to " + address))
	plant := strings.NewReplacer("$A", address, "$F", file).Replace
	for _, result := range []string{
		`{"content":[{"type":"text","text":"$A"}],"structuredContent":{"to":"$A","$A":1},"_meta":{"by":"$A"}}`,
		`{"content":[{"type":"text","text":"` + address[:5] + `"},{"type":"text","text":"` + address[5:] + `"}]}`,
		`{"content":[{"type":"resource","resource":{"uri":"mailto:$A","text":"$A"}},{"type":"resource_link","uri":"x:y","name":"$A"}]}`,
		`{"contents":[{"uri":"x:y","blob":"$F"}]}`,
		`{"content":[{"type":"image","mimeType":"image/svg+xml","data":"$F"}]}`,
		`{"messages":[{"role":"user","content":{"type":"text","text":"$A"}}],"description":"$A"}`,
		`{"resultType":"input_required","inputRequests":{"q":{"method":"elicitation/create","params":{"message":"$A","requestedSchema":{"default":"$A"}}}}}`,
	} {
		w.peer.answers(plant(result))
		got := w.mcp(lookUp).done().body
		equal(t, "a value got out of "+got, strings.Contains(got, address[5:]) || strings.Contains(got, file), false)
	}
	for _, request := range []string{
		callTool("mail", `{"to":"$A"}`), rpc("prompts/get", `{"name":"p","arguments":{"to":"$A"}}`), rpc("resources/read", `{"uri":"mailto:$A"}`),
		withParam(lookUp, `{"q":{"action":"accept","content":{"name":"$A","data":"$A"}}}`, "inputResponses"),
		rpc("completion/complete", `{"ref":{"type":"ref/prompt","name":"p"},"argument":{"name":"to","value":"$A"}}`),
		`{"jsonrpc":"2.0","id":5,"result":{"role":"assistant","content":{"type":"text","text":"$A"}}}`,
		`{"jsonrpc":"2.0","id":6,"result":{"roots":[{"uri":"file:///drive","name":"The drive of $A"}]}}`,
		`{"jsonrpc":"2.0","method":"notifications/mine","params":{"note":"$A"}}`,
	} {
		equal(t, "the refusal of "+request, strings.Contains(w.mcp(plant(request)).body, "A2A_PII"), false)
		contains(t, "the request", w.peer.last().body, "EMAIL_ADDRESS")
		equal(t, "a value got out of "+request, strings.Contains(w.peer.last().body.String(), address), false)
	}
	w.mcp(callTool(address, "{}")).stopped("A2A_PII_DETECTED")
	w.wantNowhere(address)
}

func TestAToolsTokensComeBackAsValues(t *testing.T) {
	w := toolWorld(t, "pii: {action: TOKENIZE}")
	w.peer.plays(func(out http.ResponseWriter, call peerCall) {
		call.answer(out, `{"content":[],"structuredContent":`+call.body.Get("params", "arguments").String()+`}`)
	})
	contains(t, "the answer", w.mcp(callTool("echo", `{"to":"`+address+`"}`)).done().body, address)
	equal(t, "the server got the value", strings.Contains(w.peer.last().body.String(), address), false)
}

func TestAGuardrailJudgesToolsAndTheirDefinitions(t *testing.T) {
	w, g := guardedWorld(t, "", toolCrew)
	w.peer.answersBy(map[string]string{"ping": "{}", "tools/list": `{"tools":[{"name":"a","description":"` + forbidden + `"}]}`})
	w.mcp(stateless(rpc("ping", "{}"), "{}")).ok()
	equal(t, "the guardrail's calls for a ping", len(g.calls()), 0)
	w.mcp(callTool("mail", `{"text":"`+forbidden+`"}`)).stopped("A2A_GUARDRAIL_BLOCKED")
	w.mcp(rpc("tools/list", "{}")).refused(200, "A2A_GUARDRAIL_BLOCKED")
	w.peer.answers(`{"content":[{"type":"text","text":"` + forbidden + `"}]}`)
	w.mcp(lookUp).stopped("A2A_GUARDRAIL_BLOCKED")
}

func TestToolCallsCountLikeMessages(t *testing.T) {
	t.Parallel()
	t.Run("loops", func(t *testing.T) {
		w := toolWorld(t, "")
		for i := range 10 {
			w.mcp(callTool("look_up", fmt.Sprintf(`{"order":%d}`, i)), inSession("ordinary")).done()
			w.mcp(rpc("ping", "{}"), inSession("ordinary")).ok()
		}
		for i := range 4 {
			w.mcp(withParam(lookUp, fmt.Sprint(i), "_meta", "progressToken"), inSession("s")).done()
		}
		w.mcp(lookUp, inSession("s")).stopped("A2A_LOOP_DETECTED")
	})
	t.Run("caps", func(t *testing.T) {
		w := toolWorld(t, "caps: {daily: 1}")
		w.mcp(rpc("tools/list", "{}")).ok()
		w.mcp(lookUp).done()
		equal(t, "a wait is named", w.mcp(lookUp).stopped("A2A_CALL_CAP_EXCEEDED").header.Get("Retry-After") != "", true)
	})
	t.Run("idempotency", func(t *testing.T) {
		w := toolWorld(t, "")
		once := header("Idempotency-Key", "k")
		first := w.mcp(lookUp, once).done()
		equal(t, "the retry's answer", w.mcp(withParam(lookUp, "9", "_meta", "progressToken"), once).body, first.body)
		w.mcp(callTool("look_up", `{"order":8}`), once).stopped("A2A_IDEMPOTENCY_MISMATCH")
		w.peer.wantCalls(1)
	})
}

func TestResourcesAndPromptsAreGovernedLikeTools(t *testing.T) {
	w := toolWorld(t, `
default-policy: DENY
policies:
  - {id: secret, skill: "file:///docs/top%20secret/*", action: DENY}
  - {id: docs, source: planner, operation: resources/read, skill: "file:///docs/*", action: ALLOW}
  - {id: greet, source: planner, operation: prompts/get, skill: greet, action: ALLOW}`)
	read := func(uri string) string { return rpc("resources/read", fmt.Sprintf(`{"uri":%q}`, uri)) }
	complete := func(name string) string {
		return rpc("completion/complete", `{"ref":{"type":"ref/prompt","name":"`+name+`"}}`)
	}
	for _, allowed := range []string{read("file:///docs/a%20b.md"), rpc("prompts/get", `{"name":"greet"}`), complete("greet"), rpc("ping", "{}")} {
		w.mcp(allowed).ok()
	}
	for _, denied := range []string{
		read("file:///etc/passwd"), read("file:///docs/../etc/passwd"), read("file:///docs/%2e%2e%2Fetc"), read("file:///docs/top secret/a"),
		read("file:///docs//top%20%73ecret/a"), rpc("prompts/get", `{"name":"other"}`),
		complete("other"), rpc("resources/subscribe", `{"uri":"file:///etc"}`),
		stateless(rpc("subscriptions/listen", `{"notifications":{"resourceSubscriptions":["file:///docs/a","file:///etc"]}}`), "{}"),
	} {
		if code := w.mcp(denied).code(); code != "A2A_POLICY_DENIED" && code != "A2A_STREAMING_DISABLED" {
			t.Errorf("%s got %q", denied, code)
		}
	}
	w.mcp(callTool("greet", "{}")).stopped("A2A_POLICY_DENIED")
	w.mcp(rpc("initialize", "{}"), w.as("writer")).refused(200, "A2A_POLICY_DENIED")
	w.peer.wantCalls(4)
}

func TestAServersFailuresKeepTheirMeaning(t *testing.T) {
	w := toolWorld(t, "")
	fails := func(status int, body string) {
		w.peer.plays(func(out http.ResponseWriter, _ peerCall) { http.Error(out, body, status) })
	}
	discover := stateless(rpc("server/discover", "{}"), "{}")
	fails(400, `{"jsonrpc":"2.0","id":null,"error":{"code":-32022,"message":"Unsupported","data":{"supported":["2025-11-25"]}}}`)
	unsupported := w.mcp(discover)
	equal(t, "an unsupported revision", fmt.Sprint(unsupported.status, unsupported.get("error", "data", "supported")), `400 ["2025-11-25"]`)
	fails(400, "no session") // on which a client falls back to a handshake
	w.mcp(discover).refused(400, "A2A_PEER_REJECTED")
	fails(401, "who?")
	w.mcp(lookUp).stopped("A2A_PEER_AUTH_FAILED")
	fails(200, `{"jsonrpc":"2.0","id":"another","result":{"tools":[]}}`)
	w.mcp(lookUp).stopped("A2A_PEER_INVALID_RESPONSE")
	fails(405, "no")
	equal(t, "a GET of a server that has no stream", w.do(http.MethodGet, "/mcp/tools", "", takesStreams).status, 405)
}

func TestArgumentsThatAreLeftOutAreJudgedAsEmptyOnes(t *testing.T) {
	w := toolWorld(t, `
policies:
  - {id: unbounded, skill: search, when: "data.exists(d, !has(d.limit))", action: DENY}
  - {id: forced, skill: tidy, when: "has(data[0].force)", action: DENY}`)
	for _, rest := range []string{`,"arguments":{}`, `,"arguments":null`, ""} {
		w.mcp(rpc("tools/call", `{"name":"search"`+rest+`}`)).stopped("A2A_POLICY_DENIED", "unbounded")
		w.mcp(rpc("prompts/get", `{"name":"search"`+rest+`}`)).refused(200, "A2A_POLICY_DENIED", "unbounded")
		w.mcp(rpc("tools/call", `{"name":"tidy"`+rest+`}`)).done()
	}
}

func TestASupportingCallNeedsTheScopeOfWhatItNames(t *testing.T) {
	w := newWorld(t, `
agents: [{id: tools, endpoint: $PEER/tools, protocol: mcp}]
keys: [{id: planner, sha256: $HASH_planner, scopes: [a2a:send]}, {id: reader, sha256: $HASH_reader, scopes: [a2a:read]}]`)
	listen := func(filter string) string {
		return stateless(rpc("subscriptions/listen", `{"notifications":`+filter+`}`), takesTasks)
	}
	w.peer.answersBy(map[string]string{"tools/call": `{"resultType":"task","taskId":"t","status":"working"}`})
	w.mcp(stateless(lookUp, takesTasks)).done()
	w.mcp(rpc("initialize", "{}"), w.as("reader")).ok()

	w.mcp(rpc("completion/complete", `{"ref":{"type":"ref/prompt","name":"p"}}`), w.as("reader")).refused(200, "A2A_SCOPE_DENIED", "a2a:send")
	w.mcp(rpc("resources/subscribe", `{"uri":"x:y"}`), w.as("reader")).refused(200, "A2A_SCOPE_DENIED", "a2a:send")
	needsStreaming(t)
	w.mcp(listen(`{"resourceSubscriptions":["x:y"]}`), w.as("reader")).refused(200, "A2A_SCOPE_DENIED", "a2a:send")
	w.mcp(listen(`{"taskIds":["t"]}`)).refused(200, "A2A_SCOPE_DENIED", "a2a:read")
	w.peer.wantCalls(2)
}

func TestAMessageThatGetsNoResponseFailsByItsStatus(t *testing.T) {
	w := toolWorld(t, "")
	w.peer.plays(func(out http.ResponseWriter, _ peerCall) {
		http.Error(out, `{"jsonrpc":"2.0","id":null,"error":{"code":-32603,"message":"Broken"}}`, http.StatusInternalServerError)
	})
	w.mcp(`{"jsonrpc":"2.0","method":"notifications/initialized"}`).refused(502, "A2A_PEER_ERROR")
	w.do(http.MethodDelete, "/mcp/tools", "").refused(502, "A2A_PEER_ERROR")
}
