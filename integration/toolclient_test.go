package integration

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/base/sse"
)

// toolCrew has two agents and a tool server, all played by the peer.
var toolCrew = toolCrewWith("")

func toolCrewWith(settings string) string {
	return crewOf("researcher", "writer") + "  - {id: tools, endpoint: $PEER/tools, protocol: mcp, " + settings + "}\n"
}

const toolDone = `{"content":[{"type":"text","text":"Done"}]}`

func toolWorld(t *testing.T, settings string) *world {
	w := newWorld(t, toolCrew+settings)
	w.peer.answers(toolDone)
	return w
}

// callTool returns a call in a revision with sessions.
func callTool(name, arguments string) string {
	return rpc("tools/call", fmt.Sprintf(`{"name":%q,"arguments":%s}`, name, arguments))
}

// withParam sets a request's parameter to some JSON.
func withParam(body, value string, path ...string) string {
	return rawjson.MustParse(body).With(rawjson.MustParse(value), append([]string{"params"}, path...)...).String()
}

// stateless puts a request in revision 2026-07-28, from a client with the given capabilities.
func stateless(body, capabilities string) string {
	body = withParam(body, `"2026-07-28"`, "_meta", "io.modelcontextprotocol/protocolVersion")
	return withParam(body, capabilities, "_meta", "io.modelcontextprotocol/clientCapabilities")
}

const takesTasks = `{"extensions":{"io.modelcontextprotocol/tasks":{}}}`

var takesStreams = header("Accept", "application/json, text/event-stream")

// A toolAnswer is a response of which the body is its last message.
type toolAnswer struct {
	*response
	before []string // the messages that came ahead of that
}

// mcp posts to the tool server as a stock client would.
func (w *world) mcp(body string, options ...option) toolAnswer {
	w.Helper()
	a := toolAnswer{response: w.post("/mcp/tools", body, append([]option{takesStreams}, options...)...)}
	if a.header.Get("Content-Type") == sse.ContentType {
		for event, err := range sse.Read(strings.NewReader(a.body)) {
			equal(w, "reading the stream", err, nil)
			a.before = append(a.before, string(event.Data))
		}
		if last := len(a.before) - 1; last >= 0 {
			a.before, a.body = a.before[:last], a.before[last]
		}
	}
	return a
}

func (w *world) holdTool(body string, options ...option) <-chan toolAnswer {
	answer := make(chan toolAnswer, 1)
	go func() { answer <- w.mcp(body, options...) }()
	return answer
}

// done checks that a tool has answered, and has not been refused.
func (a toolAnswer) done() toolAnswer {
	a.t.Helper()
	if a.ok(); a.get("result", "isError").IsSet() {
		a.t.Errorf("got %.500s; want a tool's answer", a.body)
	}
	return a
}

// stopped checks that a model could read the refusal.
func (a toolAnswer) stopped(code string, details ...string) toolAnswer {
	a.t.Helper()
	a.ok()
	equal(a.t, "isError in "+a.body, a.get("result", "isError"), rawjson.True)
	contains(a.t, "the result", a.get("result", "content"), append(details, code+": ")...)
	return a
}

// listed returns the names or URIs in a list.
func (a toolAnswer) listed(member, name string) string {
	a.t.Helper()
	var names []string
	for entry := range a.ok().get("result", member).Elements() {
		names = append(names, entry.Get(name).Text())
	}
	return strings.Join(names, " ")
}

// say writes messages to a stream, with $ID for the call's own ID.
func (c peerCall) say(w http.ResponseWriter, messages ...string) {
	w.Header().Set("Content-Type", sse.ContentType)
	for _, message := range messages {
		fmt.Fprintf(w, "event: message\ndata: %s\n\n", strings.ReplaceAll(message, "$ID", c.body.Get("id").String()))
	}
	_ = http.NewResponseController(w).Flush()
}

func toolResult(result string) string { return `{"jsonrpc":"2.0","id":$ID,"result":` + result + `}` }

func progress(text string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","method":"notifications/progress","params":{"progressToken":1,"progress":1,"message":%q}}`, text)
}

// answersBy has the peer answer each method with its result. It accepts whatever has no
// ID, and answers any other method as a tool would.
func (p *peer) answersBy(results map[string]string) {
	p.plays(func(w http.ResponseWriter, call peerCall) {
		method := call.body.Get("method").Text()
		if method == "initialize" {
			w.Header().Set("Mcp-Session-Id", serverSession)
		}
		if method == "" || call.body.Get("id").IsZero() {
			w.WriteHeader(http.StatusAccepted)
			return
		}
		call.answer(w, cmp.Or(results[method], toolDone))
	})
}

const serverSession = "the-servers-own-session"

// connect begins a session.
func (w *world) connect(options ...option) option {
	w.Helper()
	return header("Mcp-Session-Id", w.mcp(rpc("initialize", `{"protocolVersion":"2025-11-25"}`), options...).ok().header.Get("Mcp-Session-Id"))
}
