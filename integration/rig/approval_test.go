//go:build aws && linux

package rig_test

import (
	"crypto/rand"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"
)

// payment is a message that an approvalWorld defers.
var payment = strings.Replace(hello, `"greet"`, `"pay"`, 1)

func approvalWorld(t *testing.T) (w *world, approver string) {
	approver = rand.Text() + "@example.com"
	return worldNamed(t, "w"+rand.Text(), "{scheme: NONE}",
		`approval: {required-skills: [pay], timeout-seconds: 3600, approvers: [{id: ops, email: "`+approver+`"}]}`), approver
}

func receive[T any](t testing.TB, what string, from <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-from:
	case <-time.After(2 * time.Minute):
		t.Fatalf("%s never came", what)
	}
	return value
}

// mailedLink returns the path of the link in an approver's next mail.
func (w *world) mailedLink(approver string) string {
	w.Helper()
	text := receive(w, "the mail", w.rig.Mailbox(approver)).Text
	link := regexp.MustCompile(regexp.QuoteMeta(w.rig.URL()) + `(/approve/\S+)`).FindStringSubmatch(text)
	if link == nil {
		w.Fatalf("the mail has no link: %s", text)
	}
	return link[1]
}

func (w *world) approve(link string) {
	w.Helper()
	response, err := http.PostForm(w.rig.URL()+link, url.Values{"decision": {"approve"}})
	if err != nil {
		w.Fatal(err)
	}
	response.Body.Close()
}

func TestAnApproverIsMailedALinkThatWorks(t *testing.T) {
	w, approver := approvalWorld(t)
	called := make(chan bool, 1)
	w.peer = func(rw http.ResponseWriter, r *http.Request) {
		answer("Paid")(rw, r)
		called <- true
	}
	w.post(sendPath, payment, "", 200, "submitted")
	link := w.mailedLink(approver)
	w.approve(link)
	receive(t, "the approved message", called)
	if logs := shared.Logs(); strings.Contains(logs, approver) || strings.Contains(logs, link) {
		t.Error("the address or the link is in the logs")
	}
}
