package approval_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/control/approval"
	"github.com/hopgate/hopgate/shared/control/session"
	"github.com/hopgate/hopgate/shared/port/porttest"
	"github.com/hopgate/hopgate/shared/port/store"
	"github.com/hopgate/hopgate/shared/port/timers"
)

var ops = approval.Approver{ID: "ops", Email: "ops@example.com"}

// A rig is a service whose timers are run by hand.
type rig struct {
	*approval.Service
	t             testing.TB
	timers, mails []string
	ended         []*approval.Record
}

func newRig(t testing.TB) *rig {
	r, s := &rig{t: t}, porttest.Store(t)
	r.Service = &approval.Service{
		Store: s, Depot: porttest.Depot(t, s), Timers: r, Mailer: r, Directory: r,
	}
	return r
}

func (r *rig) Start(_ context.Context, _ timers.Kind, id string, _ time.Time) error {
	r.timers = append(r.timers, id)
	return nil
}

func (r *rig) Mail(_ context.Context, _, _, text string) error {
	r.mails = append(r.mails, text)
	return nil
}

func (*rig) Approver(context.Context, string, string, bool) (approval.Approver, error) {
	return ops, nil
}

func (*rig) Callable(context.Context, string, string) error { return nil }

// step fires a timer, and closes its approval if that has ended.
func (r *rig) step(timer string) time.Time {
	decided, again, err := r.Step(r.t.Context(), timer)
	if must(decided, err) != nil {
		r.ended = append(r.ended, decided)
		must(0, r.Close(r.t.Context(), decided.ID))
	}
	return again
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// ask begins an asynchronous approval in the session s.
func (r *rig) ask() *approval.Record {
	id := audit.NewID(time.Now())
	return must(r.Ask(r.t.Context(), approval.Request{
		ID: id, Workspace: "acme", Hop: audit.Hop{SessionID: "s"}, Timeout: time.Hour, Task: approval.Task{ID: "approval-" + id},
		Settings: approval.Settings{Approvers: []approval.Approver{ops}}, RetryKey: approval.Space.Key("same#"+id, ""),
	}))
}

func TestATimerAsksNobodyAboutAKilledSession(t *testing.T) {
	for _, approved := range []bool{false, true} {
		r := newRig(t)
		asked := r.ask()
		if approved {
			must(r.Decide(t.Context(), asked, approval.Vote{By: "ops", Approve: true}))
		}
		kill, _ := session.Session{Workspace: "acme", ID: "s"}.Kill(time.Now())
		must(0, r.Store.Do(t.Context(), kill...))
		for ; len(r.timers) > 0; r.timers = r.timers[1:] {
			if again := r.step(r.timers[0]); !again.IsZero() {
				t.Errorf("the timer goes on, at %v", again)
			}
		}
		if len(r.mails) > 0 || len(r.ended) != 1 || r.ended[0].Outcome.Refusal.Code != refusal.SessionKilled.Code {
			t.Errorf("approved: %v; mailed %q, and ended %+v", approved, r.mails, r.ended)
		}
	}
}

func TestOnlyOpenApprovalsAreListedOrVoided(t *testing.T) {
	r := newRig(t)
	var want, got []string
	for i := range 80 { // more than are read at once
		if asked := r.ask(); i%10 == 0 {
			must(r.Cancel(t.Context(), asked))
		} else {
			want = append(want, asked.ID)
		}
	}
	for open, err := range r.Open(t.Context(), "acme", "") {
		got = append(got, must(open, err).ID)
	}
	if slices.Sort(want); !slices.Equal(got, want) {
		t.Errorf("listed %v; want %v", got, want)
	}
	if voided := must(r.VoidAll(t.Context(), "acme")); voided != len(want) {
		t.Errorf("voided %d; want %d", voided, len(want))
	}
	for item, err := range r.Store.Query(t.Context(), store.Range{Partition: approval.Space.Partition("open#acme")}) {
		t.Errorf("the index still has %s (%v)", item.Sort, err)
	}
}

// FuzzOnlyTheLinkThatWasSentOpens replaces a stretch of a real link's token.
func FuzzOnlyTheLinkThatWasSentOpens(f *testing.F) {
	r := newRig(f)
	r.step(r.ask().ID)
	sent := regexp.MustCompile(approval.LinkPath + `(\S+)`).FindStringSubmatch(r.mails[0])[1]
	f.Add(uint8(0), uint8(0), "")
	f.Add(uint8(0), uint8(1), "B")
	f.Add(uint8(8), uint8(0), "\r\n")
	f.Add(uint8(255), uint8(0), "=")
	f.Add(uint8(0), uint8(255), "AA")
	f.Fuzz(func(t *testing.T, at, cut uint8, insert string) {
		token := sent[:min(int(at), len(sent))] + insert + sent[min(int(at)+int(cut), len(sent)):]
		request, page := httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/", nil), httptest.NewRecorder()
		request.SetPathValue("token", token)
		r.ServeHTTP(page, request)
		want := "404 false"
		if token == sent {
			want = "200 true"
		}
		if got := fmt.Sprint(page.Code, strings.Contains(page.Body.String(), "<form")); got != want {
			t.Errorf("%q gives %s; want %s", token, got, want)
		}
	})
}
