//go:build interop

package interop

import (
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
)

func TestWorkPassesThroughEachFramework(t *testing.T) {
	for _, m := range middles {
		t.Run(m.name, func(t *testing.T) {
			t.Parallel()
			team := newTeam(t, m)
			t.Run("the budget and the trace follow it", func(t *testing.T) { team.followOneTask(t, m) })
			t.Run("each turn has its own chain", func(t *testing.T) { team.followTwoTurns(t, m) })
			for _, client := range clients {
				t.Run(client.name, func(t *testing.T) { team.callWith(t, client) })
			}
		})
	}
}

func TestTheInstrumentedAgentHasNoLineAboutHopgate(t *testing.T) {
	for _, path := range []string{"sdk10/otel_agent.py", "sdk10/relay.py", "sdk10/echo.py", "harness.py"} {
		source := strings.ToLower(read(t, "python/"+path))
		if source == "" || strings.Contains(source, "hopgate") || strings.Contains(source, "baggage") {
			t.Errorf("%s is missing, or knows of the chain", path)
		}
	}
}

func (team *team) followOneTask(t *testing.T, m middle) {
	done, trace := team.send(t, "one", "Oslo", answer{})
	equal(t, "the state", done.state(), "completed")
	wantResearch(t, done.said(), "Oslo")
	equal(t, "the researcher's trace", team.researchersTrace(), trace)

	tokens, children := team.ledger(t, "one")
	equal(t, "the middle agent's delegates", children, 1)
	equal(t, "the tokens that it reported", tokens, m.tokens)
}

// Each turn arrives with a trace ID of its own, which only that turn's chain can
// take on to the researcher.
func (team *team) followTwoTurns(t *testing.T, m middle) {
	var first answer
	if m.asks {
		first, _ = team.send(t, "two", "ask", answer{})
		equal(t, "the first turn's state", first.state(), "input-required")
	} else {
		first, _ = team.send(t, "two", "Oslo", answer{})
		first.ID = "" // its second turn is a new task in the same context
	}
	second, trace := team.send(t, "two", "Bergen", first)
	wantResearch(t, second.said(), "Bergen")
	equal(t, "the context", second.ContextID, first.ContextID)
	equal(t, "the researcher's trace", team.researchersTrace(), trace)

	if strings.HasPrefix(m.name, "python") { // these spend as much in each turn
		tokens, _ := team.ledger(t, "two")
		equal(t, "the tokens of both turns", tokens, 2*m.tokens)
	}
}

func (team *team) callWith(t *testing.T, c client) {
	p := pair{T: t, client: c, agent: agent{name: "middle"}, key: team.key}
	for _, op := range []string{"send", "stream"} {
		text := op + " from " + c.name
		done, said := p.do(op, p.params(message{text: text}))
		equal(t, op+": the state", done.state(), "completed")
		wantResearch(t, said, text)

		read, _ := p.do("get", about(done))
		equal(t, "the state that is read", read.state(), "completed")
	}
}

// wantResearch ignores the line breaks that frameworks put between parts.
func wantResearch(t *testing.T, said, text string) {
	t.Helper()
	if want := text + strings.Join(signature, ""); !strings.Contains(strings.ReplaceAll(said, "\n", ""), want) {
		t.Errorf("the agent said %q; want %q in it", said, want)
	}
}

// send sends a message with a budget, and returns the task and the trace ID.
func (team *team) send(t *testing.T, root, text string, after answer) (answer, string) {
	t.Helper()
	ids := fmt.Sprintf(`"messageId":%q`, rand.Text())
	for name, id := range map[string]string{"taskId": after.ID, "contextId": after.ContextID} {
		if id != "" {
			ids += fmt.Sprintf(`,%q:%q`, name, id)
		}
	}
	var reply struct{ Result answer }
	header := team.request(t, http.MethodPost, "/a2a/middle", &reply, fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":"message/send","params":{
		"message":{"kind":"message","role":"user",%s,"parts":[{"kind":"text","text":%q}]},
		"configuration":{"blocking":true},"metadata":{"delegation":{"root_task_id":%q,"budget":{"tokens":50000}}}}}`,
		ids, text, root))
	return reply.Result, header.Get("X-Trace-Id")
}

// ledger returns what the middle agent reported under a root, and how many hops its first task made.
func (team *team) ledger(t *testing.T, root string) (tokens int64, children int) {
	t.Helper()
	var view struct {
		Hops []struct{ Children []struct{} }
		Rows []struct{ Usage struct{ Tokens int64 } }
	}
	team.request(t, http.MethodGet, "/ledger/roots/"+root, &view, "")
	for _, row := range view.Rows {
		tokens = max(tokens, row.Usage.Tokens)
	}
	return tokens, len(view.Hops[0].Children)
}

func (team *team) request(t *testing.T, method, path string, into any, body string) http.Header {
	t.Helper()
	request, _ := http.NewRequestWithContext(t.Context(), method, gateway.URL+path, strings.NewReader(body)) // the gateway's URL is well formed
	request.Header = http.Header{"Authorization": {"Bearer " + team.key}, "Content-Type": {"application/json"}}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err == nil {
		err = json.Unmarshal(text, into, json.MatchCaseInsensitiveNames(true))
	}
	if err != nil || strings.Contains(string(text), `"error":`) {
		t.Fatalf("%s: %v: %s", path, err, text)
	}
	return response.Header
}
