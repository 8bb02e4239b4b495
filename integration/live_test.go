//go:build interop

package integration

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/serve/operator"
)

// openConsole returns a tab in which the holder of a token is signed in.
func (w *world) openConsole(token string) tab {
	w.Helper()
	b := w.openTab(1280, 600)
	b.goTo(w.page("overview"))
	b.fill("Operator token", token)
	b.press("Sign in")
	return b
}

// comesTrue waits for a script's condition, in a page that is not loaded again.
func (b tab) comesTrue(condition string) {
	b.Helper()
	b.eventually(condition, func() bool { return evaluate[bool](b, condition) })
}

func (b tab) comesToShow(words string) {
	b.Helper()
	b.comesTrue(fmt.Sprintf(`document.querySelector("main").innerText.includes(%q)`, words))
}

func (b tab) run(script string) {
	b.Helper()
	evaluate[bool](b, script+"; true")
}

func TestBrowserKeepsAPageUpToDateAroundItsReader(t *testing.T) {
	w, _ := approvalWorld(t, "timeout-seconds: 3600", "")
	for i := range 40 {
		w.send(say(fmt.Sprint("old-", i), "Hi")).ok()
	}
	w.export()
	b := w.openConsole(w.Token())
	b.press("Hops")
	b.fill("Session", "half-typed")
	b.run(`document.querySelector("details.more").open = true; var row = document.querySelector("tbody tr:nth-child(10)"); row.scrollIntoView({block: "center"});
		var before = row.getBoundingClientRect().top, asOf = document.querySelector("#live time").dateTime`)

	w.send(say("newest", "Hi")).ok()
	w.send(refundLater).ok()
	b.comesToShow("newest")
	b.comesToShow("refund_order")
	b.comesTrue(`document.title.startsWith("(1) Hops")`)
	equal(t, "the typing, the focus, the fold, the place and the time", evaluate[string](b, `[
		document.activeElement.value, document.querySelector("details.more").open, Math.abs(row.getBoundingClientRect().top - before) < 2,
		document.querySelector("#live time").dateTime > asOf].join()`), "half-typed,true,true,true")

	for i := range 50 {
		w.send(say(fmt.Sprint("flood-", i), "Hi")).ok()
		if i == 15 { // a list that moves a little at a time must not slip from under its reader either
			b.comesToShow("flood-15")
		}
	}
	b.comesToShow("scroll to the top for newer hops")
	equal(t, "the row being read is still there",
		evaluate[bool](b, `row.isConnected && Math.abs(row.getBoundingClientRect().top - before) < 100`), true)
	b.run(`scrollTo(0, 0)`)
	b.comesToShow("flood-49")
}

func TestBrowserUpdatesEachLivePage(t *testing.T) {
	w, _ := approvalWorld(t, "timeout-seconds: 3600", "")
	w.send(enveloped(hello, `{"root_task_id":"job"}`)).ok()
	b := w.openConsole(w.Token())
	for _, c := range []struct {
		page, shows string
		change      func()
	}{
		{"overview", "Agent not found", func() { w.post("/a2a/nobody/message:send", hello) }},
		{"approvals", "refund_order", func() { w.send(refundLater).ok() }},
		{"trees/show?id=job", "second_step", func() { w.send(enveloped(say("second_step", "Hi"), `{"root_task_id":"job"}`)).ok() }},
		{"sessions", "runaway", func() { w.cli("sessions", "kill", "runaway") }},
		{"sessions/show?id=runaway", "Released by", func() { w.cli("sessions", "release", "runaway") }},
		{"hops", "This workspace is suspended", func() { w.cli("workspaces", "suspend") }},
	} {
		equal(t, c.page+" shows it too soon", strings.Contains(b.goTo(w.page(c.page)), c.shows), false)
		c.change()
		b.comesToShow(c.shows)
	}
}

func TestBrowserStopsAskingWhenNobodyIsThere(t *testing.T) {
	w, _ := approvalWorld(t, "timeout-seconds: 3600", "")
	name, client := w.operator(operator.Admin, w.workspace)
	b := w.openConsole(client.Token)
	b.run(`var asked = [], timers = 0, hidden = true, away = 0, realFetch = fetch, realTimeout = setTimeout, realNow = Date.now;
		fetch = (address, options) => (asked.push(address), realFetch(address, options));
		setTimeout = (then) => (timers++, realTimeout(() => (timers--, then()), 100));
		Date.now = () => realNow() + away;
		Object.defineProperty(document, "hidden", {get: () => hidden})`)
	w.send(refundLater).ok()
	b.comesTrue(`document.title.startsWith("(1) Overview") && asked.length > 2`)
	equal(t, "what a hidden tab asks for", evaluate[string](b, `[...new Set(asked)].join()`), "waiting")

	b.run(`away = 31 * 60 * 1000`)
	b.comesToShow("paused until you are back")
	equal(t, "the title and the timers left", evaluate[string](b, `document.title.split(" ")[0] + timers`), "Paused0")

	b.run(`hidden = false`)
	b.perform(chromedp.KeyEvent("a"))
	b.comesTrue(`document.title.startsWith("(1) Overview") && !document.querySelector("#live.stale")`)

	b.run(`var working = fetch; fetch = () => Promise.reject(new TypeError("offline"))`)
	b.comesToShow("the update failed")
	must(w.tryCLI("operators", "revoke", name))(t)
	b.run(`fetch = working`)
	b.comesToShow("your sign-in has ended")
}

func TestBrowserSendsAFormTwiceWithoutHarmOrScripts(t *testing.T) {
	w := newWorld(t, "")
	b := w.openConsole(w.Token())
	must(chromedp.Call(b.ctx, emulation.SetScriptExecutionDisabled, emulation.SetScriptExecutionDisabledParams{Value: true}))(t)

	b.goTo(w.page("keys/new"))
	b.fill("ID", "clicked")
	b.perform(chromedp.DoubleClick(control("Create key")), chromedp.WaitVisible(chromedp.CSS("#secret")))
	w.secrets["clicked"] = shownSecret.FindString(must(chromedp.Run(b.ctx, chromedp.Text(chromedp.CSS("main"))))(t))
	w.eventually("the secret that was shown works", func() bool { return w.send(hello, w.as("clicked")).code() == "" })

	b.goTo(w.page("keys/other/rotate"))
	secret := shownSecret.FindString(b.press("Rotate key"))
	contains(t, "the page after a reload", b.load(chromedp.Reload()), "Key rotated", secret)
	equal(t, "the rotations", len(w.trail().ofType(audit.KeyRotated)), 1)

	w.cli("sessions", "kill", "s")
	b.goTo(w.page("sessions/show?id=s"))
	w.cli("sessions", "kill", "s")
	contains(t, "a stale release", b.press("Release"), "That was not done", "The session has changed since you looked at it")
	b.press("Go back")
	contains(t, "a fresh one", b.press("Release"), "The session is released")
	w.cli("sessions", "kill", "s")
	equal(t, "the notice outlives a reload", strings.Contains(b.load(chromedp.Reload()), "The session is released"), false)
}

func TestBrowserRegistersOnceAndKeepsAnotherAdminsEdit(t *testing.T) {
	w := newWorld(t, "")
	w.peer.serves("/card.json", fmt.Sprintf(`{"name":"desk","url":%q,"protocolVersion":"0.3"}`, w.peer.URL+"/desk"))
	b := w.openConsole(w.Token())
	b.goTo(w.page("register"))
	b.fill("Card URL", w.peer.URL+"/card.json")
	b.clicksTwice("Register")
	equal(t, "a double click is an error", strings.Contains(b.comesToSay("Health and trust"), "A2A_"), false)

	b.press("Edit")
	b.fill("Timeout in seconds", "7")
	other := w.signedIn(w.Token())
	other.submit(w.page("agents/desk/edit"),
		other.view(w.page("agents/desk/edit")).form("/edit", "endpoint", w.peer.URL+"/desk", "timeout-seconds", "9"))
	contains(t, "the older form", b.press("Save"), "has changed since you looked", "What is saved now is “9”")
	contains(t, "the same form, sent knowingly", b.press("Save"), "timeout-seconds: 7")
}

func TestBrowserSaysThatAKillAfterTheSignInEndedDidNothing(t *testing.T) {
	w := newWorld(t, "")
	name, client := w.operator(operator.Admin, w.workspace)
	b := w.openConsole(client.Token)
	b.goTo(w.page("sessions/show?id=s"))
	b.perform(chromedp.Click(control("Kill")))
	must(w.tryCLI("operators", "revoke", name))(t)
	contains(t, "the sign-in page", b.load(chromedp.Click(chromedp.CSS(".dialog [type=submit]"))),
		"Nothing was changed, because your sign-in had ended")
	b.fill("Operator token", w.Token())
	contains(t, "the session's page", b.press("Sign in"), "Nothing was changed", "Never seen")
	w.send(hello, inSession("s")).ok()
	b.comesToShow("planner → researcher")
	b.comesToShow("Nothing was changed")
}

// Set HOPGATE_SCREENSHOTS to a directory to keep a picture of each page.
func TestBrowserShowsABusyWorkspaceAtBothWidths(t *testing.T) {
	w, long, overspent := busyWorld(t)
	b := w.openConsole(w.Token())

	contains(t, "the remainder of the refusals", b.goTo(w.page("overview")), "more, with")
	equal(t, "a lone latency can be seen", evaluate[bool](b, `[...document.querySelectorAll(".line.p50")].some(line =>
		line.getTotalLength() > 0 || line.getAttribute("d") && parseFloat(getComputedStyle(line).strokeWidth) > 5)`), true)
	edge := b.load(chromedp.Click(chromedp.CSS(`.map ol a[title="support → payments"]`)))
	equal(t, "the edge's hops", fmt.Sprint(strings.Count(edge, "support → payments"), strings.Count(edge, "→")), "9 9")

	b.press("Hops")
	b.fill("Reason", "Agent error")
	b.fill("Agent", "planner")
	contains(t, "the hops found by the page's words", b.press("Search"), "Failed")
	contains(t, "a failed hop", b.press("planner → translator"), "The agent answered with the JSON-RPC error -32603")
	contains(t, "a refused hop", b.goTo(w.page("hops/"+overspent)), "The hop asks for $1.5, and the parent has $0.6 left")

	b.press("Policies")
	b.fill("From", "planner")
	b.fill("To", "archive")
	contains(t, "the verdict", b.press("Try it"), "Deny", "the agent archive is disabled")
	b.keepPicture("tester")

	w.cli("workspaces", "suspend")
	for name, page := range map[string]string{
		"overview": "overview", "hops": "hops", "hop": "hops/" + overspent, "sessions": "sessions", "loop": "sessions/show?id=loop",
		"long": "sessions/show?id=" + url.QueryEscape(long), "unseen": "sessions/show?id=typo", "usage": "usage", "agents": "agents",
		"agent": "agents/archive", "edit": "agents/archive/edit", "policies": "policies", "keys": "keys", "new-key": "keys/new", "audit": "audit",
		"trees": "trees", "tree": "trees/show?id=job", "approvals": "approvals", "letters": "push", "missing": "agents/none",
	} {
		contains(t, page, b.goTo(w.page(page)), "This workspace is suspended")
		for _, width := range []int64{1280, 360} {
			b.perform(chromedp.EmulateViewport(width, 800))
			equal(t, fmt.Sprint(page, " scrolls sideways at ", width), b.scrollsSideways(), false)
			equal(t, fmt.Sprint(page, "'s times without a zone, and squeezed rows, at ", width), evaluate[int](b, `
				[...document.querySelectorAll("time")].filter(time => !time.textContent.endsWith("UTC")).length +
				[...document.querySelectorAll("tbody tr")].filter(row => row.offsetHeight > (innerWidth > 400 ? 64 : 150)).length`), 0)
			b.keepPicture(fmt.Sprint(name, "-", width))
		}
	}
}

func (b tab) keepPicture(name string) {
	if dir := os.Getenv("HOPGATE_SCREENSHOTS"); dir != "" {
		equal(b, "keeping a picture",
			os.WriteFile(filepath.Join(dir, name+".png"), must(chromedp.Run(b.ctx, chromedp.FullScreenshot(100)))(b), 0o600), nil)
	}
}
