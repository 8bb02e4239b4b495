package integration

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/serve/admin"
)

const (
	runtimeSessionHeader = "X-Amzn-Bedrock-AgentCore-Runtime-Session-Id"
	runtimePath          = "/runtimes/arn%3Aaws%3Abedrock-agentcore%3Aeu-west-1%3A111122223333%3Aruntime%2Fresearcher-AbCdEf0123/invocations"
)

var runtimeSessionRule = regexp.MustCompile(`^[a-zA-Z0-9][a-zA-Z0-9_-]{32,99}$`)

// An agentCore plays AgentCore Runtime. Each session has a machine of its own,
// which knows only the tasks that were begun on it.
type agentCore struct {
	*httptest.Server
	t testing.TB

	mu       sync.Mutex
	machines map[string]map[string]string // session → task → context
	sessions map[string][]string          // by method, or by GET for a card
	down     bool                         // it answers the next call with 503
}

// agentCoreWorld has the researcher on AgentCore, which only its endpoint tells.
func agentCoreWorld(t *testing.T, agent, settings string) (*world, *agentCore) {
	a := &agentCore{t: t, machines: map[string]map[string]string{}, sessions: map[string][]string{}}
	a.Server = newServer(t, a)
	return newWorld(t, fmt.Sprintf("agents: [{id: researcher, endpoint: '%s%s?qualifier=prod', auth: {scheme: HTTP, credential-env: CREDENTIAL}, %s}]\n%s",
		a.URL, runtimePath, agent, settings)), a
}

func (a *agentCore) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	data, _ := io.ReadAll(r.Body)
	body, _ := rawjson.AdoptOwn(data)
	call, session := peerCall{r, body}, strings.Join(r.Header.Values(runtimeSessionHeader), ",")
	method := cmp.Or(body.Get("method").Text(), r.Method)
	if !runtimeSessionRule.MatchString(session) || r.URL.RawQuery != "qualifier=prod" || !strings.HasPrefix(r.RequestURI, runtimePath) {
		a.t.Errorf("%s came to %s in the session %q", method, r.RequestURI, session)
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.sessions[method] = append(a.sessions[method], session)
	switch {
	case r.Header.Get("Authorization") != "Bearer "+credential:
		w.WriteHeader(http.StatusUnauthorized)
	case r.Method == http.MethodGet:
		fmt.Fprintf(w, `{"name":"Researcher","protocolVersion":"0.3.0","url":"%s%s/","capabilities":{"streaming":true}}`, a.URL, runtimePath)
	case a.down:
		a.down = false
		w.WriteHeader(http.StatusServiceUnavailable)
	default:
		if a.machines[session] == nil {
			a.machines[session] = map[string]string{}
		}
		playMachine(w, call, a.machines[session])
	}
}

func playMachine(w http.ResponseWriter, call peerCall, tasks map[string]string) {
	method, params := call.body.Get("method").Text(), call.body.Get("params")
	id := cmp.Or(params.Get("message", "taskId"), params.Get("taskId"), params.Get("id")).Text()
	task := func(id, state string) string {
		return fmt.Sprintf(`{"kind":"task","id":%q,"contextId":%q,"status":{"state":%q}}`, id, tasks[id], state)
	}
	if strings.HasPrefix(method, "message/") && id == "" {
		id = rand.Text()
		tasks[id] = cmp.Or(params.Get("message", "contextId").Text(), rand.Text())
	}
	switch {
	case method == "tasks/list":
		var list []string
		for id := range maps.Keys(tasks) {
			list = append(list, task(id, "working"))
		}
		call.answer(w, `{"tasks":[`+strings.Join(list, ",")+`]}`)
	case tasks[id] == "":
		fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"error":{"code":-32001,"message":"this machine has no such task"}}`, call.body.Get("id"))
	case method == "message/stream", method == "tasks/resubscribe":
		call.emit(w, task(id, "input-required"))
	case method == "tasks/cancel":
		call.answer(w, task(id, "canceled"))
	case strings.HasSuffix(method, "Config/set"):
		call.answer(w, params.String())
	case strings.HasSuffix(method, "Config/list"):
		call.answer(w, "[]")
	default:
		call.answer(w, task(id, "working"))
	}
}

// seen returns the session of each call of a method.
func (a *agentCore) seen(method string) []string {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Clone(a.sessions[method])
}

// latest returns the session of the latest message/send.
func (a *agentCore) latest() string {
	sessions := append([]string{""}, a.seen("message/send")...)
	return sessions[len(sessions)-1]
}

// messageWith returns a new message that has the given further members.
func messageWith(members string) string {
	return rpc("message/send", fmt.Sprintf(`{"message":{"role":"user","messageId":%q,"parts":[%s]%s}}`, rand.Text(), textPart(rand.Text()), members))
}

func TestEveryCallAboutAnAgentCoreTaskReachesItsMachine(t *testing.T) {
	for name, first := range map[string]string{"with no context": "", "in the caller's context": `,"contextId":"ana@example.com"`} {
		t.Run(name, func(t *testing.T) {
			w, runtime := agentCoreWorld(t, "", "")
			r := w.send(messageWith(first), header(runtimeSessionHeader, strings.Repeat("mine", 10))).ok()
			id, contextID, session := r.get("result", "id").String(), r.get("result", "contextId").String(), runtime.latest()
			equal(t, "the caller had a say in the session", strings.Contains(session, "mine") || strings.Contains(session, "example"), false)

			about := `{"id":` + id + `}`
			for _, body := range []string{
				messageWith(`,"taskId":` + id), messageWith(`,"taskId":` + id + `,"contextId":` + contextID),
				messageWith(`,"contextId":` + contextID), messageWith(`,"referenceTaskIds":[` + id + `]`),
			} {
				w.send(body, inSession(rand.Text())).ok()
				equal(t, "the session of "+body, runtime.latest(), session)
			}
			w.post("/a2a/researcher/tasks:get", about).ok()
			w.post("/a2a/researcher", rpc("GetTask", about)).ok()
			contains(t, "a subscription", w.post("/a2a/researcher", rpc("tasks/resubscribe", about)).body, "input-required")
			w.post("/a2a/researcher/pushConfig:set", `{"taskId":`+id+`,"pushNotificationConfig":`+webhookConfig(newInbox(t))+`}`).ok()
			w.post("/a2a/researcher/pushConfig:list", about).ok()
			contains(t, "the context's tasks", w.post("/a2a/researcher/tasks:list", `{"contextId":`+contextID+`}`).ok().body, id)
			w.post("/a2a/researcher/tasks:cancel", about).ok()

			w.send(messageWith("")).ok()
			equal(t, "another conversation shares the session", runtime.latest() == session, false)
		})
	}
}

func TestAStreamedTaskKeepsItsAgentCoreSession(t *testing.T) {
	needsStreaming(t)
	w, _ := agentCoreWorld(t, "", "")
	s := w.streamAt("/a2a/researcher", strings.Replace(messageWith(""), "message/send", "message/stream", 1))
	s.advance()
	w.post("/a2a/researcher/tasks:get", `{"id":`+s.get("result", "id").String()+`}`).ok()
}

func TestNoTwoCallersShareAnAgentCoreSession(t *testing.T) {
	w, runtime := agentCoreWorld(t, "", "")
	same := messageWith("")
	var contextID string
	for _, key := range []string{"other", "planner"} {
		contextID = w.send(same, w.as(key), inSession("s"), header("Idempotency-Key", "k")).ok().get("result", "contextId").String()
		w.post("/a2a/researcher/tasks:list", "{}", w.as(key)).ok()
	}
	w.post("/a2a/researcher/tasks:list", `{"contextId":`+contextID+`}`, w.as("other")).ok()

	w.card("?refresh=true").ok()
	contains(t, "a health check", w.cli("agents", "check", "researcher"), "true")
	own := slices.Compact(slices.Concat(runtime.seen("GET"), runtime.seen("tasks/get")))
	equal(t, "the sessions of cards and checks", len(own), 1)

	all := slices.Concat(runtime.seen("message/send"), runtime.seen("tasks/list"), own)
	slices.Sort(all)
	equal(t, "the distinct sessions", len(slices.Compact(all)), 6)
}

func TestARetryOfAFirstMessageReachesTheSameMachine(t *testing.T) {
	w, runtime := agentCoreWorld(t, "", "")
	body := messageWith("")
	runtime.mu.Lock()
	runtime.down = true
	runtime.mu.Unlock()
	w.send(body).refused(503, "A2A_PEER_UNAVAILABLE")
	w.send(body).ok()
	equal(t, "the sessions of two tries", len(slices.Compact(runtime.seen("message/send"))), 1)

	// A stream's retry is answered with its task, which the gateway asks the agent for.
	stream := func() string {
		const params = `{"message":{"role":"user","messageId":%q,"parts":[]}}`
		return w.post("/a2a/researcher", rpc("message/stream", fmt.Sprintf(params, rand.Text())), header("Idempotency-Key", "k")).body
	}
	contains(t, "the first try", stream(), "input-required")
	contains(t, "the retry", stream(), `"working"`)
}

func TestASharedTaskIsReachedInItsOwnSessionByAnyCaller(t *testing.T) {
	w, runtime := agentCoreWorld(t, "shared-tasks: true", "")
	r := w.send(messageWith("")).ok()
	session := runtime.latest()
	w.post("/a2a/researcher/tasks:get", `{"id":`+r.get("result", "id").String()+`}`, w.as("other")).ok()
	w.send(messageWith(`,"contextId":`+r.get("result", "contextId").String()), w.as("other")).ok()
	equal(t, "the other caller's turn", runtime.latest(), session)
	w.send(messageWith(""), w.as("other")).ok()
	equal(t, "its own conversation shares the session", runtime.latest() == session, false)
}

func TestAnApprovedMessageKeepsItsAgentCoreSession(t *testing.T) {
	ops := newInbox(t)
	w, runtime := agentCoreWorld(t, "", approvalSettings(ops, ""))
	r := w.send(refundLater).ok()
	id, contextID := r.get("result", "id").Text(), r.get("result", "contextId").String()
	w.post("/a2a/researcher/pushConfig:set", `{"taskId":"`+id+`","pushNotificationConfig":`+webhookConfig(newInbox(t))+`}`).ok()
	w.decide(ops.link(), "approve", "")
	w.eventually("the agent is asked for the task", func() bool {
		w.post("/a2a/researcher/tasks:get", `{"id":"`+id+`"}`).ok()
		return len(runtime.seen("tasks/get")) > 0
	})
	equal(t, "a late retry's task", w.send(refundLater).ok().get("result", "id").Text(), id)
	w.send(strings.Replace(hello, `"role"`, `"contextId":`+contextID+`,"role"`, 1)).ok()
	all := slices.Concat(runtime.seen("message/send"), runtime.seen("tasks/get"), runtime.seen("tasks/pushNotificationConfig/set"))
	equal(t, "the distinct sessions", len(slices.Compact(all)), 1)
}

func TestTheGatewayCancelsAnAgentCoreTaskOnItsMachine(t *testing.T) {
	w, _ := agentCoreWorld(t, "", "")
	r := w.send(enveloped(messageWith(""), `{"root_task_id":"by-owner"}`)).ok()
	contains(t, "the owner's cancellation", w.post("/ledger/roots/by-owner/cancel", "").ok().get("cancelled_hops"), r.hopID())
	r = w.send(enveloped(messageWith(""), `{"root_task_id":"by-operator"}`)).ok()
	contains(t, "an operator's", must(admin.CancelRoot.Call(t.Context(), w.admin(), w.named("by-operator")))(t).Cancelled, r.hopID())
}

func TestThePlatformCanBeNamedAndIsOtherwiseOff(t *testing.T) {
	w := newWorld(t, "agents: [{id: researcher, endpoint: $PEER/a2a, protocol: '0.3'}, {id: hosted, endpoint: $PEER/a2a, protocol: '0.3', platform: AgentCore}]")
	w.send(hello, header(runtimeSessionHeader, strings.Repeat("mine", 10))).ok()
	equal(t, "another agent's session", w.peer.last().Header.Get(runtimeSessionHeader), "")
	w.post("/a2a/hosted/message:send", hello).ok()
	equal(t, "the hosted agent has a session", runtimeSessionRule.MatchString(w.peer.last().Header.Get(runtimeSessionHeader)), true)

	for setting, want := range map[string]string{
		"platform: vertex": "use one of agentcore", "forward-headers: [" + runtimeSessionHeader + "]": "cannot be forwarded",
	} {
		_, err := w.tryCLI("apply", w.save(w.file("agents: [{id: hosted, endpoint: $PEER, "+setting+"}]")))
		contains(t, setting, err, want)
	}
}
