package faults

import (
	"strings"
	"testing"

	"github.com/hopgate/hopgate/shared/audit/signedlog/logtest"
	"github.com/hopgate/hopgate/shared/base/refusal"
)

func TestARetryOfAStreamGetsNothingBeforeItsOutcomeIsDurable(t *testing.T) {
	logtest.Warm(t)
	s := scenario{settings: redact, play: once(request{verb: "message:stream", header: keyed(), body: say("a", "", "")})}
	calls := s.runInProcess(t, plan{})
	s.runInProcess(t, plan{fault: fault{fails: 1, kills: true}, call: calls[len(calls)-1]})
}

func TestWithNoTimerAnApprovalTakesTheDefaultAction(t *testing.T) {
	logtest.Warm(t)
	allowing := strings.Replace(approved, "approval: {", "approval: {default-action: allow, ", 1)
	for name, c := range map[string]struct{ settings, manner, code string }{
		"a hold is denied":               {approved, "", refusal.ApprovalUnavailable.Code},
		"a hold fails open":              {allowing, "", ""},
		"a task is never left unwatched": {allowing, later, refusal.ApprovalUnavailable.Code},
	} {
		t.Run(name, func(t *testing.T) {
			s := scenario{settings: c.settings, play: func(w *world) {
				r := w.try(request{body: say("refund", "", c.manner)})
				if sent := len(w.received("refund")) > 0; r.code != c.code || sent != (c.code == "") {
					w.Errorf("got %q, and sent is %v; want %q", r.code, sent, c.code)
				}
			}}
			s.runInProcess(t, plan{fault: fault{fails: 1}, call: call{name: "Start.approval", nth: 1, writes: true}})
		})
	}
}
