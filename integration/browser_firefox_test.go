//go:build interop && unix

package integration

import (
	"net/http"
	"strings"
	"testing"
)

func TestBrowserFirefoxApprovesFromALinkAndConfirmsACancellation(t *testing.T) {
	w, ops := approvalWorld(t, "timeout-seconds: 3600", "")
	f, answer := w.openFirefox(), make(chan struct{})
	w.peer.plays(func(rw http.ResponseWriter, call peerCall) {
		select {
		case <-answer:
			call.answer(rw, working)
		case <-call.Context().Done():
		}
	})
	w.send(enveloped(refundLater, `{"root_task_id":"job","budget":{"money_usd":2}}`)).ok()

	f.goTo(ops.link())
	contains(t, "the link's page", f.await("Approve this call?"), "Refund [EMAIL_ADDRESS] <script>alert(1)</script>", "$2.00 for this call")
	f.fill("Reason", "Within policy")
	f.press("Approve", 1)
	contains(t, "the page while the agent works", f.await("Sending"), "Approved", "Within policy")
	close(answer)
	f.await("Delivered")
	equal(t, "the messages at the agent", w.messagesAtPeer(), 1)

	w.peer.worksOnEverything()
	f.goTo(w.page("trees/show?id=job"))
	f.fill("Operator token", w.Token())
	f.press("Sign in", 1)
	equal(t, "the dialog shows before it is asked for", strings.Contains(f.await("1 running"), "cannot be undone"), false)
	f.press("Cancel tree", 1)
	f.await("cannot be undone")
	f.press("Go back", 1)
	equal(t, "the cancellations after going back", len(w.peer.cancelled()), 0)
	f.press("Cancel tree", 1)
	f.press("Cancel tree", 2)
	f.await("None of its tasks is still open")
	equal(t, "the cancellations", strings.Join(w.peer.cancelled(), " "), "t")
}
