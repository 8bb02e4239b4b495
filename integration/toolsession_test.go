package integration

import (
	"net/http"
	"strings"
	"testing"

	"github.com/hopgate/hopgate/shared/base/rawjson"
)

func TestAServersSessionIsItsCallersAlone(t *testing.T) {
	c := newCompany(t, withUsers, toolCrew)
	c.peer.answersBy(nil)
	ann, bob := forUser(c.token("ann")), forUser(c.token("bob"))

	shared, anns := c.connect(), c.connect(ann)
	equal(t, "a notification", c.mcp(`{"jsonrpc":"2.0","method":"notifications/initialized"}`, shared).status, 202)
	for _, own := range [][]option{{shared}, {shared, ann}, {shared, bob}, {anns, ann}} {
		c.mcp(lookUp, own...).done()
		equal(t, "the session at the server", c.peer.last().Header.Get("Mcp-Session-Id"), serverSession)
	}
	calls := len(c.peer.calls())
	for _, stolen := range [][]option{{shared, c.as("writer")}, {anns, bob}, {anns}, {header("Mcp-Session-Id", serverSession)}} {
		c.mcp(lookUp, stolen...).refused(404, "A2A_MCP_SESSION_ENDED")
		c.do(http.MethodDelete, "/mcp/tools", "", stolen...).refused(404, "A2A_MCP_SESSION_ENDED")
	}
	c.peer.wantCalls(calls)

	equal(t, "ending the session", c.do(http.MethodDelete, "/mcp/tools", "", shared).status, 200)
	equal(t, "what the server got", c.peer.last().Method+" "+c.peer.last().Header.Get("Mcp-Session-Id"), "DELETE "+serverSession)
	c.peer.plays(func(w http.ResponseWriter, call peerCall) { http.NotFound(w, call.Request) })
	once := header("Idempotency-Key", "k")
	c.mcp(lookUp, shared, once).refused(404, "A2A_MCP_SESSION_ENDED")
	c.peer.answersBy(nil)
	c.mcp(lookUp, c.connect(), once).done()
	c.wantNowhere(serverSession)
}

func TestARequestForInputIsAnsweredOnlyByItsCaller(t *testing.T) {
	w := toolWorld(t, "pii: {action: REDACT}")
	state := `"step 1 for ` + address + `"`
	w.peer.answers(`{"resultType":"input_required","requestState":` + state + `}`)
	call := withParam(stateless(lookUp, `{"elicitation":{}}`), `{"root_task_id":"job","idempotency_key":"k"}`, "_meta", "delegation")
	asked := w.mcp(call).done()
	equal(t, "the caller can read the state", strings.Contains(asked.body, "step 1"), false)

	w.peer.answers(toolDone)
	answer := withParam(call, asked.get("result", "requestState").String(), "requestState")
	w.mcp(answer, w.as("writer")).refused(200, "A2A_INVALID_PARAMS", "requestState")
	w.mcp(withParam(call, state, "requestState")).refused(200, "A2A_INVALID_PARAMS", "requestState")
	contains(t, "the final answer", w.mcp(answer).done().body, "Done")
	equal(t, "the state at the server", w.peer.last().body.Get("params", "requestState").String(), state)
}

func TestAServersTasksAreOwned(t *testing.T) {
	t.Parallel()
	const task = `"taskId":"t","status":"working"`
	for name, revision := range map[string]struct {
		word      func(string) string
		begun     string
		cancelled string
	}{
		"2026-07-28": {func(body string) string { return stateless(body, takesTasks) }, `{"resultType":"task",` + task + `}`, `{}`},
		"a revision that the server passes over": {func(body string) string {
			return withParam(withParam(body, "{}", "task"), `"1\n"`, "_meta", "io.modelcontextprotocol/protocolVersion")
		}, `{"task":{` + task + `}}`, `{"taskId":"t","status":"cancelled"}`},
		"2025-11-25": {
			func(body string) string { return withParam(body, "{}", "task") }, `{"task":{` + task + `}}`, `{"taskId":"t","status":"cancelled"}`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := toolWorld(t, "")
			results := map[string]string{
				"tools/call": revision.begun, "tasks/get": "{" + task + "}", "tasks/cancel": revision.cancelled,
				"tasks/list": `{"tasks":[{` + task + `},{"taskId":"theirs"}],"nextCursor":"theirs"}`,
			}
			w.peer.answersBy(results)
			session := w.connect()
			w.mcp(revision.word(withParam(lookUp, `{"root_task_id":"job"}`, "_meta", "delegation")), session).done()
			for _, method := range []string{"tasks/get", "tasks/update", "tasks/cancel"} {
				w.mcp(revision.word(rpc(method, `{"taskId":"t"}`)), w.as("writer")).refused(200, "A2A_TASK_NOT_FOUND", "-32602")
			}
			w.mcp(rpc("tasks/result", `{"taskId":"t"}`), w.as("writer")).refused(200, "A2A_TASK_NOT_FOUND", "-32602")
			w.mcp(revision.word(rpc("tasks/get", `{"taskId":"t"}`)), session).ok()
			page := w.mcp(rpc("tasks/list", "{}"), session)
			equal(t, "the caller's tasks", page.listed("tasks", "taskId"), "t")
			equal(t, "the list tells of another's", strings.Contains(page.body, "theirs"), false)
			w.mcp(rpc("tasks/list", `{"cursor":`+page.get("result", "nextCursor").String()+`}`), session).ok()
			equal(t, "the cursor at the server", w.peer.last().body.Get("params", "cursor").Text(), "theirs")

			w.peer.answersBy(map[string]string{"tasks/cancel": revision.cancelled, "tasks/get": `{"taskId":"t","status":"cancelled"}`})
			calls := len(w.peer.calls())
			equal(t, "the hops that remain", w.post("/ledger/roots/job/cancel", "").ok().get("remaining_hops"), rawjson.Array())
			cancel := w.peer.calls()[calls]
			contains(t, "the cancellation", cancel.body, "tasks/cancel", `"taskId":"t"`)
			equal(t, "it is in the task's session", cancel.Header.Get("Mcp-Session-Id") == serverSession, name != "2026-07-28")
		})
	}
}

func TestASessionBeginsThoughItsServerSpeaksBeforeItAnswers(t *testing.T) {
	w := toolWorld(t, "")
	w.peer.plays(func(out http.ResponseWriter, call peerCall) {
		out.Header().Set("Mcp-Session-Id", serverSession)
		call.say(out, `{"jsonrpc":"2.0","method":"notifications/message","params":{"level":"info","data":"Starting"}}`, toolResult(toolDone))
	})
	w.mcp(lookUp, w.connect()).done()
	equal(t, "the session at the server", w.peer.last().Header.Get("Mcp-Session-Id"), serverSession)
}

func TestAServerIsToldThatItsClientsAnswerWasWithheld(t *testing.T) {
	w := toolWorld(t, "pii: {action: BLOCK}")
	w.peer.answersBy(nil)
	answer := w.mcp(`{"jsonrpc":"2.0","id":"q","result":{"action":"accept","content":{"to":"`+address+`"}}}`, w.connect())
	equal(t, "the status", answer.status, http.StatusAccepted)
	told := w.peer.last()
	equal(t, "the request that is answered", told.body.Get("id").Text()+" "+told.Header.Get("Mcp-Session-Id"), "q "+serverSession)
	contains(t, "the error", told.body.Get("error", "message"), "A2A_PII_DETECTED")
	equal(t, "the server got the value", strings.Contains(told.body.String(), address), false)
}
