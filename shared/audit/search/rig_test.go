package search_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/audit/search"
	"github.com/hopgate/hopgate/shared/audit/signedlog"
	"github.com/hopgate/hopgate/shared/audit/signedlog/logtest"
	"github.com/hopgate/hopgate/shared/control/approval"
	"github.com/hopgate/hopgate/shared/port/keys"
	"github.com/hopgate/hopgate/shared/port/porttest"
	"github.com/hopgate/hopgate/shared/port/store"
	"github.com/hopgate/hopgate/shared/protocol/a2a"
)

const acme = "acme"

type rig struct {
	testing.TB
	store  store.Store
	signer keys.Signer
	sealer *signedlog.Sealer
	reader *search.Reader
}

func newSealer(s store.Store, signer keys.Signer) *signedlog.Sealer {
	return signedlog.NewSealer(s, signer, search.NewIndexer(s), signedlog.Hooks{})
}

func newRig(t testing.TB) *rig {
	s, signer := porttest.Store(t), porttest.Keys(t)
	return &rig{t, s, signer, newSealer(s, signer), search.NewReader(s)}
}

func (r *rig) ok(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

// feed returns an inbox item for each event, as a feed would.
func feed(events ...audit.Event) []store.Item {
	items := make([]store.Item, len(events))
	for i, event := range events {
		put := audit.Record(event)
		items[i] = store.Item{Key: put.Key, Value: put.Value}
	}
	return items
}

func (r *rig) seal(events ...audit.Event) {
	r.Helper()
	r.ok(r.sealer.Seal(r.Context(), feed(events...)))
}

// hop returns the intent and result of a typical hop, with a session and a trace of its own.
func hop(n int, at time.Time) (intent, result audit.Event) {
	intent = audit.Event{Type: audit.HopIntent, Time: at, Workspace: acme, Hop: audit.Hop{
		HopID: audit.NewID(at), TraceID: fmt.Sprintf("%032x", uint64(n)*0x9e3779b97f4a7c15), SessionID: fmt.Sprint("case-", n), KeyID: "key-planner",
		Source: "planner", Target: fmt.Sprint("agent-", n%20), Skill: "refund",
		Operation: "message/send", Protocol: "0.3", AuthMode: "API_KEY", ConfigVersion: 7,
	}}
	result = intent
	result.Type, result.Time = audit.HopResult, at.Add(100*time.Microsecond)
	result.Outcome = audit.Outcome{
		Status: 200, LatencyMillis: float64(1+n%997) / 7, PolicyDecision: "ALLOW", PolicyRule: "planner-to-billing", PIIAction: "REDACT",
		RequestPII: map[string]int{"EMAIL": 1}, PeerStatus: 200, TaskID: audit.NewID(at), RequestBytes: 1000 + n%90, ResponseBytes: 900 + n%70,
	}
	return intent, result
}

// names need escaping, or look like parts of a line.
var names = []string{"", "a", "b", `q"`, `back\`, `","operator":"a`, "é<\u2028>", "},{"}

// mixed returns events of every kind from the last two hours, some of whose hops never end.
func mixed(random *rand.Rand, hops int) (events []audit.Event) {
	name := func() string { return names[random.IntN(len(names))] }
	for n := range hops {
		intent, end := hop(n, time.Now().Add(-time.Duration(hops-n+random.IntN(50))*2*time.Hour/time.Duration(hops)))
		intent.SessionID, intent.Source, intent.Target, intent.KeyID = fmt.Sprint(name(), n/100), name(), name(), name()
		end.Hop, end.PolicyWarnings = intent.Hop, []string{name(), name()}
		switch random.IntN(12) {
		case 0:
			end.Type, end.Status, end.ErrorCode = audit.HopDenied, 403, fmt.Sprint("A2A_DENIED_", random.IntN(3))
		case 1:
			end.Status, end.ErrorCode = 502, "A2A_PEER_DOWN"
		case 2:
			intent.Type, end.Type = audit.CardDiscovered, audit.PushNotification
		case 3:
			end = audit.Event{Type: audit.KeyCreated, Time: end.Time, Workspace: acme, Change: audit.Change{Operator: name()}}
		case 4, 5:
			end.Operation = string([]a2a.Operation{a2a.Send, a2a.Stream, a2a.GetTask}[random.IntN(3)])
			end.ApprovalState = string([]approval.State{approval.Pending, approval.Done, approval.Refused, approval.Cancelled}[random.IntN(4)])
		}
		events = append(events, intent, end)
	}
	return events
}

// exported returns the chain's events, having verified it.
func (r *rig) exported() (entries []search.Entry) {
	r.Helper()
	events := logtest.Events(r, r.store, acme)
	for line := range bytes.Lines(logtest.Export(r, r.store, acme)) {
		if bytes.HasPrefix(line, []byte(`{"seq":`)) {
			var e search.Entry
			r.ok(json.Unmarshal(line, &e))
			e.Line, e.Event = bytes.TrimSpace(line), events[len(entries)]
			entries = append(entries, e)
		}
	}
	return entries
}

// all follows a list to its end.
func (r *rig) all(limit int, list func(search.Paging) (search.Page, error)) (entries []search.Entry) {
	r.Helper()
	for paging := (search.Paging{Limit: limit}); ; {
		page, err := list(paging)
		r.ok(err)
		if entries, paging.Cursor = append(entries, page.Entries...), page.Next; page.Next == "" {
			return entries
		}
	}
}

func (r *rig) hops(filter search.HopFilter) []search.Entry {
	r.Helper()
	return r.all(1000, func(p search.Paging) (search.Page, error) { return r.reader.Hops(r.Context(), acme, filter, p) })
}

func (r *rig) same(what any, got, want []search.Entry) {
	r.Helper()
	if !slices.EqualFunc(got, want, func(a, b search.Entry) bool { return a.Seq == b.Seq && bytes.Equal(a.Line, b.Line) }) {
		r.Fatalf("%+v: got %d entries, which are not the %d of the export", what, len(got), len(want))
	}
}

var errInjected = errors.New("injected fault")

// flaky fails some calls before, halfway through or after their work.
type flaky struct {
	store.Store
	mu     sync.Mutex
	random *rand.Rand
}

func (f *flaky) draw() int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.random.IntN(60)
}

func (f *flaky) Do(ctx context.Context, ops ...store.Op) error {
	if n := f.draw(); n < 3 {
		return errors.Join(errInjected, f.Store.Do(ctx, ops[len(ops)*n/2:]...))
	}
	return f.Store.Do(ctx, ops...)
}

func (f *flaky) Transact(ctx context.Context, puts ...*store.Put) error {
	if f.draw() < 3 {
		return errors.Join(errInjected, f.Store.Transact(ctx, puts...))
	}
	return f.Store.Transact(ctx, puts...)
}

// race runs a job on several sealers at once, each with a flaky store.
func (r *rig) race(job func(n int, sealer *signedlog.Sealer) error) {
	var sealers sync.WaitGroup
	for n := range 3 {
		sealers.Go(func() {
			s := &flaky{Store: r.store, random: rand.New(rand.NewPCG(uint64(n), 7))}
			if err := job(n, newSealer(s, r.signer)); err != nil {
				r.Error(err)
			}
		})
	}
	sealers.Wait()
}

// persist repeats a call until no injected fault stops it.
func persist(call func() error) error {
	for {
		if err := call(); !errors.Is(err, errInjected) {
			return err
		}
	}
}

// meter counts DynamoDB's write units outside transactions and the inbox, and remembers the keys.
type meter struct {
	store.Store
	mu    sync.Mutex
	units int
	keys  []store.Key
}

func (m *meter) Do(ctx context.Context, ops ...store.Op) error {
	const attributes = 64 // names, revision, format and expiry
	m.mu.Lock()
	for _, op := range ops {
		if put, ok := op.(*store.Put); ok {
			m.units += (len(put.Partition) + len(put.Sort) + len(put.Value) + attributes + 1023) / 1024
			m.keys = append(m.keys, put.Key)
		}
	}
	m.mu.Unlock()
	return m.Store.Do(ctx, ops...)
}

func (r *rig) metered() *meter {
	m := &meter{Store: r.store}
	r.sealer = newSealer(m, r.signer)
	return m
}

func withFakeClock(t *testing.T, test func(*testing.T)) {
	logtest.Warm(t)
	synctest.Test(t, test)
}
