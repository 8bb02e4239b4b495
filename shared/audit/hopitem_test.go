package audit_test

import (
	"bytes"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/port/store"
)

func entriesOf(put *store.Put) []audit.Entry {
	id, _, _ := audit.ParseInboxKey(put.Key)
	return audit.Entries(id, put.Value)
}

func TestAnOutcomeCarriesItsIntentByteForByte(t *testing.T) {
	random, began := rand.New(rand.NewPCG(1, 2)), time.Now()
	words := []string{"", "é", "è", "\xff", `,"workspace":`, "\n", "outcome ", "refund"}
	events := func(kind audit.Type, at time.Time) (events []audit.Event) {
		word := func() string { return words[random.IntN(len(words))] }
		for range 1 + random.IntN(3) {
			events = append(events, audit.Event{Type: kind, Time: at, Workspace: "acme", Hop: audit.Hop{SessionID: word(), Skill: word() + word()}})
		}
		return events
	}
	for range 2000 {
		before, after := events(audit.HopIntent, began), events(audit.HopResult, began.Add(time.Duration(random.IntN(3)-1)*time.Second))
		intent := audit.RecordIntent(before...)
		outcome := audit.RecordOutcome(intent, after...)
		alone, both := entriesOf(intent), entriesOf(outcome)
		if len(alone) != 1 || len(both) != 2 || outcome.Key != intent.Key || both[0].ID != alone[0].ID || both[1].ID.Compare(both[0].ID) <= 0 ||
			!bytes.Equal(alone[0].Lines, audit.Record(before...).Value) || !bytes.Equal(both[0].Lines, alone[0].Lines) ||
			!bytes.Equal(both[1].Lines, audit.Record(after...).Value) || !audit.AwaitsOutcome(intent.Value) || audit.AwaitsOutcome(outcome.Value) {
			t.Fatalf("the items are\n%s\n%s", intent.Value, outcome.Value)
		}

		// However it is damaged, an item is read without a panic.
		damaged := bytes.Clone(outcome.Value[:random.IntN(len(outcome.Value))+1])
		damaged[random.IntN(min(len(damaged), 48))] = "-9 \n"[random.IntN(4)]
		if len(audit.Entries(ulid.ULID{}, damaged)) == 0 {
			t.Fatalf("%q has no entry", damaged)
		}
	}
}

func TestASlowHopsOutcomeHasAnItemOfItsOwn(t *testing.T) {
	began := time.Now()
	intent := audit.RecordIntent(audit.Event{Type: audit.HopIntent, Time: began, Workspace: "acme"})
	result := audit.Event{Type: audit.HopResult, Time: began.Add(defaults.QuickHop + time.Second), Workspace: "acme"}
	if outcome := audit.RecordOutcome(intent, result); outcome.Sort == intent.Sort || !bytes.Equal(outcome.Value, audit.Record(result).Value) {
		t.Errorf("the outcome is %+v", outcome)
	}
}

func TestAnOrdinaryHopFitsOneWriteUnit(t *testing.T) {
	now, uuid := time.Now(), strings.Repeat("u", 36)
	event := audit.Event{Type: audit.HopIntent, Time: now, Workspace: "customer-support", Hop: audit.Hop{
		HopID: audit.NewID(now), TraceID: uuid, SessionID: uuid, KeyID: "planner", Source: "planner", User: uuid, Target: "researcher",
		Skill: "summarize", Operation: "message/send", Protocol: "0.3", AuthMode: "STORED", ConfigVersion: 1234,
	}}
	intent := audit.RecordIntent(event)
	event.Type, event.Outcome = audit.HopResult, audit.Outcome{
		Status: 200, LatencyMillis: 1234.567, PolicyDecision: "ALLOW", PolicyRule: "planner-to-researcher", PeerProtocol: "0.3",
		AuthPresented: "BEARER", PeerStatus: 200, TaskID: uuid, RequestBytes: 1000, ResponseBytes: 10_000,
	}
	const attributes = 40 // DynamoDB's for every item
	if put := audit.RecordOutcome(intent, event); attributes+len(put.Partition)+len(put.Sort)+len(put.Value) > 1<<10 {
		t.Errorf("the item has %d bytes", len(put.Value))
	}
}
