package integration

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/audit/search"
	"github.com/hopgate/hopgate/shared/serve/admin"
)

func hopIDs(page admin.HistoryPage) (ids string) {
	for _, entry := range page.Items {
		ids += entry.Event.HopID
	}
	return ids
}

func TestHopsAreFoundPagedAndExplained(t *testing.T) {
	w := newWorld(t, refunds)
	client, session := w.byContract(), "ana@example.com"
	first := w.send(say("summarize", "Write to bo@example.com"), inSession(session)).ok()
	denied := w.send(say("delete_all", "Hi"), inSession(session)).refused(403, "A2A_POLICY_DENIED")
	last := w.send(hello).ok()

	all := admin.Search{Paged: admin.Paged{Workspace: w.workspace}, Wait: true}
	hops := func(s admin.HopSearch) admin.HistoryPage { return must(admin.ListHops.Call(t.Context(), client, s))(t) }
	equal(t, "the denied hops", hopIDs(hops(admin.HopSearch{Search: all, Decision: search.Denied})), denied.hopID())
	bySession, paged := all, all
	bySession.Session, paged.Limit = session, 2
	equal(t, "the session's hops", hopIDs(hops(admin.HopSearch{Search: bySession})), denied.hopID()+first.hopID())
	page := hops(admin.HopSearch{Search: paged})
	paged.From = page.Next
	equal(t, "two pages", hopIDs(page)+"/"+hopIDs(hops(admin.HopSearch{Search: paged})), last.hopID()+denied.hopID()+"/"+first.hopID())
	paged.From = "?"
	_, err := admin.ListHops.Call(t.Context(), client, admin.HopSearch{Search: paged})
	contains(t, "a bad cursor", err, "A2A_INVALID_PARAMS")

	contains(t, "the verdicts", must(admin.ShowHop.Call(t.Context(), client, w.named(denied.hopID())))(t).Verdicts,
		"policy DENY, by no-deletes", "denied, A2A_POLICY_DENIED")
	contains(t, "the detail", w.cli("hops", "show", first.hopID()), "1 EMAIL", "A2A_HOP_INTENT", "HTTP 200")
	equal(t, "the timeline's lines", strings.Count(w.cli("sessions", "timeline", session), "A2A_HOP_"), 4)
	equal(t, "the lines of a short list", strings.Count(w.cli("hops", "list", "-n", "2", "--since", "1h"), "\n"), 3)
	events := must(admin.ListEvents.Call(t.Context(), client, admin.EventSearch{Search: all, Type: audit.KeyCreated, Operator: "root"}))(t)
	equal(t, "the keys that root created", len(events.Items), 2)
	w.eventually("the statistics count the hops", func() bool {
		total := must(admin.Stats.Call(t.Context(), client, admin.Period{Workspace: w.workspace, Window: search.Day}))(t).Total
		return total.Allowed == 2 && total.Denied == 1
	})

	in := admin.InWorkspace{Workspace: w.workspace}
	verified, status := must(admin.VerifyChain.Call(t.Context(), client, in))(t), must(admin.ShowChain.Call(t.Context(), client, in))(t)
	equal(t, "the chain", fmt.Sprint(verified.Verified, verified.Summary.Events, status.LastSeq), fmt.Sprint(true, len(w.trail()), len(w.trail())))
}

func TestACallersTextCannotDriveTheTerminal(t *testing.T) {
	w := newWorld(t, "")
	id := w.send(say("sum\u202emary", "Hi")).hopID()
	for _, args := range [][]string{{"hops", "list"}, {"hops", "list", "--json"}, {"hops", "show", id}} {
		contains(t, fmt.Sprint(args), w.cli(args...), `sum\u202emary`)
	}
}

func TestTailPrintsEachHopOnce(t *testing.T) {
	w := newWorld(t, "")
	cmd := exec.CommandContext(t.Context(), binary, "hops", "tail", "-w", w.workspace, "--json")
	cmd.Env = append(os.Environ(), "HOPGATE_URL="+w.URL(), "HOPGATE_TOKEN="+w.Token())
	lines := bufio.NewScanner(must(cmd.StdoutPipe())(t))
	sent := w.send(hello).ok()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	for i := range 3 {
		lines.Scan()
		contains(t, "the next line", lines.Text(), sent.hopID())
		if i < 2 {
			sent = w.send(hello).ok()
		}
	}
	equal(t, "interrupting it", cmd.Process.Signal(os.Interrupt), nil)
	equal(t, "there is another line", lines.Scan(), false)
	equal(t, "its end", cmd.Wait(), nil)
}

func TestCardFetchesThatWentWellAreListedOnlyOnRequest(t *testing.T) {
	w := newWorld(t, "")
	failed := w.card("").refused(502, "A2A_CARD_UNAVAILABLE").hopID()
	w.publishCard("", "")
	fetched, sent := w.card("?refresh=true").ok().hopID(), w.send(hello).ok().hopID()
	console := w.signedIn(w.Token())
	for _, c := range []struct{ flags, query, want string }{
		{"", "", "true false true"},
		{"--supporting", "supporting=true", "true true true"},
		{"--decision allowed", "decision=allowed", "false false true"},
		{"--decision failed", "decision=failed", "true false false"},
		{"--code A2A_CARD_UNAVAILABLE", "code=A2A_CARD_UNAVAILABLE", "true false false"},
	} {
		for _, list := range []string{w.cli(strings.Fields("hops list " + c.flags)...), console.view(w.page("hops?" + c.query)).body} {
			equal(t, "the hops for "+c.flags,
				fmt.Sprint(strings.Contains(list, failed), strings.Contains(list, fetched), strings.Contains(list, sent)), c.want)
		}
	}
}
