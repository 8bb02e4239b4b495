package console_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/hopgate/hopgate/shared/audit"
)

func TestTheUsagePageTotalsAndLeadsToEachPart(t *testing.T) {
	r := newRig(t, 0)
	want := func(query string, status int, texts ...string) {
		t.Helper()
		page := r.get("/w/acme/usage" + query)
		for _, text := range texts {
			if page.Code != status || !strings.Contains(page.Body.String(), text) {
				t.Errorf("%s: got %d without %q:\n%s", query, page.Code, text, page.Body)
			}
		}
	}
	want("", http.StatusOK, "No usage in these days")
	for _, user := range []string{"u1", "u1", "u1", ""} {
		r.ok(r.store.Do(t.Context(), audit.Record(audit.Event{
			Type: audit.HopResult, Time: time.Now(), Workspace: "acme", Usage: audit.Usage{Tokens: 1200, Money: 5e8},
			Hop: audit.Hop{Source: "planner", Target: "payments", User: user, Operation: "message/send"},
		})))
	}
	r.ok(r.sealer.Sweep(t.Context()))
	want("", http.StatusOK, "4,800", "$2.00", `href="usage?by=agent&amp;caller=planner"`)
	want("?by=user&agent=payments", http.StatusOK, "$1.50", "75.0%", "None", `href="usage?agent=payments&amp;by=day&amp;user=u1"`)
	want("?by=skill", http.StatusBadRequest, "caller, agent, user or day")
}
