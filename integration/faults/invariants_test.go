package faults

import (
	"bytes"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/oklog/ulid/v2"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/audit/search"
	"github.com/hopgate/hopgate/shared/audit/signedlog"
	"github.com/hopgate/hopgate/shared/audit/signedlog/logtest"
	"github.com/hopgate/hopgate/shared/port/keys"
	"github.com/hopgate/hopgate/shared/port/store"
)

// What each side says that the other, and the store, must never see.
const (
	callersPII = "jo.doe@example.com"
	peersPII   = "ann.lee@example.org"
)

// A record is what has really happened, whatever any instance was told.
type record struct {
	intents  map[string]string // durable ones: each hop's trace
	outcomes map[string]int    // durable ones: each hop's status
	messages []message         // that reached a peer
	pushed   []string          // the bodies that the caller's webhook took
	asked    map[string]bool   // approvals, by ID
	refusals int               // that the webhook has yet to give
	told     map[taskOf]bool   // the tasks that callers were given
}

type taskOf struct{ key, agent, id string }

func newRecord() record {
	return record{intents: map[string]string{}, outcomes: map[string]int{}, asked: map[string]bool{}, told: map[taskOf]bool{}}
}

func isOutcome(e audit.Event) bool { return e.Type == audit.HopResult || e.Type == audit.HopDenied }

// witness notes writes that have landed.
func witness[O store.Op](w *world, ops []O) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, op := range ops {
		switch op := any(op).(type) {
		case *store.Append:
			w.wantNone("the store", string(op.Entry), callersPII, peersPII)
		case *store.Put:
			w.wantNone("the store", op.Partition+op.Sort+string(op.Value), callersPII, peersPII)
			if strings.HasPrefix(op.Partition, audit.InboxSpace.Prefix()) {
				for _, entry := range audit.Entries(ulid.ULID{}, op.Value) {
					w.witnessEvents(entry.Lines)
				}
			}
		}
	}
}

func (w *world) witnessEvents(lines []byte) {
	for line := range bytes.Lines(lines) {
		var e audit.Event
		switch err := json.Unmarshal(line, &e); {
		case err != nil:
			w.Error(err)
		case e.Type == audit.HopIntent:
			w.intents[e.HopID] = e.TraceID
		case e.Type == audit.ApprovalRequested:
			w.asked[e.ApprovalID] = true
		case isOutcome(e):
			w.outcomes[e.HopID] = e.Status
		}
	}
}

func (w *world) wantNone(where, text string, secrets ...string) {
	for _, secret := range secrets {
		if strings.Contains(text, secret) {
			w.Errorf("%s holds %s", where, secret)
		}
	}
}

// checkIntent is asked as a peer is called. Each try of a call has its own trace.
func (w *world) checkIntent(trace string) {
	for hop, intended := range w.intents {
		if intended == trace && w.outcomes[hop] == 0 {
			return
		}
	}
	w.Errorf("a peer was called in the trace %s, which has no open intent", trace)
}

// checkOutcome is asked as a caller is given a reply, or the end of a stream.
func (w *world) checkOutcome(hop string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.outcomes[hop] != 200 {
		w.Errorf("a caller got the reply of the hop %s, whose durable status is %d", hop, w.outcomes[hop])
	}
}

// checkBudget is asked as a peer gets a message. Only the root's children have other budgets.
func (w *world) checkBudget() {
	var tokens int64
	for _, m := range w.messages {
		if m.skill() != "root" {
			tokens += m.tokens
		}
	}
	if tokens > 100 {
		w.Errorf("the children hold %d of their parent's 100 tokens", tokens)
	}
}

// checkTasks wants every task that a caller was given to be open to it.
func (w *world) checkTasks() {
	for _, task := range slices.Collect(maps.Keys(w.told)) {
		if r := w.call(request{key: task.key, agent: task.agent, verb: "tasks:get", body: `{"id":"` + task.id + `"}`}); r.code != "" {
			w.Errorf("%s was given the task %s, and cannot get it: %s", task.key, task.id, r.code)
		}
	}
}

// checkChain seals what has landed, as if every hop's time were up.
func (w *world) checkChain(s store.Store, signer keys.Signer) {
	time.Sleep(time.Millisecond) // a hop's ID holds no finer time
	sealer := signedlog.NewSealer(s, signer, search.NewIndexer(s), signedlog.Hooks{})
	w.must(sealer.Sweep(w.Context()))
	w.must(sealer.Upkeep(w.Context(), signedlog.Rules{DeadBefore: signedlog.StartedAt(time.Now())}))
	w.checkOutcomes(s)
}

// checkOutcomes wants a chain that verifies, in which every hop has one
// outcome: its own, or else "unknown".
func (w *world) checkOutcomes(s store.Store) {
	ends := map[string][]audit.Event{}
	for _, e := range logtest.Events(w.T, s, "acme") {
		if isOutcome(e) {
			ends[e.HopID] = append(ends[e.HopID], e)
		}
	}
	for hop := range w.intents {
		if len(ends[hop]) != 1 {
			w.Errorf("the hop %s has %d outcomes in the chain", hop, len(ends[hop]))
		} else if e := ends[hop][0]; e.Status != w.outcomes[hop] || e.Status == 0 && e.ErrorCode != audit.OutcomeUnknown {
			w.Errorf("the hop %s ended with the status %d, and the chain says %d %s", hop, w.outcomes[hop], e.Status, e.ErrorCode)
		}
	}
}
