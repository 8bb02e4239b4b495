package faults

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/protocol/a2a"
	"github.com/hopgate/hopgate/shared/protocol/mcp"
)

// lost stands for a code when the instance died before it had answered.
const lost = "the connection was lost"

// A request is by default the planner's send to the researcher.
type request struct {
	key, agent, verb string
	header           http.Header
	body             string // the call's parameters
}

// say returns a message that holds PII, with more members for its parameters.
func say(skill, metadata, more string) string {
	return fmt.Sprintf(`{"metadata":{"skill":%q%s},"message":{"role":"user","messageId":"m-%[1]s","parts":[{"kind":"text","text":"Write to %[3]s%s"}]}%s}`,
		skill, metadata, callersPII, large, more)
}

// A reply is a result, or the last event of a stream, or a refusal's code.
type reply struct {
	result rawjson.Value
	code   string
}

// call repeats a request until it gets an answer that a retry would not change.
func (w *world) call(q request) (r reply) {
	w.insist(func() bool {
		r = w.try(q)
		return r.code != lost && r.code != refusal.OutcomeLost.Code &&
			!slices.ContainsFunc(refusal.All(), func(k *refusal.Kind) bool { return k.Code == r.code && k.Retryable && k != refusal.CallCapExceeded })
	})
	return r
}

func (w *world) try(q request) (r reply) {
	q.key, q.agent, q.verb = cmp.Or(q.key, "planner"), cmp.Or(q.agent, "researcher"), cmp.Or(q.verb, "message:send")
	header := http.Header{"Authorization": {"Bearer " + secretOf(q.key)}, "X-Trace-Id": {rand.Text()}}
	maps.Copy(header, q.header)
	call := fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":%q,"params":%s}`, strings.Replace(q.verb, ":", "/", 1), q.body)
	path := "/a2a/" + q.agent + "/" + q.verb
	if q.agent == "tools" {
		path, header["Accept"] = "/mcp/tools", []string{mcp.Accept}
	}
	got := w.send(path, header, call)

	var text string
	r.code = lost
	for line := range bytes.Lines([]byte(got.body)) {
		body, err := rawjson.Parse(bytes.TrimPrefix(line, []byte("data: ")))
		if err != nil || body.Get("jsonrpc").IsZero() || body.Get("method").IsSet() { // API Gateway's own words, or progress
			continue
		}
		r.result = body.Get("result")
		event := a2a.EventOf(r.result)
		for part := range event.Body.Get("artifact", "parts").Elements() {
			text += part.Get("text").Text()
		}
		if id := event.TaskID(); id != "" && q.agent != "tools" {
			w.told[taskOf{q.key, q.agent, id}] = true
		}
		if r.result.IsZero() {
			r.code, _, _ = strings.Cut(body.Get("error", "message").Text(), ":")
		} else if refused := r.result.Get("_meta", "hopgate/refusal"); refused.IsSet() {
			r.code = refused.Get("code").Text()
		} else if q.verb != "message:stream" || a2a.IsTerminal(event.State()) || strings.HasPrefix(event.TaskID(), "approval-") {
			r.code = ""
		}
	}
	w.wantNone("a reply", got.body+text, peersPII)
	if r.code == "" {
		w.checkOutcome(got.header.Get("X-Hopgate-Hop-Id"))
	}
	w.Logf("%s %s: %s", time.Now().Format(time.TimeOnly), q.verb, cmp.Or(r.code, a2a.EventOf(r.result).State()))
	return r
}

// send is one try, which a caller abandons when its patience ends.
func (w *world) send(target string, header http.Header, body string) response {
	ctx, leave := context.WithCancel(w.running)
	defer leave()
	defer time.AfterFunc(w.patience, leave).Stop()
	return w.post(ctx, target, header, strings.ReplaceAll(body, outside, w.outsideURL))
}

// approve has the approver follow the next link, until the page takes the vote
// or says that it is too late.
func (w *world) approve() {
	w.background.Go(func() {
		select {
		case link := <-w.links:
			w.persist(func() bool {
				return w.send(link, http.Header{"Content-Type": {"application/x-www-form-urlencoded"}}, "decision=approve").status < 500
			})
		case <-w.running.Done():
		}
	})
}

// notify posts to a message's callback as its peer would, until it is acknowledged.
func (w *world) notify(m message, body string) {
	config := m.params.Get("configuration", "pushNotificationConfig")
	status := 0
	w.insist(func() bool {
		status = w.send(config.Get("url").Text(), http.Header{"X-A2a-Notification-Token": {config.Get("token").Text()}}, body).status
		return status < 500
	})
	if status != http.StatusOK {
		w.Errorf("a notification got HTTP %d", status)
	}
}
