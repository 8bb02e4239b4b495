package integration

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/hopgate/hopgate/shared/base/defaults"
)

// treeSize returns the size of a workload, which is smaller on the slow rig.
func treeSize(embedded, elsewhere int) int {
	if target == "embedded" {
		return embedded
	}
	return elsewhere
}

// finishesUsing plays a peer that completes each task at once, for so many tokens.
func (p *peer) finishesUsing(tokens int) {
	p.plays(func(w http.ResponseWriter, call peerCall) {
		call.answer(w, fmt.Sprintf(`{"kind":"task","id":%q,"contextId":%q,"status":{"state":"completed"},"metadata":{"delegation":{"usage":{"tokens":%d}}}}`,
			rand.Text(), rand.Text(), tokens))
	})
}

// treeWorld begins a tree whose first task stays open, and returns its holder's way to delegate.
func treeWorld(t *testing.T, budget string) (*world, func(to, body string, options ...option) *response) {
	w := newWorld(t, team)
	w.peer.worksOnEverything()
	w.send(enveloped(hello, `{"root_task_id":"job","budget":{`+budget+`}}`)).ok()
	return w, w.onward()
}

func treeJob(i int) string { return say("draft", fmt.Sprint("Draft section ", i)) }

func TestOrdinaryChildrenThatStateNoBudgetShareTheirParents(t *testing.T) {
	w, onward := treeWorld(t, `"tokens":100000`)
	w.peer.finishesUsing(5000)
	for i := range 20 {
		onward("writer", treeJob(i)).ok()
		contains(t, "what the child is told", w.peer.last().body, fmt.Sprintf(`"tokens":%d,`, 100000-5000*i))
	}
	onward("writer", treeJob(20)).refused(409, "A2A_TOKEN_BUDGET_EXCEEDED")
}

func TestOrdinaryFinishedJobsDoNotUseUpARootsFanOut(t *testing.T) {
	w := newWorld(t, "")
	w.peer.finishesUsing(1)
	for i := range treeSize(120, 40) {
		w.send(enveloped(treeJob(i), `{"root_task_id":"batch"}`)).ok()
	}
}

func TestOrdinaryWideTreeIsAdmittedAndPaged(t *testing.T) {
	width := treeSize(23, 4) // enough for a second page
	w, onward := treeWorld(t, "")
	for i := range width {
		w.peer.worksOnEverything()
		onward("writer", treeJob(i)).ok()
		leaf := w.onward()
		w.peer.finishesUsing(1)
		equal(t, "the leaves", race(width, func(j int) *response { return leaf("researcher", say("check", fmt.Sprint("Check claim ", j))) }),
			fmt.Sprintf("map[200:%d]", width))
	}
	hops, rows := 1+width+width*width, 0
	for cursor, more := "", true; more; more = cursor != "" {
		page := w.do(http.MethodGet, "/ledger/roots/job?cursor="+cursor, "").ok()
		contains(t, "the summary", page.body, fmt.Sprintf(`"admitted":%d,"open":%d,"used":{"tokens":%d}`, hops, 1+width, width*width))
		for range page.get("rows").Elements() {
			rows++
		}
		cursor = page.get("next_cursor").Text()
	}
	equal(t, "the rows", rows, hops)
	equal(t, "the hops that are drawn", strings.Count(w.cli("ledger", "tree", "job"), "→"), hops)
}

func TestOrdinaryChildrenSentAtOnceFitTheirStatedFanOut(t *testing.T) {
	children := treeSize(240, 24)
	w, onward := treeWorld(t, fmt.Sprintf(`"max_fanout":%d`, children))
	w.peer.finishesUsing(1)
	equal(t, "the answers", race(children, func(i int) *response { return onward("writer", treeJob(i)) }), fmt.Sprintf("map[200:%d]", children))
	onward("writer", treeJob(children)).refused(409, "A2A_FANOUT_EXCEEDED")
}

func TestAFloodOfOpenChildrenStops(t *testing.T) {
	_, onward := treeWorld(t, "")
	const batch = 10
	for sent := 0; sent < defaults.OpenChildren; sent += batch {
		equal(t, "the answers", race(batch, func(i int) *response { return onward("writer", treeJob(sent+i)) }), "map[200:10]")
	}
	onward("writer", treeJob(-1)).refused(409, "A2A_FANOUT_EXCEEDED")
}

func TestChildrenThatRaceForABudgetDoNotOverspendIt(t *testing.T) {
	_, onward := treeWorld(t, `"tokens":100`)
	got := race(20, func(i int) *response { return onward("writer", enveloped(treeJob(i), `{"budget":{"tokens":30}}`)) })
	equal(t, "the answers", got, "map[200:3 409A2A_TOKEN_BUDGET_EXCEEDED:17]")
}
