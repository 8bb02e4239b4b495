package days

import (
	"context"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/hopgate/hopgate/shared/serve/admin"
)

func approvals(more string) string {
	return `approval: {required-agents: [payments], approvers: [{id: finance, webhook: "` + outside + `/finance"}], ` + more + `}`
}

// link requests the approver's link.
func (w *world) link(method, form string) string {
	pass(time.Second)
	return w.do(w.Context(), method, w.postsTo("/finance")[0].body.Get("url").Text(), form, "Content-Type", "application/x-www-form-urlencoded")
}

func (w *world) approve() { w.link(http.MethodPost, "decision=approve") }

// page returns the link's page once the gateway has had time to act.
func (w *world) page() string {
	pass(5 * time.Second)
	return w.link(http.MethodGet, "")
}

// hold sends a message in the background.
func (w *world) hold(ctx context.Context) <-chan string {
	answer := make(chan string, 1)
	go func() { answer <- w.send(ctx, "{}") }()
	pass(time.Second)
	return answer
}

func (w *world) rotate(overlapSeconds *int) {
	operate(w, admin.RotateKey, admin.KeyRotation{Named: admin.Named{Workspace: "acme", ID: "planner"}, OverlapSeconds: overlapSeconds})
}

func TestAWaitingApprovalOutlastsARoutineRotationButNotALeak(t *testing.T) {
	for name, c := range map[string]struct {
		then  func(*world)
		wants []string
		sent  int
	}{
		"one rotation":  {func(*world) {}, []string{">Delivered<"}, 1},
		"two rotations": {func(w *world) { w.rotate(nil) }, []string{">Delivered<"}, 1},
		"a leak":        {func(w *world) { w.rotate(new(0)) }, []string{">Never sent<", "was rotated"}, 0},
		"a revocation": {
			func(w *world) { operate(w, admin.RevokeKey, admin.Named{Workspace: "acme", ID: "planner"}) }, []string{">Never sent<", "revoked"}, 0,
		},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, approvals("timeout-seconds: 604800"), func(w *world) {
				w.contains("the message", w.send(w.Context(), "{}"), "submitted")
				w.rotate(nil)
				c.then(w)
				pass(25 * time.Hour)
				w.contains("the old secret", w.send(w.Context(), "{}"), "401 ")
				w.approve()
				w.contains("the page", w.page(), append(c.wants, ">Approved<")...)
				w.equal("the messages at the agent", len(w.postsTo("/agent")), c.sent)
			})
		})
	}
}

func TestAHoldOutlastsTheEndOfAnOverlap(t *testing.T) {
	for _, rotatedFirst := range []bool{true, false} {
		inWorld(t, approvals(""), func(w *world) {
			if rotatedFirst {
				w.rotate(new(60))
			}
			held := w.hold(w.Context())
			if !rotatedFirst {
				w.rotate(new(60))
			}
			pass(2 * time.Minute)
			w.approve()
			w.contains("the answer", <-held, "200 ", "working")
		})
	}
}

func TestAnApprovedCallWhoseCallerHasLeftIsSaidToWaitAndThenNeverSent(t *testing.T) {
	inWorld(t, approvals(""), func(w *world) {
		ctx, leave := context.WithCancel(w.Context())
		held := w.hold(ctx)
		leave()
		<-held
		w.approve()
		w.contains("the page", w.page(), ">Approved<", ">Waiting<", "The caller has left", `http-equiv="refresh"`)
		pass(15 * time.Minute)
		page := w.page()
		w.contains("the page later", page, ">Approved<", ">Never sent<", "the caller had left")
		w.equal("it goes on refreshing", strings.Contains(page, `http-equiv="refresh"`), false)
		w.equal("the messages at the agent", len(w.postsTo("/agent")), 0)
	})
}

func TestAnApprovedCallWhoseAgentIsDownSaysSo(t *testing.T) {
	for downFor, want := range map[time.Duration][]string{time.Minute: {">Delivered<"}, time.Hour: {">Never sent<", "503"}} {
		inWorld(t, approvals("timeout-seconds: 3600"), func(w *world) {
			w.agentDown.Store(true)
			w.send(w.Context(), "{}")
			w.approve()
			w.contains("the page", w.page(), ">Approved<", ">Waiting<", "503", "tries again until")
			pass(downFor)
			w.agentDown.Store(false)
			pass(time.Minute)
			w.contains("the page later", w.page(), append(want, ">Approved<")...)
		})
	}
}

func TestTheDefaultActionIsToldBeforeAndAfter(t *testing.T) {
	inWorld(t, approvals("timeout-seconds: 86400, default-action: allow"), func(w *world) {
		w.send(w.Context(), "{}")
		w.contains("the page", w.page(), "allowed by default")
		w.contains("the notice", w.postsTo("/finance")[0].body, "or it is allowed")
		pass(24 * time.Hour)
		w.contains("the page later", w.page(), ">Allowed by default<", "Nobody decided in time", ">Delivered<")
		w.contains("the decided", operate(w, admin.ListDecided, admin.Paged{Workspace: "acme"}).Items, "allowed_by_default", "delivered")
	})
}
