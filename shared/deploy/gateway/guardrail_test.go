package gateway_test

import (
	"testing"
	"time"

	"github.com/hopgate/hopgate/shared/serve/admin"
)

func TestAKeyThatIsRevokedWhileAGuardrailJudgesItsCallIsRefused(t *testing.T) {
	inWorld(t, func(w *world) {
		w.judging = 3 * time.Second
		w.change(guarded(""))
		seen := w.watch("message/send")
		ended := w.begin(message("message/send", "task", "work", ""))
		operate(w, admin.RevokeKey, named("planner"))
		got := <-ended
		if reached, _ := seen(); reached || got.code() != "A2A_UNAUTHENTICATED" {
			w.Errorf("reached the peer: %t; answer: %s", reached, got)
		}
	})
}

func TestAGuardrailThatIsTooSlowFailsClosed(t *testing.T) {
	inWorld(t, func(w *world) {
		w.judging = 6 * time.Second
		w.change(guarded(""))
		w.want("under the default timeout", message("message/send", "first", "work", ""), "A2A_GUARDRAIL_UNAVAILABLE")
		w.change(guarded("timeout-seconds: 7"))
		w.want("under a longer one", message("message/send", "second", "work", ""), "")
	})
}
