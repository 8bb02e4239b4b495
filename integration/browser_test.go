//go:build interop

package integration

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/serve/operator"
)

func TestBrowserRunsAWorkspaceFromTheConsole(t *testing.T) {
	w, ops := approvalWorld(t, "", "")
	name, client := w.operator(operator.Admin, w.workspace)
	b := w.openTab(1280, 800)

	b.goTo(w.URL() + "/console")
	b.fill("Operator token", client.Token)
	contains(t, "the first page", b.press("Sign in"), "Overview")
	equal(t, "the layout, which takes the style sheet",
		must(chromedp.Run(b.ctx, chromedp.Evaluate[string](`getComputedStyle(document.body).display`)))(t), "grid")

	w.peer.serves("/card.json", fmt.Sprintf(`{"name":"Travel Desk","url":%q,"protocolVersion":"0.3"}`, w.peer.URL+"/travel"))
	b.press("Agents")
	b.press("Register an agent")
	b.fill("Card URL", w.peer.URL+"/card.json")
	contains(t, "the new agent", b.press("Register"), "travel-desk", "Unsigned")

	var hop *response
	w.eventually("the agent takes calls", func() bool {
		hop = w.post("/a2a/travel-desk/message:send", hello, inSession("trip"))
		return hop.code() == ""
	})
	w.send(hello, inSession("another")).ok()
	w.export() // so that both are sealed
	b.press("Hops")
	b.fill("Session", "trip")
	equal(t, "another session's hop is found", strings.Contains(b.press("Search"), "another"), false)
	contains(t, "the hop", b.press("planner → travel-desk"), hop.hopID(), "Allowed", "Policy")

	held := w.hold(refund, inSession("trip"))
	ops.next()
	b.press("Approvals")
	contains(t, "the approval", b.press("Review"), "Refund [EMAIL_ADDRESS] <script>alert(1)</script>")
	b.fill("Reason", "Checked the order")
	contains(t, "the inbox", b.press("Approve"), "Your approval is recorded", "Nothing is waiting")
	(<-held).ok()

	b.press("Sessions")
	contains(t, "the timeline", b.press("trip"), "planner → travel-desk")
	b.perform(chromedp.Click(control("Kill")))
	contains(t, "the session", b.load(chromedp.Click(chromedp.CSS(".dialog [type=submit]"))), "The session is killed")
	w.send(hello, inSession("trip")).refused(403, "A2A_SESSION_KILLED")

	b.press("Audit")
	contains(t, "the verification", b.press("Verify the chain"), "The chain verifies")
	trail := w.trail()
	equal(t, "who killed the session", trail.ofType(audit.SessionKilled)[0].Operator, name)
	equal(t, "who approved", trail.ofType(audit.ApprovalApproved)[0].Approver, name)

	b.perform(chromedp.EmulateViewport(360, 740))
	for _, section := range []string{
		"Overview", "Hops", "Usage", "Sessions", "Delegation", "Approvals", "Dead letters", "Agents", "Policies", "Keys", "Audit",
	} {
		b.press(section)
		equal(t, section+" scrolls sideways on a phone", b.scrollsSideways(), false)
	}
	contains(t, "the last page", b.press("Sign out"), "You are signed out")
}

func TestBrowserApprovesFromALinkOnAPhoneWithoutScripts(t *testing.T) {
	w, ops := approvalWorld(t, "", "")
	b := w.openTab(360, 740)
	must(chromedp.Call(b.ctx, emulation.SetScriptExecutionDisabled, emulation.SetScriptExecutionDisabledParams{Value: true}))(t)
	held := w.hold(say("refund_order", "Refund order "+strings.Repeat("x", 200)))

	contains(t, "the link's page", b.goTo(ops.link()), "Approve this call?", "refund_order")
	equal(t, "the page scrolls sideways", b.scrollsSideways(), false)
	b.fill("Reason", "Within policy")
	contains(t, "the page after approving", b.press("Approve"), "Approved", "Within policy")
	(<-held).ok()
	w.peer.wantCalls(1)
}
