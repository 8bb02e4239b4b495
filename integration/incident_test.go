package integration

import (
	"crypto/rand"
	"fmt"
	"html"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/hopgate/hopgate/shared/serve/admin"
)

// busyWorld has had hops on many routes, refused for many reasons. It returns the ID
// of a session that is as long as one can be, and that of a hop over its budget.
func busyWorld(t *testing.T) (w *world, long, overspent string) {
	agents := []string{"researcher", "payments", "translator", "summarizer", "invoice-reconciliation-eu-west"}
	settings := `
keys:
  - {id: planner, agent: planner, sha256: $HASH_planner}
  - {id: support, agent: support, sha256: $HASH_support}
  - {id: researcher, agent: researcher, sha256: $HASH_researcher}
  - {id: reader, sha256: $HASH_reader, scopes: [a2a:read]}
  - {id: old, sha256: $HASH_old, expires: "2020-01-02T03:04:05Z"}
pii: {action: BLOCK}
policies: [{id: no-deletes, skill: "delete_*", action: DENY}]
agents:
  - {id: archive, endpoint: '$PEER/a2a', protocol: '0.3', status: disabled}`
	for _, id := range agents {
		settings += fmt.Sprintf("\n  - {id: %s, endpoint: '$PEER/%[1]s', protocol: '0.3'}", id)
	}
	w = newWorld(t, settings)
	call := func(from, to, body string, options ...option) *response {
		return w.post("/a2a/"+to+"/message:send", body, append(options, w.as(from))...)
	}
	for i, to := range agents {
		for j, from := range []string{"planner", "support", "researcher"} {
			for range max(12/(i+1)/(j+1), 1) {
				call(from, to, say("summarize", rand.Text()), inSession(fmt.Sprint("case-", i, j)))
			}
		}
	}
	for range 6 {
		call("support", "payments", say("delete_card", "Go"))
		call("planner", "summarizer", say("summarize", "Once more"), inSession("loop"))
	}
	w.cli("sessions", "release", "loop")
	call("planner", "researcher", hello, inSession("loop")).ok()
	w.cli("sessions", "kill", "loop")
	call("reader", "researcher", hello)
	call("old", "researcher", hello)
	call("planner", "archive", hello)
	call("planner", "nobody", hello)
	call("planner", "payments", say("pay", "To ann@example.com"))

	w.peer.answers(working)
	call("planner", "researcher", enveloped(hello, `{"root_task_id":"job","budget":{"money_usd":0.6}}`)).ok()
	chain := header("X-Hopgate-Chain", w.peer.last().Header.Get("X-Hopgate-Chain"))
	overspent = call("researcher", "payments", enveloped(say("pay", "Hi"), `{"budget":{"money_usd":1.5}}`), chain).hopID()

	w.peer.plays(failsWith(-32603))
	long = strings.Repeat("session-", 32)
	for range 3 {
		call("planner", "translator", say("translate", rand.Text()), inSession(long))
	}
	w.cli("sessions", "kill", long)
	w.export() // so that all are sealed
	return w, long, overspent
}

var (
	tableRow = regexp.MustCompile(`(?s)<tr [^>]*>(.*?)<td class="number soft">|<tr class="mark bad" id="loop[^>]*>.*?</tr>`)
	tag      = regexp.MustCompile(`(?s)<td class="number">.*?</td>|<[^>]*>`)
)

// rows returns the words of each row of a page's list of hops, without times.
func (s screen) rows() (rows []string) {
	for _, row := range tableRow.FindAllString(s.body, -1) {
		rows = append(rows, strings.Join(strings.Fields(html.UnescapeString(tag.ReplaceAllString(row, " "))), " "))
	}
	return rows
}

func TestTheConsoleTellsWhatHappenedInABusyWorkspace(t *testing.T) {
	w, _, _ := busyWorld(t)
	v := w.signedIn(w.Token())

	loop := v.view(w.page("sessions/show?id=loop"))
	equal(t, "the timeline", strings.Join(loop.rows(), "\n"), `Killed by root
planner → researcher Allowed summarize
Released by root
planner → summarizer Denied Session killed summarize
Killed for a loop: the hop below completes a repetition planner → summarizer Denied Loop detected summarize`+
		strings.Repeat("\nplanner → summarizer Allowed summarize", 4))
	contains(t, "a session that no hop has named", v.view(w.page("sessions/show?id=typo")).body, ">Never seen<")

	for query, want := range map[string]int{
		"hops?code=Policy+denied": 6, "hops?code=a2a_policy_denied": 6, "hops?code=PII+detected": 1, "hops?code=Agent+error&decision=failed": 3,
		"hops?agent=support&decision=denied": 6, "hops?agent=payments&code=Policy+denied": 6, "hops?source=payments": 0,
		"hops?source=support&target=payments": 9,
	} {
		equal(t, "the rows of "+query, len(v.view(w.page(query)).rows()), want)
	}
	contains(t, "events by their words", v.view(w.page("audit?type=Session+released")).body, "<b>Session released</b>")

	stats := must(admin.Stats.Call(t.Context(), w.admin(), admin.Period{Workspace: w.workspace}))(t)
	contains(t, "the routes", stats.Routes, "{support payments 9 6 0}", "{planner translator 7 0 3}")
	overview := v.view(w.page("overview")).body
	equal(t, "the reasons shown", strings.Count(overview, `href="hops?code=`), len(stats.Refusals))
	equal(t, "the routes shown", strings.Count(overview, `<span class="volume">`), len(stats.Routes))
	contains(t, "the overview", overview, fmt.Sprint(len(stats.Refusals)-7, " more, with"), "quieter routes")
}

func TestEveryErrorOfTheConsoleIsOneOfItsPages(t *testing.T) {
	w := newWorld(t, "")
	v := w.signedIn(w.Token())
	for want, s := range map[string]screen{
		"Nothing is here":           v.view(w.page("agents/researcher/delete")),
		"There is no such page":     v.request(http.MethodPut, w.page("keys"), nil),
		"That was not done":         v.submit(w.page("keys/none/revoke"), nil),
		"This page cannot be shown": v.view(w.page("overview?window=year")),
	} {
		contains(t, s.url.Path, s.body, want, `aria-label="Sections"`, "Open the console")
	}
}

func TestARestartOrASaveDoesNotEnableADisabledAgent(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	process := startProcess(t, dir)
	w := worldOn(t, process)
	restartWith := func(settings string) {
		equal(t, "the exit", process.Close(), nil)
		equal(t, "saving the file", os.WriteFile(filepath.Join(dir, "hopgate.yaml"), []byte(w.file(settings)), 0o600), nil)
		process = startProcess(t, dir)
		w.Deployment = process
	}
	restartWith("agents: [{id: researcher, endpoint: $PEER, protocol: '0.3', status: disabled}]")
	restartWith("")
	w.send(hello).ok()

	w.cli("agents", "disable", "researcher")
	restartWith("pii: {action: REDACT}")
	w.send(hello).refused(403, "A2A_AGENT_INACTIVE")

	w.apply("")
	restartWith("")
	w.send(hello).ok()
}
