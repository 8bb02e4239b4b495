package integration

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/base/rawjson"
)

// Cards are often wrong or silent about their own version, address and abilities.

const (
	wellKnown = "/.well-known/agent-card.json"
	byCard    = "agents: [{id: researcher, endpoint: $PEER/calc}]"
)

func card03(url string) string {
	return fmt.Sprintf(`{"name":"R","url":%q,"protocolVersion":"0.3.0"}`, url)
}

func card10(url, binding, version string) string {
	return fmt.Sprintf(`{"name":"R","supportedInterfaces":[{"url":%q,"protocolBinding":%q,"protocolVersion":%q}]}`, url, binding, version)
}

// speaksOnly plays a peer with one version at one path. Elsewhere it answers with a status.
func (p *peer) speaksOnly(version, path string, elsewhere int) {
	p.plays(func(w http.ResponseWriter, call peerCall) {
		method := call.body.Get("method").Text()
		switch {
		case call.URL.Path != path:
			w.Header().Set("Location", path)
			w.WriteHeader(elsewhere)
		case call.Header.Get("A2A-Version") != version || strings.Contains(method, "/") != (version == "0.3"):
			fmt.Fprint(w, `{"jsonrpc":"2.0","id":null,"error":{"code":-32601,"message":"Method not found"}}`)
		case method == "message/stream":
			call.emit(w, working, finished)
		case version == "0.3":
			call.answer(w, completedTask("t", "Done"))
		case method == "SendStreamingMessage":
			call.emit(w, `{"task":`+task10+`}`)
		case method == "GetTask":
			call.answer(w, task10)
		default:
			call.answer(w, `{"task":`+task10+`}`)
		}
	})
}

func TestAnAgentIsReachedWhateverItsCardSays(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		agent, card   string // the agent's settings, and its card
		version, path string // that it serves
		elsewhere     int
		atOnce        bool
	}{
		"the card has the slash":            {"/calc", card03("$PEER/calc/"), "0.3", "/calc/", 307, true},
		"only the endpoint has it":          {"/calc/", card03("$PEER/calc"), "0.3", "/calc", 307, true},
		"the slash, with the protocol set":  {"/calc, protocol: '0.3'", card03("$PEER/calc/"), "0.3", "/calc/", 307, false},
		"a slash that is always appended":   {"/calc", card03("$PEER/calc/"), "0.3", "/calc", 404, false},
		"the address that it binds":         {"/calc", card03("http://0.0.0.0:9000/calc/"), "0.3", "/calc/", 307, true},
		"an internal host":                  {"/calc", card03("http://agent.invalid:8080/agents/remote"), "0.3", "/calc", 404, true},
		"the right path on a wrong host":    {"/calc", card03("http://agent.invalid/calc/rpc"), "0.3", "/calc/rpc", 405, false},
		"a relative URL":                    {"/calc", card03("/calc/rpc"), "0.3", "/calc/rpc", 404, true},
		"the URL of the card itself":        {"/calc", card03("$PEER/calc/agent.json"), "0.3", "/calc", 405, false},
		"1.0 declared as 0.3":               {"/calc", card03("$PEER/calc"), "1.0", "/calc", 404, false},
		"0.3 declared as 1.0":               {"/calc", card10("$PEER/calc", "JSONRPC", "1.0"), "0.3", "/calc", 404, false},
		"1.0 and no card":                   {"/calc", "", "1.0", "/calc", 404, false},
		"1.0 and a card that is unreadable": {"/calc", `{"name":"R","capabilities":[]}`, "1.0", "/calc", 404, false},
		"a wrong version and address":       {"/calc", card03("$PEER/calc/"), "1.0", "/calc", 404, false},
		"other spellings":                   {"/calc", card10("$PEER/calc", "json-rpc", "v1"), "1.0", "/calc", 404, true},
		"the version of JSON-RPC":           {"/calc", card10("$PEER/calc", "", "2.0"), "1.0", "/calc", 404, true},
		"0.2":                               {"/calc", card10("$PEER/calc", "JSONRPC", "0.2.6"), "0.3", "/calc", 404, true},
		"1.1":                               {"/calc", card10("$PEER/calc", "JSONRPC", "1.1"), "1.1", "/calc", 404, true},
	} {
		for way, call := range map[string]func(*world) string{
			"send":   func(w *world) string { return w.send(hello).body },
			"stream": func(w *world) string { return w.streamAt(endpoint, rpc("SendStreamingMessage", message10)).all() },
		} {
			t.Run(name+"/"+way, func(t *testing.T) {
				w := newWorld(t, "agents:\n  - endpoint: $PEER"+strings.Replace(c.agent, ", ", "\n    ", 1)+"\n    id: researcher")
				w.peer.serves(wellKnown, strings.ReplaceAll(c.card, "$PEER", w.peer.URL))
				w.peer.speaksOnly(c.version, c.path, c.elsewhere)
				contains(t, "the answer", strings.ToLower(call(w)), "completed")
				before := len(w.peer.calls())
				equal(t, "the first try was right", before == 1, c.atOnce)
				contains(t, "the next answer", strings.ToLower(call(w)), "completed")
				if target == "embedded" { // each instance learns for itself
					w.peer.wantCalls(before + 1)
				}
			})
		}
	}
}

// An agent can act on a message, and then pass on what its own downstream call met.
func TestAMessageThatTheAgentMayHaveActedOnIsNotSentAgain(t *testing.T) {
	t.Parallel()
	failure := func(code int) string { return fmt.Sprintf(`{"error":{"code":%d,"message":"From downstream"}}`, code) }
	for name, c := range map[string]struct {
		status       int
		answer, want string
	}{
		"-32600": {200, failure(-32600), "From downstream"},
		"-32601": {200, failure(-32601), "From downstream"},
		"-32009": {400, failure(-32009), "From downstream"},
		"-32603": {200, failure(-32603), "From downstream"},
		"400":    {400, "", "HTTP 400"},
		"404":    {404, "", "HTTP 404"},
		"422":    {422, `{"detail":"No such city"}`, "HTTP 422"},
		"303":    {303, "", "A2A_PEER_REDIRECT"},
	} {
		for _, hasTasks := range []bool{true, false} {
			t.Run(fmt.Sprint(name, "/", hasTasks), func(t *testing.T) {
				w := newWorld(t, byCard)
				w.peer.serves(wellKnown, card03(w.peer.URL+"/calc/rpc"))
				w.peer.plays(func(rw http.ResponseWriter, call peerCall) { // in either version, at any path
					if hasTasks && !call.body.Get("params", "message").IsSet() {
						fmt.Fprint(rw, failure(-32001))
						return
					}
					rw.WriteHeader(c.status)
					fmt.Fprint(rw, c.answer)
				})
				contains(t, "the reply", w.send(hello).body, c.want)
				contains(t, "the stream", w.post(endpoint, helloStream).body, c.want)
				equal(t, "the messages at the agent", w.messagesAtPeer(), 2)
			})
		}
	}
}

func TestAnApprovedMessageThatWasNotUnderstoodCanStillBeRetried(t *testing.T) {
	w, ops := approvalWorld(t, "", byCard)
	var taken atomic.Int64
	w.peer.plays(func(rw http.ResponseWriter, call peerCall) {
		switch method := call.body.Get("method").Text(); {
		case method == "GetTask":
			fmt.Fprint(rw, `{"error":{"code":-32001}}`)
		case method != "SendMessage":
			fmt.Fprint(rw, `{"error":{"code":-32601}}`)
		case taken.Add(1) == 1:
			rw.WriteHeader(http.StatusServiceUnavailable)
		default:
			call.answer(rw, `{"task":`+task10+`}`)
		}
	})
	held := w.hold(refund)
	w.decide(ops.link(), "approve", "")
	contains(t, "the first answer", (<-held).body, "HTTP 503")
	w.eventually("the message is taken", func() bool { return strings.Contains(w.send(refund).body, "completed") })
	equal(t, "the tries that the agent understood", taken.Load(), 2)
}

func TestACheckFindsTheVersionThatAnAgentSpeaks(t *testing.T) {
	w := newWorld(t, "agents: [{id: researcher, endpoint: $PEER/calc}, {id: fixed, endpoint: $PEER/calc, protocol: '0.3'}]")
	w.peer.serves(wellKnown, card03(w.peer.URL+"/other"))
	w.peer.speaksOnly("1.0", "/calc", 404)
	contains(t, "the reply when the settings leave no choice", w.post("/a2a/fixed", hello).body, "Method not found")
	w.peer.wantCalls(1)
	contains(t, "a check of an agent whose card is wrong", w.cli("agents", "check", "researcher"), "true", "1.0")
}

func TestAGuardedCardWorksAtOnce(t *testing.T) {
	for name, auth := range map[string]string{
		"stored": "{scheme: HTTP, credential-env: CREDENTIAL}", "no scheme": "{credential-env: CREDENTIAL}", "delegated": "{mode: DELEGATED}",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := worldOn(t, deployment)
			guard := newServer(t, http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
				if r.Header.Get("Authorization") != "Bearer "+credential {
					rw.WriteHeader(http.StatusUnauthorized)
					return
				}
				w.peer.ServeHTTP(rw, r)
			}))
			w.peer.serves(wellKnown, card10(guard.URL+"/calc", "JSONRPC", "1.0"))
			w.peer.speaksOnly("1.0", "/calc", 404)
			w.apply("agents: [{id: researcher, endpoint: '" + guard.URL + "/calc', auth: " + auth + "}]")
			user := header("X-Delegated-Authorization", "Bearer "+credential)
			w.card("", user).ok()
			w.send(hello, user).ok()
			if name != "delegated" {
				w.peer.wantCalls(1)
			} else {
				w.card("", header("X-Delegated-Authorization", "Bearer another-user")).refused(502, "A2A_CARD_UNAVAILABLE")
			}
		})
	}
}

func TestAnAgentWithoutTheExtendedCardItDeclaresHasItsPublicOneServed(t *testing.T) {
	w := newWorld(t, "agents: [{id: researcher, endpoint: $PEER/a2a, auth: {scheme: HTTP, credential-env: CREDENTIAL}}]")
	w.publishCard("Public", `,"supportsAuthenticatedExtendedCard":true`)
	var r *response
	for _, c := range []struct {
		status int
		answer string
	}{
		{200, `{"error":{"code":-32007}}`}, {501, `{"error":{"code":-32004}}`},
		{200, `{"error":{"code":-32601}}`}, {200, `{"result":null}`}, {404, "Not found"},
	} {
		w.peer.writes(c.status, jsonType, c.answer)
		r = w.card("?refresh=true").ok()
		contains(t, "the card after "+c.answer, r.body, "Public", `"x-hopgate-card-kind":"PUBLIC"`)
	}
	equal(t, "the call for it", w.post(endpoint, rpc("GetExtendedAgentCard", "{}")).ok().get("result", "description").Text(), "Public")
	equal(t, "the reason in the event", w.trail().of(r)[audit.CardDiscovered].ExtendedSkipped, "NOT_CONFIGURED")
	w.peer.writes(http.StatusInternalServerError, jsonType, "")
	w.card("?refresh=true").refused(502, "A2A_CARD_UNAVAILABLE")
}

func TestTheCardIsServedAtTheOldPathAndInTheShapeAskedFor(t *testing.T) {
	w := newWorld(t, "")
	w.publishCard("", `,"supportsAuthenticatedExtendedCard":true`)
	old := w.do(http.MethodGet, endpoint+"/.well-known/agent.json", "").ok()
	equal(t, "the URL at the old path", old.get("url").Text(), w.URL()+endpoint)
	w.do(http.MethodGet, endpoint+"/.well-known/agent.json", "", w.as("nobody")).refused(401, "A2A_UNAUTHENTICATED")
	w.do(http.MethodGet, "/a2a/.well-known/agent.json", "").refused(404, "A2A_ROUTE_NOT_FOUND", "slash")
	equal(t, "the version for a 0.3 caller", w.card("", header("A2A-Version", "0.3")).ok().get("protocolVersion").Text(), "0.3.0")

	for _, card := range []rawjson.Value{
		w.card("", header("A2A-Version", "1.0")).ok().get(),
		w.card("?A2A-Version=1.1").ok().get(),
		w.post(endpoint, rpc("GetExtendedAgentCard", "{}")).ok().get("result"),
	} {
		var names []string
		for name := range card.Members() {
			names = append(names, name)
		}
		equal(t, "the members", strings.Join(names, " "),
			"name description version capabilities defaultInputModes defaultOutputModes skills supportedInterfaces securitySchemes securityRequirements signatures")
		equal(t, "the scheme's 0.3 type", card.Get("securitySchemes", "hopgate", "type"), rawjson.Value{})
	}
}

func TestAFieldOfTheWrongTypeIsNamed(t *testing.T) {
	w := newWorld(t, "")
	for members, want := range map[string]string{
		`"capabilities":["streaming"]`:                "capabilities has the wrong type; it must be an object",
		`"capabilities":{"streaming":"yes"}`:          "capabilities.streaming has the wrong type; it must be true or false",
		`"skills":[{"id":"a"},{"id":"b","tags":"x"}]`: "skills[1].tags has the wrong type; it must be a list",
		`"protocolVersion":1`:                         "protocolVersion has the wrong type; it must be a string",
		`"securitySchemes":{"jo.doe@example.com":7}`:  "a value in securitySchemes has the wrong type",
	} {
		w.peer.serves(wellKnown, `{"name":"R",`+members+`}`)
		w.card("?refresh=true").refused(502, "A2A_CARD_UNAVAILABLE", want)
	}
}

func TestWhat11AddsPassesBetweenItsCallersAndAgents(t *testing.T) {
	const task = `{"id":"t","contextId":"c","status":{"state":"TASK_STATE_WORKING"},"generation":"3"}`
	v11 := header("A2A-Version", "1.1")
	for _, binding := range []string{"JSONRPC", "HTTP+JSON"} {
		t.Run(binding, func(t *testing.T) {
			w := newWorld(t, byCard)
			offer := `{"url":"` + w.peer.URL + `/calc","protocolBinding":"` + binding + `","protocolVersion":"1.%d"}`
			w.peer.serves(wellKnown, fmt.Sprintf(`{"name":"R","supportedInterfaces":[`+offer+`,`+offer+`]}`, 0, 1))
			answers := func(result string) {
				if binding == "JSONRPC" {
					result = envelope(result)
				}
				w.peer.writes(http.StatusOK, jsonType, result)
			}
			contains(t, "the card", w.card("", v11).ok().body, `"protocolVersion":"1.1"`)

			answers(`{"task":` + task + `}`)
			w.post(endpoint, rpc("SendMessage", message10)).ok()
			equal(t, "the version for a 1.0 caller", w.peer.last().Header.Get("A2A-Version"), "1.0")
			guarded := `{"configuration":{"ifGenerationMatch":"2"},` + message10[1:]
			equal(t, "the generation", w.post(endpoint, rpc("SendMessage", guarded), v11).ok().get("result", "task", "generation").Text(), "3")
			equal(t, "the version for a 1.1 caller", w.peer.last().Header.Get("A2A-Version"), "1.1")
			contains(t, "the peer's request", w.peer.last().body, `"ifGenerationMatch":"2"`)

			answers(task)
			w.do(http.MethodGet, endpoint+"/rest/tasks/t?currentGeneration=2", "", v11).ok()
			seen := w.peer.last()
			equal(t, "the long poll", seen.body.Get("params", "currentGeneration").String()+seen.URL.Query().Get("currentGeneration"), "2")

			if w.peer.writes(http.StatusOK, jsonType, `{"error":{"code":-32010,"message":"Stale"}}`); binding != "JSONRPC" {
				w.peer.writes(http.StatusConflict, jsonType,
					`{"error":{"code":409,"details":[{"domain":"a2a-protocol.org","reason":"TASK_GENERATION_MISMATCH"}]}}`)
			}
			contains(t, "the error", w.post(endpoint, rpc("SendMessage", guarded), v11).body, "-32010")
			r := w.post(endpoint+"/rest/message:send", guarded, v11)
			contains(t, "the error over REST", fmt.Sprint(r.status, r.body), "409{", "ABORTED", "TASK_GENERATION_MISMATCH")
		})
	}
	t.Run("0.3", func(t *testing.T) {
		w := newWorld(t, "")
		w.post(endpoint, rpc("SendMessage", message10), v11).ok()
		equal(t, "the peer's version", w.peer.last().Header.Get("A2A-Version"), "0.3")
	})
}
