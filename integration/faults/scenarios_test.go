package faults

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/protocol/a2a"
)

// A scenario checks what is particular to it. What holds for all of them is
// checked as it plays; see invariants_test.go.
type scenario struct {
	name     string
	settings string
	play     func(*world)
}

const (
	redact   = "pii: {action: REDACT}"
	capped   = redact + "\n  caps: {daily: 3}"
	approved = redact + "\n  approval: {required-skills: refund, approvers: [{id: ops, webhook: '" + outside + "/approver'}]}"

	later       = `,"configuration":{"blocking":false}`
	withWebhook = `,"configuration":{"blocking":false,"pushNotificationConfig":{"url":"` + outside + `/webhook"}}`
)

var scenarios = []scenario{
	{"plain", capped, plain},
	{"tokenize", "pii: {action: TOKENIZE}", func(w *world) { w.want(w.call(request{body: say("a", "", "")}), refusal.PIIEnforcementFailed) }},
	{"stream", redact, func(w *world) { w.want(w.call(request{verb: "message:stream", body: say("a", "", "")})) }},
	{"keyed", redact, once(request{header: keyed(), body: say("a", "", "")})},
	{"keyed-stream", redact, once(request{verb: "message:stream", header: keyed(), body: say("a", "", "")})},
	{"held", approved, once(request{body: say("refund", "", "")})},
	{"held-keyed-stream", approved, once(request{verb: "message:stream", header: keyed(), body: say("refund", "", "")})},
	{"deferred", approved, deferred},
	{"push", redact, push},
	{"tree", approved, tree(later)},
	{"held-tree", approved, tree("")},
	{"tool", approved, tool},
	{"tool-task", approved, toolTask},
	{"apply", redact, apply},
}

func keyed() http.Header { return http.Header{"Idempotency-Key": {"order-7"}} }

// want allows a refusal only if it is one of those given, and there was a fault.
func (w *world) want(r reply, excuses ...*refusal.Kind) (ok bool) {
	w.Helper()
	excused := slices.ContainsFunc(excuses, func(k *refusal.Kind) bool { return k.Code == r.code })
	if r.code != "" && (!excused || w.plan.fails == 0) {
		w.Fatalf("the caller's last answer is %s", r.code)
	}
	return r.code == ""
}

func (w *world) wantAtMost(n int, skill string) {
	w.Helper()
	if got := len(w.received(skill)); got > n {
		w.Errorf("peers got %d messages for %q; want at most %d", got, skill, n)
	}
}

// plain has its second hop find the configuration stale, and run its controls twice.
func plain(w *world) {
	defer w.wantAtMost(3, "a")
	for i := range 5 {
		if i == 1 {
			w.configure(capped + "\n  require-skill: true")
			w.pause(defaults.ConfigFreshness)
		}
		r := w.call(request{header: http.Header{"X-Session-Id": {"s"}}, body: say(fmt.Sprint("a", i), "", "")})
		if i < 3 {
			w.want(r, refusal.CallCapExceeded)
		}
	}
}

// once sends a message that must reach its peer at most once, and then sends it again.
func once(q request) func(*world) {
	return func(w *world) {
		defer w.wantAtMost(1, "")
		w.approve()
		first, again := w.call(q), w.call(q)
		if w.approvals() > 1 {
			w.Error("one message asked for two approvals")
		}
		if !w.want(first, refusal.OutcomeUnknown, refusal.ApprovalUnavailable) {
			w.wantCause(first)
		} else if w.want(again, refusal.OutcomeUnknown) && a2a.EventOf(again.result).TaskID() != a2a.EventOf(first.result).TaskID() {
			w.Errorf("a retry got another task: %.100s", again.result)
		}
	}
}

// wantCause holds that one failed call, in a process that lives on, leaves no
// doubt about a message that was never sent.
func (w *world) wantCause(r reply) {
	if r.code == refusal.OutcomeUnknown.Code && w.plan.fails == 1 && !w.plan.kills && w.plan.lands != late && len(w.received("")) == 0 {
		w.Error("the outcome is unknown, though the gateway could know that it sent nothing")
	}
}

// follow gets a task until it has ended.
func (w *world) follow(q request, sent reply) (r reply) {
	q.verb, q.body = "tasks:get", `{"id":`+sent.result.Get("id").String()+`}`
	if !w.insist(func() bool {
		r = w.call(q)
		return r.code != "" || a2a.IsTerminal(a2a.EventOf(r.result).State())
	}) {
		w.Errorf("the task never ends: %.200s", r.result)
	}
	w.want(r)
	return r
}

func deferred(w *world) {
	defer w.wantAtMost(1, "refund")
	sent := w.call(request{header: keyed(), body: say("refund", "", withWebhook)})
	if !w.want(sent, refusal.ApprovalUnavailable, refusal.OutcomeUnknown) {
		w.wantAtMost(0, "refund")
		return
	}
	w.approve()
	w.awaitRefund()
	ended := w.follow(request{}, sent)
	switch {
	case a2a.EventOf(ended.result).State() == "completed":
		w.notify(w.received("refund")[0], task(0, "completed", "Paid"))
		w.wantPushed("Paid")
	case w.plan.fails == 0 || !strings.Contains(ended.result.String(), refusal.OutcomeUnknown.Code):
		w.Errorf("the task ended as %.400s", ended.result)
	default:
		w.wantPushed(refusal.OutcomeUnknown.Code)
	}
	w.wantPushed(sent.result.Get("id").Text())
}

// awaitRefund spares a run the calls that polling for a dispatch would make.
func (w *world) awaitRefund() {
	w.await(10*time.Second, func() bool { return len(w.received("refund")) > 0 })
}

func push(w *world) {
	w.want(w.call(request{body: say("a", "", withWebhook)}))
	w.mu.Lock()
	w.refusals = 2
	w.mu.Unlock()
	messages := w.received("a")
	n := len(messages) - 1
	w.notify(messages[n], task(n, "working", "First"+large))
	w.notify(messages[n], task(n, "completed", "Second"))
	w.wantPushed("First", "Second")
}

// wantPushed waits for the webhook to take each of some texts, in order.
func (w *world) wantPushed(texts ...string) {
	w.Helper()
	if !w.insist(func() bool {
		w.mu.Lock()
		defer w.mu.Unlock()
		var firsts []int
		for _, text := range texts {
			firsts = append(firsts, slices.IndexFunc(w.pushed, func(body string) bool { return strings.Contains(body, text) }))
		}
		return !slices.Contains(firsts, -1) && slices.IsSorted(firsts)
	}) {
		w.Errorf("the webhook did not get %q in order", texts)
	}
}

// tree has children ask for 60 of their parent's 100 tokens: one that needs
// approval, one while that one has them, and one after it has spent only a few.
func tree(manner string) func(*world) {
	return func(w *world) {
		defer w.wantAtMost(1, "refund")
		const budget = `,"delegation":{"budget":{"tokens":%d}}`
		w.want(w.call(request{body: say("root", fmt.Sprintf(budget, 100), "")}))
		header := http.Header{"X-Hopgate-Chain": w.received("root")[0].header["X-Hopgate-Chain"]}
		child := func(skill, manner string) request {
			return request{key: "researcher", agent: "writer", header: header, body: say(skill, fmt.Sprintf(budget, 60), manner)}
		}
		excuses := []*refusal.Kind{refusal.TokensExceeded, refusal.ApprovalUnavailable, refusal.OutcomeUnknown}
		if manner != later {
			w.approve()
		}
		first := w.call(child("refund", manner))
		if first.code == refusal.TokensExceeded.Code && w.approvals() > 0 {
			w.Error("a retry was refused the tokens that its own first try holds")
		}
		w.call(child("sibling", ""))
		if manner == later {
			w.approve()
		}
		w.awaitRefund()
		if w.want(first, excuses...) {
			w.follow(child("", ""), first)
		}
		w.want(w.call(child("successor", "")), excuses...)
	}
}

func (w *world) approvals() int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return len(w.asked)
}

// apply moves the agents, changes their credential and adds a key, all at once.
func apply(w *world) {
	newcomer := request{key: "newcomer", body: say("new", "", "")}
	w.want(w.call(request{body: say("a", "", "")}))
	if !w.persist(func() bool {
		err := w.apply(w.application("/moved", redact, "newcomer"), false)
		w.pause(defaults.ConfigFreshness)
		w.try(newcomer)
		return err == nil
	}) {
		w.Error("the file cannot be applied")
	}
	w.want(w.call(newcomer))
	for _, m := range w.received("new") {
		if m.path != "/moved" {
			w.Error("the new key reached the old endpoint")
		}
	}
}
