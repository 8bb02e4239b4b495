package signedlog_test

import (
	"errors"
	"fmt"
	"io"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/audit/proof"
	"github.com/hopgate/hopgate/shared/audit/signedlog"
	"github.com/hopgate/hopgate/shared/audit/signedlog/logtest"
	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/port/porttest"
	"github.com/hopgate/hopgate/shared/port/store"
)

// pastLatest returns a time after every checkpoint so far and not after any later one.
func (r *rig) pastLatest() time.Time {
	past := r.latest().Time.Add(time.Millisecond)
	for time.Now().Before(past) {
		runtime.Gosched()
	}
	return past
}

// segmentPartition is part of the stored format.
func segmentPartition(first uint64) string {
	return signedlog.Space.Partition(fmt.Sprintf("segment#acme#%020d#0", first))
}

// checkErased asserts that of the batches that start at the given seqs nothing is left, and that one batch is.
func (r *rig) checkErased(firsts ...uint64) {
	r.Helper()
	partitions := []string{signedlog.Space.Partition("links#acme"), signedlog.Space.Partition("late#acme")}
	for _, first := range firsts {
		partitions = append(partitions, segmentPartition(first))
	}
	if n := r.count(partitions...); n != 1 {
		r.Errorf("%d items are left, want one link", n)
	}
}

// backup returns a deployment restored from the present state of this one.
func (r *rig) backup() *rig {
	restored := rigOn(r.TB, porttest.Store(r), r.signer)
	partitions := []string{"deployment", "keys", "workspaces", "links#acme"}
	for i, name := range partitions {
		partitions[i] = signedlog.Space.Partition(name)
	}
	for _, partition := range partitions {
		for item, err := range r.store.Query(r.Context(), store.Range{Partition: partition}) {
			r.ok(err)
			restored.put(&store.Put{Key: item.Key, Value: item.Value})
		}
	}
	return restored
}

func faultOf(err error) proof.Fault {
	if bad, ok := errors.AsType[*proof.Error](err); ok {
		return bad.Fault
	}
	return ""
}

func TestPruningKeepsWhatWasSealedSinceAndStillVerifies(t *testing.T) {
	r := newRig(t)
	old := r.event(acme, time.Now())
	r.seal(r.put(audit.Record(old)))
	r.seal(r.record(acme, 4))
	before := r.pastLatest()
	r.seal(r.record(acme, 2))
	for range 2 {
		if through, err := r.sealer.Prune(t.Context(), acme, before); through != 5 || err != nil {
			t.Fatalf("Prune = %d, %v", through, err)
		}
	}
	r.seal(r.record(acme, 1))

	r.recorded[acme] = r.recorded[acme][5:]
	r.checkSettled()
	if events := logtest.Events(t, r.store, acme); len(events) != 4 || events[2].Type != audit.Pruned || events[2].PrunedThrough != 5 {
		t.Errorf("events = %+v", events)
	}
	if _, err := r.reader.Export(t.Context(), io.Discard, acme, 2, 0); !errors.Is(err, signedlog.ErrFrom) {
		t.Errorf("Export from a pruned seq = %v", err)
	}
	if _, err := r.reader.Receipt(t.Context(), acme, old.HopID); !errors.Is(err, signedlog.ErrNoHop) {
		t.Errorf("Receipt of a pruned hop = %v", err)
	}
}

func TestPruningNothingWritesNothing(t *testing.T) {
	r := newRig(t)
	for range 2 {
		if through, err := r.sealer.Prune(t.Context(), acme, time.Now().Add(-time.Hour)); through != 0 || err != nil {
			t.Errorf("Prune = %d, %v", through, err)
		}
		r.seal(r.record(acme, 1))
	}
	if last := r.latest().Last; last != 2 {
		t.Errorf("the chain reaches seq %d", last)
	}
}

func TestPruningDoesNotReviveWhatACrashLeftInTheInbox(t *testing.T) {
	r := newRig(t)
	r.seal(r.record(acme, 1))
	r.sealWithoutClearing(r.put(audit.Record(bulky(r.event(acme, time.Now().Add(-time.Hour)))))) // late, too
	_, err := r.sealer.Prune(t.Context(), acme, r.pastLatest())
	r.ok(err)
	r.ok(r.sealer.Sweep(t.Context()))
	r.recorded[acme] = nil
	r.checkSettled()
	r.checkErased(1, 2)
}

func TestARestoreIsToldApartFromTampering(t *testing.T) {
	r := newRig(t)
	r.seal(r.record(acme, 3))
	survivor := r.latest()
	announced, again, silent := r.backup(), r.backup(), r.backup()
	r.seal(r.record(acme, 3))
	lost := r.latest()

	check := func(restored *rig, kept *proof.Checkpoint, want proof.Fault) {
		t.Helper()
		if _, err := restored.verify(logtest.Export(t, restored.store, acme), kept); faultOf(err) != want {
			t.Errorf("Verify = %v, want %q", err, want)
		}
	}
	if epoch, err := announced.sealer.OpenEpoch(t.Context(), acme, "table deleted"); epoch != 2 || err != nil {
		t.Fatalf("OpenEpoch = %d, %v", epoch, err)
	}
	announced.seal(announced.record(acme, 5))
	if opened := logtest.Events(t, announced.store, acme)[3]; opened.Type != audit.EpochOpened || opened.RestoreReason != "table deleted" {
		t.Errorf("seq 4 = %+v", opened)
	}
	check(announced, survivor, "")
	check(announced, lost, proof.LostInRestore)

	announced.pastLatest()
	_, err := again.sealer.OpenEpoch(t.Context(), acme, "the same backup again")
	r.ok(err)
	check(again, announced.latest(), proof.LostInRestore)

	check(silent, lost, proof.CutOff)
	silent.seal(silent.record(acme, 5))
	check(silent, lost, proof.Forked)
}

func TestAnEpochCanOpenAChainThatWasWhollyLost(t *testing.T) {
	r := newRig(t)
	if epoch, err := r.sealer.OpenEpoch(t.Context(), acme, ""); epoch != 2 || err != nil {
		t.Fatalf("OpenEpoch = %d, %v", epoch, err)
	}
	r.seal(r.record(acme, 1))
	r.checkSettled()
}

func TestOpenEpochRefusesBadInput(t *testing.T) {
	r := newRig(t)
	for workspace, reason := range map[string]string{"": "", "a\nb": "", acme: strings.Repeat("x", defaults.MaxRestoreReasonBytes+1)} {
		if _, err := r.sealer.OpenEpoch(t.Context(), workspace, reason); err == nil {
			t.Errorf("OpenEpoch(%q) succeeded", workspace)
		}
	}
}
