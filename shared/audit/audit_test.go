package audit_test

import (
	"strings"
	"testing"
	"time"

	"github.com/hopgate/hopgate/shared/audit"
)

// The sealer and the index read these lines without a parser, so the order of
// members and the spelling of values matter.
func TestRecordedEventsHaveFixedBytes(t *testing.T) {
	at := time.Date(2027, 1, 2, 9, 30, 0, 120_000, time.FixedZone("", 2*60*60))
	events := []audit.Event{
		{Type: audit.HopIntent, Time: at, Workspace: "acme", Hop: audit.Hop{HopID: "01", SessionID: "é<\"\n\xff"}},
		{
			Type: audit.StreamSummary, Time: at.Truncate(time.Second), Workspace: "acme", Stream: &audit.Stream{Events: 2, Held: true},
			Outcome: audit.Outcome{
				LatencyMillis: 1.25, PolicyWarnings: []string{"\xfe"}, RequestPII: map[string]int{"PHONE": 1, "EMAIL": 2, "IBAN": 3},
			},
		},
	}
	const want = `{"type":"A2A_HOP_INTENT","time":"2027-01-02T07:30:00.00012Z","workspace":"acme","hop_id":"01","session_id":"é<\"\n` + "\ufffd" + `"}
{"type":"A2A_STREAM_SUMMARY","time":"2027-01-02T07:30:00Z","workspace":"acme","latency_ms":1.25,"policy_warnings":["` + "\ufffd" + `"],` +
		`"pii_request":{"EMAIL":2,"IBAN":3,"PHONE":1},"event_count":2,"released_event_count":0,"released_bytes":0,"held":true,` +
		`"scan_incomplete":false,"scan_failed":false,"truncated":false,"interrupted":false}
`
	first := audit.Record(events...)
	audit.Record(events[1]) // must not write over the first
	if string(first.Value) != want {
		t.Errorf("got\n%swant\n%s", first.Value, want)
	}
	if events[0].Time != at {
		t.Errorf("the caller's event now has the time %v", events[0].Time)
	}
}

func TestKeysThatDifferOnlyInInvalidBytesAreRecorded(t *testing.T) {
	event := audit.Event{Time: time.Now(), Outcome: audit.Outcome{RequestPII: map[string]int{"\xfe": 1, "\xff": 2}}}
	if got := string(audit.Record(event).Value); !strings.HasSuffix(got, "{\"\ufffd\":1,\"\ufffd\":2}}\n") {
		t.Errorf("got %s", got)
	}
}

func BenchmarkRecord(b *testing.B) {
	event := audit.Event{
		Type: audit.HopResult, Time: time.Now(), Workspace: "acme",
		Hop: audit.Hop{
			HopID: audit.NewID(time.Now()), TraceID: "4bf92f3577b34da6a3ce929d0e0e4736", SessionID: "case-1042", KeyID: "planner",
			Source: "planner", Target: "researcher", Skill: "summarize", Operation: "message/send", Protocol: "0.3", AuthMode: "STORED",
		},
		Outcome: audit.Outcome{Status: 200, LatencyMillis: 1.25, PolicyDecision: "ALLOW", AuthPresented: "HTTP", PeerStatus: 200, TaskID: "t"},
	}
	b.ReportAllocs()
	for b.Loop() {
		audit.Record(event)
	}
}
