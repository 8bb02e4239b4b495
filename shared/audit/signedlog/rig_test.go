package signedlog_test

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/audit/proof"
	"github.com/hopgate/hopgate/shared/audit/search"
	"github.com/hopgate/hopgate/shared/audit/signedlog"
	"github.com/hopgate/hopgate/shared/audit/signedlog/logtest"
	"github.com/hopgate/hopgate/shared/port/keys"
	"github.com/hopgate/hopgate/shared/port/porttest"
	"github.com/hopgate/hopgate/shared/port/store"
)

const acme = "acme"

// A rig is a deployment, and the list of what has been recorded in it.
type rig struct {
	testing.TB
	store  store.Store
	signer keys.Signer
	sealer *signedlog.Sealer
	reader *signedlog.Reader

	recorded map[string][]string // trace IDs, by workspace
}

func newSealer(s store.Store, signer keys.Signer, hooks signedlog.Hooks) *signedlog.Sealer {
	return signedlog.NewSealer(s, signer, search.NewIndexer(s), hooks)
}

func newRig(t testing.TB) *rig { return rigOn(t, porttest.Store(t), porttest.Keys(t)) }

func rigOn(t testing.TB, s store.Store, signer keys.Signer) *rig {
	return &rig{
		TB: t, store: s, signer: signer, recorded: map[string][]string{},
		sealer: newSealer(s, signer, signedlog.Hooks{}), reader: signedlog.NewReader(s),
	}
}

func (r *rig) ok(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

// event returns an event that the chain is then expected to hold.
func (r *rig) event(workspace string, at time.Time) audit.Event {
	trace := strconv.Itoa(len(r.recorded[workspace]))
	r.recorded[workspace] = append(r.recorded[workspace], trace)
	return audit.Event{Type: audit.HopIntent, Time: at, Workspace: workspace, Hop: audit.Hop{HopID: audit.NewID(at), TraceID: trace}}
}

// put writes to the inbox, and returns the items as a feed would.
func (r *rig) put(puts ...*store.Put) []store.Item {
	r.Helper()
	ops, items := make([]store.Op, len(puts)), make([]store.Item, len(puts))
	for i, put := range puts {
		ops[i] = put
	}
	r.ok(r.store.Do(r.Context(), ops...))
	for i, put := range puts {
		items[i] = store.Item{Key: put.Key, Value: put.Value, Revision: put.Revision}
	}
	return items
}

// record writes n events from the last moments.
func (r *rig) record(workspace string, n int) []store.Item {
	r.Helper()
	puts := make([]*store.Put, n)
	for i := range puts {
		puts[i] = audit.Record(r.event(workspace, time.Now()))
	}
	return r.put(puts...)
}

// recordBulky is record for events so large that their batch's segment is stored apart.
func (r *rig) recordBulky(n int) []store.Item {
	r.Helper()
	puts := make([]*store.Put, n)
	for i := range puts {
		puts[i] = audit.Record(bulky(r.event(acme, time.Now())))
	}
	return r.put(puts...)
}

func bulky(event audit.Event) audit.Event {
	for range 400 {
		event.Changed = append(event.Changed, rand.Text())
	}
	return event
}

// traffic writes the intents and results of typical hops, about 460 bytes each.
func (r *rig) traffic(workspaces, events int) (items []store.Item, lastHop string) {
	var puts []*store.Put
	for i := range events / 2 {
		now, workspace := time.Now(), acme
		if i%workspaces > 0 {
			workspace = fmt.Sprint("team-", i%workspaces)
		}
		lastHop = audit.NewID(now)
		hop := audit.Hop{
			HopID: lastHop, TraceID: rand.Text(), SessionID: fmt.Sprint("case-", i%500), KeyID: "key-planner",
			Source: "planner", Target: "billing", Skill: "refund", Operation: "message/send", Protocol: "0.3", AuthMode: "API_KEY", ConfigVersion: 7,
		}
		outcome := audit.Outcome{
			Status: 200, LatencyMillis: float64(i%997) / 7, PolicyDecision: "ALLOW", PolicyRule: "planner-to-billing", PIIAction: "REDACT",
			RequestPII: map[string]int{"EMAIL": 1}, PeerStatus: 200, TaskID: rand.Text(), RequestBytes: 1000 + i%90, ResponseBytes: 900 + i%70,
		}
		puts = append(puts,
			audit.Record(audit.Event{Type: audit.HopIntent, Time: now, Workspace: workspace, Hop: hop}),
			audit.Record(audit.Event{Type: audit.HopResult, Time: time.Now(), Workspace: workspace, Hop: hop, Outcome: outcome}))
	}
	return r.put(puts...), lastHop
}

func (r *rig) seal(items []store.Item) {
	r.Helper()
	r.ok(r.sealer.Seal(r.Context(), items))
}

func (r *rig) count(partitions ...string) (n int) {
	r.Helper()
	for _, partition := range partitions {
		for _, err := range r.store.Query(r.Context(), store.Range{Partition: partition}) {
			r.ok(err)
			n++
		}
	}
	return n
}

func (r *rig) latest() *proof.Checkpoint {
	r.Helper()
	line, err := r.reader.Latest(r.Context(), acme)
	r.ok(err)
	c, err := proof.ParseCheckpoint(line)
	r.ok(err)
	return c
}

func (r *rig) verify(file []byte, kept *proof.Checkpoint) (proof.Summary, error) {
	r.Helper()
	return proof.Verify(bytes.NewReader(file), logtest.Keys(r, r.store), kept)
}

// checkChain asserts that the chain verifies and holds each recorded event once.
func (r *rig) checkChain(workspace string) {
	r.Helper()
	var got []string
	for _, event := range logtest.Events(r, r.store, workspace) {
		if event.TraceID != "" {
			got = append(got, event.TraceID)
		}
	}
	slices.Sort(got)
	if want := slices.Sorted(slices.Values(r.recorded[workspace])); !slices.Equal(got, want) {
		r.Fatalf("%s holds %d events, want each of %d once:\n%.40q", workspace, len(got), len(want), got)
	}
}

// checkSettled asserts checkChain of every workspace, and that the inbox is empty.
func (r *rig) checkSettled() {
	r.Helper()
	for workspace := range r.recorded {
		r.checkChain(workspace)
	}
	if n := r.count(audit.InboxPartitions()...); n > 0 {
		r.Fatalf("%d items are still in the inbox", n)
	}
}
