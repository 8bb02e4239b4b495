package signedlog_test

import (
	"bytes"
	"context"
	"crypto/ecdsa"
	"crypto/sha256"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/audit/proof"
	"github.com/hopgate/hopgate/shared/audit/signedlog"
	"github.com/hopgate/hopgate/shared/audit/signedlog/logtest"
	"github.com/hopgate/hopgate/shared/port/keys"
	"github.com/hopgate/hopgate/shared/port/porttest"
	"github.com/hopgate/hopgate/shared/port/store"
)

func TestEachWorkspaceGetsItsOwnChain(t *testing.T) {
	r := newRig(t)
	for range 3 {
		r.seal(slices.Concat(r.record("globex", 2), r.record(acme, 5)))
	}
	r.record(acme, 40)
	r.ok(r.sealer.Sweep(t.Context()))
	r.checkSettled()
	workspaces, err := r.reader.Workspaces(t.Context())
	if err != nil || !slices.Equal(workspaces, []string{acme, "globex"}) {
		t.Errorf("Workspaces = %q, %v", workspaces, err)
	}
}

func TestEventsAreSealedInOrderOfTimeEvenWithinAMillisecond(t *testing.T) {
	r := newRig(t)
	start := time.Now().Add(-time.Minute)
	var puts []*store.Put
	for i := range 12_000 { // several sweep batches, and several checkpoints each
		event := r.event(acme, start.Add(time.Duration(i)*time.Microsecond))
		event.Skill = strings.Repeat("x", 300)
		puts = append(puts, audit.Record(event))
	}
	r.put(puts...)
	r.ok(r.sealer.Sweep(t.Context()))
	var got []string
	for _, event := range logtest.Events(t, r.store, acme) {
		got = append(got, event.TraceID)
	}
	if !slices.Equal(got, r.recorded[acme]) {
		t.Errorf("the %d events are not in the order recorded", len(got))
	}
}

func TestRepeatsAreSealedOnce(t *testing.T) {
	r := newRig(t)
	put := audit.Record(r.event(acme, time.Now().Add(-time.Hour)))
	first := r.put(put)
	r.seal(slices.Concat(first, first))
	for range 30 {
		r.seal(r.record(acme, 1))
	}
	r.seal(first)
	r.seal(slices.Concat(first, r.record(acme, 1)))

	r.put(put) // the writer's retry arrives after its item was sealed and deleted
	r.ok(newSealer(r.store, r.signer, signedlog.Hooks{}).Sweep(t.Context()))
	r.checkSettled()
}

func TestSealingNewEventsReadsOnlyTheEndOfTheChain(t *testing.T) {
	r := newRig(t)
	for i := range 50 {
		r.seal(r.put(audit.Record(r.event(acme, time.Now().Add(time.Duration(i-60)*time.Second)))))
	}
	counted, reads := r.countingStore()
	r.ok(newSealer(counted, r.signer, signedlog.Hooks{}).Seal(t.Context(), r.record(acme, 5)))
	if reads.Load() != 5 {
		t.Errorf("read %d items, want which key signs, that key, the deployment's ID, and the head before and after", reads.Load())
	}
	r.checkSettled()
}

func TestTheLargestIncompressibleItemsAreSealed(t *testing.T) {
	r := newRig(t)
	random := rand.New(rand.NewPCG(3, 4))
	var puts []*store.Put
	for range 5 {
		event := r.event(acme, time.Now())
		event.Operator = "x"
		noise := make([]byte, store.MaxValueBytes-len(audit.Record(event).Value)+1)
		for i := range noise {
			noise[i] = byte('#' + random.IntN('Z'-'#'))
		}
		event.Operator = string(noise)
		puts = append(puts, audit.Record(event))
	}
	if len(puts[0].Value) != store.MaxValueBytes {
		t.Fatalf("the item has %d bytes", len(puts[0].Value))
	}
	r.seal(r.put(puts...))
	r.checkSettled()
}

func TestABatchOfTinyEventsStaysWithinTheFormatsLimit(t *testing.T) {
	r := newRig(t)
	var puts []*store.Put
	for range 3 {
		put := audit.Record(audit.Event{Time: time.Now(), Workspace: acme})
		put.Value = bytes.Repeat([]byte(`{"type":"A"}`+"\n"), proof.MaxBatchEvents/2)
		puts = append(puts, put)
	}
	r.seal(r.put(puts...))
	if summary, err := r.verify(logtest.Export(t, r.store, acme), nil); err != nil || summary.Events != 15_000 || summary.Checkpoints != 2 {
		t.Errorf("Verify = %+v, %v", summary, err)
	}
}

func TestAMalformedItemIsSetAsideAndNotedInTheChain(t *testing.T) {
	for name, value := range map[string]string{
		"empty":      "",
		"not JSON":   "hello\n",
		"cut short":  `{"type":"A"}` + "\n" + `{"type":"B`,
		"blank line": `{"type":"A"}` + "\n\n",
		"not UTF-8":  `{"type":"` + "\xff" + `"}` + "\n",
		"too many":   strings.Repeat(`{"type":"A"}`+"\n", proof.MaxBatchEvents+1),
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			var aside store.Key
			r.sealer = newSealer(r.store, r.signer, signedlog.Hooks{Malformed: func(key store.Key) { aside = key }})
			bad := audit.Record(audit.Event{Time: time.Now(), Workspace: acme})
			bad.Value = []byte(value)
			items := slices.Concat(r.put(bad), r.record(acme, 2))
			r.seal(items)
			r.seal(items)
			r.checkSettled()

			events := logtest.Events(t, r.store, acme)
			if len(events) != 3 || events[0].Type != audit.ItemMalformed || events[0].ItemDigest != fmt.Sprintf("%x", sha256.Sum256(bad.Value)) {
				t.Errorf("events = %+v", events)
			}
			if item, found, err := store.Read(t.Context(), r.store, aside); !found || string(item.Value) != value {
				t.Errorf("the item was not kept: %v", err)
			}
		})
	}
}

func TestAnItemWithNoUsableKeyIsSetAside(t *testing.T) {
	r := newRig(t)
	var aside []store.Key
	r.sealer = newSealer(r.store, r.signer, signedlog.Hooks{Malformed: func(key store.Key) { aside = append(aside, key) }})
	id := audit.NewID(time.Now())
	sorts := []string{"", "nonsense#acme", id, id + "#", id + "#acme\nepoch 2"}
	for _, sort := range sorts {
		r.put(&store.Put{Key: store.Key{Partition: audit.InboxPartitions()[0], Sort: sort}, Value: []byte(`{"type":"A"}` + "\n")})
	}
	if lag, err := r.reader.Lag(t.Context()); lag == 0 || err != nil {
		t.Errorf("Lag = %v, %v, as if there were nothing to sweep", lag, err)
	}
	r.record(acme, 2)
	r.ok(r.sealer.Sweep(t.Context()))
	r.checkSettled()
	if len(aside) != len(sorts) || r.count(aside[0].Partition) != len(sorts) {
		t.Errorf("set aside %q", aside)
	}
}

func TestTheCheckpointHookIsRepeatedUntilItSucceeds(t *testing.T) {
	r := newRig(t)
	var copies [][]byte
	outage := errInjected
	r.sealer = newSealer(r.store, r.signer, signedlog.Hooks{Checkpoint: func(_ context.Context, c *proof.Checkpoint) error {
		if outage == nil {
			copies = append(copies, c.Line())
		}
		return outage
	}})
	if err := r.sealer.Seal(t.Context(), r.record(acme, 3)); !errors.Is(err, errInjected) {
		t.Errorf("Seal = %v, want the hook's error", err)
	}
	r.checkChain(acme)

	outage = nil
	r.ok(r.sealer.Sweep(t.Context()))
	r.checkSettled()
	if len(copies) != 1 || !bytes.Equal(copies[0], r.latest().Line()) {
		t.Errorf("copies = %s", copies)
	}
}

func TestLagIsTheAgeOfTheOldestEvent(t *testing.T) {
	r := newRig(t)
	var told string
	r.sealer = newSealer(r.store, r.signer, signedlog.Hooks{Sealed: func(events int, lag time.Duration) {
		told += fmt.Sprintln(events, lag.Truncate(time.Hour))
	}})
	r.put(audit.Record(r.event(acme, time.Now().Add(-2*time.Hour))), audit.Record(r.event(acme, time.Now())))
	if lag, err := r.reader.Lag(t.Context()); err != nil || lag.Truncate(time.Hour) != 2*time.Hour {
		t.Errorf("Lag = %v, %v", lag, err)
	}
	r.ok(r.sealer.Sweep(t.Context()))
	if lag, err := r.reader.Lag(t.Context()); err != nil || lag != 0 || told != "2 2h0m0s\n" {
		t.Errorf("after sealing, Lag = %v, %v and the hook was told %q", lag, err, told)
	}
}

// alias is a signer whose key can be replaced under a running sealer.
type alias struct{ keys.Signer }

func TestOneKeyFileSpansRotations(t *testing.T) {
	signer := &alias{porttest.Keys(t)}
	r := rigOn(t, porttest.Store(t), signer)
	if _, err := r.reader.PublicKeys(t.Context()); !errors.Is(err, signedlog.ErrNoKeys) {
		t.Errorf("before Init, PublicKeys = %v", err)
	}
	r.ok(r.sealer.Init(t.Context()))
	if n := len(logtest.Keys(t, r.store)); n != 1 {
		t.Errorf("after Init there are %d keys", n)
	}
	r.seal(r.record(acme, 2))
	signer.Signer = porttest.Keys(t)
	waiting := r.record(acme, 2)
	if err := r.sealer.Seal(t.Context(), waiting); !errors.Is(err, signedlog.ErrForeignKey) || len(logtest.Keys(t, r.store)) != 1 {
		t.Errorf("with a key that nobody added, Seal = %v", err)
	}
	_, err := signedlog.AddKey(t.Context(), r.store, signer)
	r.ok(err)
	r.seal(waiting)
	r.checkSettled()
	if n := len(logtest.Keys(t, r.store)); n != 2 {
		t.Errorf("after a rotation there are %d keys", n)
	}
}

// mismatched signs with one key and publishes another.
type mismatched struct {
	keys.Signer
	published keys.Signer
}

func (m mismatched) PublicKey(ctx context.Context) (*ecdsa.PublicKey, error) {
	return m.published.PublicKey(ctx)
}

func TestASignatureThatWouldNotVerifyIsNeverStored(t *testing.T) {
	r := newRig(t)
	broken := newSealer(r.store, mismatched{porttest.Keys(t), r.signer}, signedlog.Hooks{})
	if err := broken.Seal(t.Context(), r.record(acme, 2)); err == nil {
		t.Error("Seal succeeded")
	}
	r.ok(r.sealer.Sweep(t.Context()))
	r.checkSettled()
}

func TestRunSealsTheBacklogAndThenTheFeed(t *testing.T) {
	r := newRig(t)
	r.record(acme, 3)
	sealed := make(chan int, 2)
	r.sealer = newSealer(r.store, r.signer, signedlog.Hooks{Sealed: func(events int, _ time.Duration) { sealed <- events }})
	r.ok(r.sealer.Run(t.Context(), func(ctx context.Context, space store.Space, consume func(context.Context, []store.Item) error) error {
		if backlog := <-sealed; backlog != 3 || space != audit.InboxSpace {
			t.Errorf("swept %d events, and fed from %q", backlog, space)
		}
		return consume(ctx, r.record(acme, 2))
	}, signedlog.Rules{}))
	r.checkChain(acme)
}
