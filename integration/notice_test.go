package integration

import (
	"fmt"
	"io"
	"mime"
	"net/http"
	"net/mail"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hopgate/hopgate/shared/base/rawjson"
)

// A letter is one mail, as its reader gets it.
type letter struct{ subject, text string }

// startMailing returns a deployment that sends mail, and a way to wait for the first
// to an address. Locally that is in the outbox; on the rig it has gone through SES.
var startMailing = func(t *testing.T) (*world, func(address string) letter) {
	dir := t.TempDir()
	w := worldOn(t, startProcess(t, dir))
	return w, func(address string) (found letter) {
		w.eventually("a mail is in the outbox", func() bool {
			for _, path := range must(filepath.Glob(filepath.Join(dir, "data", "outbox", "*.eml")))(t) {
				if m, err := mail.ReadMessage(strings.NewReader(string(must(os.ReadFile(path))(t)))); err == nil && m.Header.Get("To") == address {
					found = letter{must(new(mime.WordDecoder).DecodeHeader(m.Header.Get("Subject")))(t), string(must(io.ReadAll(m.Body))(t))}
				}
			}
			return found.text != ""
		})
		return found
	}
}

var linkInText = regexp.MustCompile(`https?://\S+/approve/\S+`)

// oddRefund has a skill that would be a header in a mail, and a mention and a link in Slack.
var oddRefund = strings.Replace(refundLater, "refund_order", "refund_<!channel> <https://a.example|*pay*> Bcc: x", 1)

func TestEachApproverIsMailedALinkOfTheirOwn(t *testing.T) {
	t.Parallel()
	w, mailTo := startMailing(t)
	first, second := "first."+w.workspace+"@example.com", "second."+w.workspace+"@example.com"
	w.apply(`approval: {required-skills: "refund_*", quorum: 2, approvers: [{id: first, email: ` + first + `}, {id: second, email: ` + second + `}]}`)
	id := w.send(oddRefund).taskID()
	for i, address := range []string{first, second} {
		m := mailTo(address)
		equal(t, "the subject", m.subject, "Approval needed: planner asks researcher for refund_??channel? ?https???a?example??pay?? Bcc? x")
		contains(t, "the text", m.text, "workspace "+w.workspace, "Decide by", "do not forward")
		equal(t, "the mail holds the message", strings.Contains(m.text, "Refund "), false)
		link := linkInText.FindString(m.text)
		contains(t, "the page", w.decide(link, "approve", "").body, []string{"1 of 2", "<b>second</b> approved"}[i])
		w.wantNowhere(address, link[strings.LastIndex(link, "/")+1:])
	}
	w.awaitTask(id, "completed")
}

// The stand-in answers as Slack documents its incoming webhooks, and opens each
// link as Slack's unfurler does.
func TestASlackWebhookGetsANoticeThatItCanShow(t *testing.T) {
	const wait = 4 * time.Second // longer than a first retry would take
	var limitedAt atomic.Pointer[time.Time]
	shown := make(chan string, 10)
	slack := newServer(t, http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		data, _ := io.ReadAll(r.Body)
		body, err := rawjson.Parse(data)
		switch {
		case r.URL.Path != "/services/T0/B0/secret-part":
			http.Error(rw, "no_service", http.StatusNotFound)
		case err != nil || r.Header.Get("Content-Type") != "application/json":
			http.Error(rw, "invalid_payload", http.StatusBadRequest)
		case body.Get("text").Text() == "":
			http.Error(rw, "no_text", http.StatusBadRequest)
		case limitedAt.CompareAndSwap(nil, new(time.Now())):
			rw.Header().Set("Retry-After", fmt.Sprint(wait.Seconds()))
			http.Error(rw, "rate_limited", http.StatusTooManyRequests)
		default:
			if after := time.Since(*limitedAt.Load()); after < wait-time.Second { // a timer has whole seconds on AWS
				t.Errorf("the notice came again after %v", after)
			}
			shown <- body.Get("text").Text()
			fmt.Fprint(rw, "ok")
		}
	}))
	w := newWorld(t, "")
	w.env["SLACK_URL"] = slack.URL + "/services/T0/B0/secret-part"
	w.apply(`approval: {required-skills: "refund_*", approvers: [{id: ops, webhook-env: SLACK_URL}]}`)
	var id string
	w.eventually("the message is held", func() bool { id = w.send(oddRefund).taskID(); return strings.HasPrefix(id, "approval-") })
	w.eventually("Slack shows the notice", func() bool { return len(shown) > 0 })

	text := <-shown
	link := linkInText.FindString(text)
	contains(t, "the notice", text, "planner asks researcher", "Decide by")
	equal(t, "the notice has markup, or the message", strings.ContainsAny(text, "<>&*") || strings.Contains(text, "Refund "), false)
	equal(t, "the links in it", strings.Count(text, "://"), 1)
	contains(t, "the unfurled page", w.visit(http.MethodGet, link, nil).body, "Approve this call?")
	w.awaitTask(id, "submitted")
	w.decide(link, "approve", "")
	w.awaitTask(id, "completed")
	equal(t, "further notices", len(shown), 0)
	w.wantNowhere("secret-part")
}
