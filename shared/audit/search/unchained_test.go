package search_test

import (
	"strings"
	"testing"
	"time"

	"github.com/hopgate/hopgate/shared/audit"
)

func TestAnAgentIsJudgedByItsCallsSinceItsLatestWork(t *testing.T) {
	// Each step is a second after the last. Work lasts a minute, so it ends after the calls that it causes.
	for story, want := range map[string]string{
		"bare-a":                        "",
		"bare-a work":                   "",
		"work chained-a":                "",
		"work bare-a":                   "a",
		"work bare-a busy":              "a",
		"work busy bare-a":              "a",
		"work bare-a work":              "a",
		"work bare-a chained-a":         "",
		"work bare-a chained-b":         "a",
		"work chained-a bare-a":         "a",
		"work bare-a work chained-b":    "",
		"work refused-a":                "",
		"work bare-a refused-a":         "a",
		"undelivered bare-a":            "",
		"work undelivered bare-a":       "a",
		"poll bare-a":                   "",
		"work hours bare-a":             "",
		"work bare-a hours":             "a",
		"work bare-a hours hours hours": "",
	} {
		r, steps := newRig(t), strings.Fields(story)
		const hours = 60 * time.Hour
		at := time.Now().Add(-time.Hour - time.Duration(strings.Count(story, "hours"))*hours)
		var events, late []audit.Event
		for n, step := range steps {
			at = at.Add(time.Second)
			intent, end := hop(n, at)
			intent.Source, intent.Target, end.Depth, end.LatencyMillis = "planner", "middle", 1, 0.1
			kind, target, calls := strings.Cut(step, "-")
			if calls {
				intent.Source, intent.Target = "middle", target
			}
			switch kind {
			case "hours":
				at = at.Add(hours)
				continue
			case "busy": // enough of other agents' hops to need the index
				for n := range 700 {
					intent, end := hop(n, at)
					events = append(events, intent, end)
				}
				continue
			case "work":
				end.Time, end.LatencyMillis = at.Add(time.Minute), 60e3
			case "chained":
				end.Depth = 2
			case "refused", "undelivered":
				end.Type, end.PeerStatus, end.ErrorCode = audit.HopDenied, 0, "A2A_POLICY_DENIED"
			case "poll":
				intent.Operation, end.Depth = "tasks/get", 0
			}
			if end.Hop, events = intent.Hop, append(events, intent); kind == "work" {
				late = append(late, end)
			} else {
				events = append(events, end)
			}
		}
		r.seal(append(events, late...)...)
		found, err := r.reader.Unchained(t.Context(), acme, []string{"planner", "middle"})
		if r.ok(err); found[0].Hop != "" || found[1].Target != want {
			t.Errorf("%s: got %+v; want only middle's call to %q", story, found, want)
		}
	}
}
