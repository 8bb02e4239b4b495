//go:build interop

package integration

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/control/push"
)

// tabAt opens one of the workspace's pages as the root operator, and returns its text.
func (w *world) tabAt(path string, width int64) (tab, string) {
	w.Helper()
	b := w.openTab(width, 900)
	b.goTo(w.page(path))
	b.fill("Operator token", w.Token())
	return b, b.press("Sign in")
}

// comesToSay returns the page's visible text once it holds the words, with nobody
// reloading it. A page that is being replaced has none.
func (b tab) comesToSay(words string) (text string) {
	b.Helper()
	b.eventually("the page says "+words, func() bool {
		text, _ = chromedp.Run(b.ctx, chromedp.Evaluate[string](`document.querySelector("main").innerText`))
		return strings.Contains(text, words)
	})
	return text
}

// confirms presses a button, and then the one in its dialog.
func (b tab) confirms(words string) string {
	b.Helper()
	b.perform(chromedp.Click(control(words)))
	return b.load(chromedp.Click(chromedp.CSS(":popover-open [type=submit]")))
}

// clicksTwice presses a button again while its form is still on its way.
func (b tab) clicksTwice(words string) {
	b.Helper()
	must(chromedp.Run(b.ctx, chromedp.Evaluate[int](fmt.Sprintf(`{
		const button = [...document.querySelectorAll("button")].find((b) => b.innerText === %q);
		button.click();
		setTimeout(() => button.click(), 10);
	}`, words))))(b)
}

func TestBrowserLinkSaysThatTheAgentMayHaveActed(t *testing.T) {
	w, ops := approvalWorld(t, "timeout-seconds: 3600, default-action: allow", relay)
	b := w.openTab(360, 740)
	w.peer.worksOnEverything()
	w.send(enveloped(hello, `{"root_task_id":"job","budget":{"money_usd":2}}`)).ok()
	w.onward()("payments", refundLater).ok()
	fail := make(chan struct{})
	w.peer.plays(func(rw http.ResponseWriter, call peerCall) {
		select {
		case <-fail:
			rw.WriteHeader(http.StatusInternalServerError)
		case <-call.Context().Done():
		}
	})

	contains(t, "the link's page", b.goTo(ops.link()+"/"), "planner → researcher",
		"researcher → payments", "$2.00 left of $2.00", "allowed by default")
	equal(t, "the page scrolls sideways", b.scrollsSideways(), false)
	b.clicksTwice("Approve")
	equal(t, "a double click is an error", strings.Contains(b.comesToSay("Sending"), "Nothing was changed"), false)
	close(fail)
	contains(t, "the page once the agent has failed", b.comesToSay("May have acted"), "Approved", "500", "Check with the agent")
	equal(t, "the messages at the agents", w.messagesAtPeer(), 2)
}

func TestBrowserConsoleFollowsAnApprovedCallThatIsNeverSent(t *testing.T) {
	w, ops := approvalWorld(t, "timeout-seconds: 3600, default-action: allow", "")
	w.send(refundLater).ok()
	ops.next()
	w.cli("agents", "suspend", "researcher")
	b, inbox := w.tabAt("approvals", 1280)
	contains(t, "the inbox", inbox, "then allowed by default")
	contains(t, "the approval", b.press("Review"), "Begun by", "then allowed by default")
	b.clicksTwice("Approve")
	contains(t, "the inbox", b.comesToSay("Never sent"), "Nothing is waiting", "Approved", "by root", "suspended")
	b.press("All decided approvals")
	page := b.load(chromedp.Click(chromedp.CSS("table a")))
	contains(t, "the decided approval", page, "Approved by", "Never sent", "suspended")
	equal(t, "it offers a vote, or says denied", strings.Contains(page, "Deny") || strings.Contains(page, "Denied"), false)
	equal(t, "the audited approvals", len(w.trail().ofType(audit.ApprovalApproved)), 1)
}

func TestBrowserShowsTheTasksThatACancellationAndAKillLeaveRunning(t *testing.T) {
	w := newWorld(t, team)
	b, empty := w.tabAt("trees", 360)
	contains(t, "the empty list", empty, "On its own it begins none")
	w.peer.spends("0.4")
	w.send(enveloped(hello, `{"root_task_id":"job","budget":{"money_usd":1}}`)).ok()
	onward := w.onward()
	onward("writer", enveloped(hello, `{"budget":{"money_usd":1.5}}`))
	child := onward("writer", enveloped(hello, `{"budget":{"money_usd":0.1}}`)).taskID()
	w.send(enveloped(hello, `{"root_task_id":"thrifty"}`)).ok()
	inSession := w.send(hello, inSession("s")).taskID()
	w.peer.resists(answersStatus(500), "working")

	b.perform(chromedp.Click(chromedp.CSS("[name=overspent]")))
	equal(t, "a tree within its budget is found", strings.Contains(b.press("Search"), "thrifty"), false)
	contains(t, "the tree", b.press("job"), "$0.40 by itself, $0.40 by its delegates", "overspent", "the parent has $0.6 left")
	contains(t, "the cancelled tree", b.confirms("Cancel tree"), "2 still open", child, "500")
	equal(t, "the tree scrolls sideways", b.scrollsSideways(), false)
	b.goTo(w.page("sessions/show?id=s"))
	contains(t, "the killed session", b.confirms("Kill"), "Still running", inSession, "500")
	equal(t, "the session scrolls sideways", b.scrollsSideways(), false)

	w.peer.worksOnEverything()
	equal(t, "the session's tasks run on", strings.Contains(b.press("Ask them to stop"), "Still running"), false)
	b.goTo(w.page("trees/show?id=job"))
	contains(t, "the tree after a retry", b.press("Ask them again"), "None of its tasks is still open")
}

func TestBrowserReplaysAndDiscardsDeadLetters(t *testing.T) {
	w, mine := newWorld(t, ""), newInbox(t)
	ids := w.deadLetters(mine, "one", "two", "three", "four", "five", "six")
	b, list := w.tabAt("push", 1280)
	contains(t, "the list", list, ids...)
	b.clicksTwice("Replay")
	contains(t, "a replay that fails again", b.comesToSay("still a dead letter"), "410")
	equal(t, "the replays of a double click", len(w.trail().ofType(audit.PushReplayed)), 1)

	must(chromedp.Call(b.ctx, emulation.SetScriptExecutionDisabled, emulation.SetScriptExecutionDisabledParams{Value: true}))(t)
	b.perform(chromedp.EmulateViewport(360, 740))
	choose := func(ids ...string) {
		b.goTo(w.page("push"))
		equal(t, "the list scrolls sideways", b.scrollsSideways(), false)
		for _, id := range ids {
			b.perform(chromedp.Click(chromedp.CSS("#choose-" + id)))
		}
	}
	mine.gone.Store(false)
	choose(ids[0], ids[1])
	equal(t, "the delivered", strings.Count(b.press("Replay selected"), "Delivered"), 2)
	choose(ids[2])
	contains(t, "the discarded", b.confirms("Discard selected"), ids[2], "Discarded")
	choose()
	b.fill("Task", "t")
	b.press("Search")
	equal(t, "the delivered of all", strings.Count(b.press("Replay all 3 shown"), "Delivered"), 3)
	equal(t, "the notifications, and the letters left", fmt.Sprint(len(mine.posts), len(w.letters(push.Filter{}))), "5 0")
}
