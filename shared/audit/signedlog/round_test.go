package signedlog_test

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/audit/proof"
	"github.com/hopgate/hopgate/shared/audit/signedlog"
	"github.com/hopgate/hopgate/shared/audit/signedlog/logtest"
	"github.com/hopgate/hopgate/shared/port/keys"
	"github.com/hopgate/hopgate/shared/port/store"
)

// watchedSigner calls a function before each signature.
type watchedSigner struct {
	keys.Signer
	before func()
}

func (s watchedSigner) Sign(ctx context.Context, message []byte) ([]byte, error) {
	s.before()
	return s.Signer.Sign(ctx, message)
}

func TestWorkspacesShareASignatureAndEachVerifiesAlone(t *testing.T) {
	r := newRig(t)
	var puts []*store.Put
	for i := range proof.MaxRound + 3 {
		puts = append(puts, audit.Record(r.event(fmt.Sprint("team-", i), time.Now())))
	}
	signatures := 0
	r.ok(newSealer(r.store, watchedSigner{r.signer, func() { signatures++ }}, signedlog.Hooks{}).Seal(t.Context(), r.put(puts...)))
	if signatures != 2 {
		t.Errorf("%d workspaces took %d signatures, want 2", len(puts), signatures)
	}
	r.checkSettled()
}

func TestACheckpointDoesNotShowWhetherItSharedItsRound(t *testing.T) {
	r := newRig(t)
	seen := map[proof.Hash]bool{{}: true}
	for _, others := range []int{0, 0, 1} {
		r.seal(slices.Concat(r.record(acme, 1), r.record("globex", others)))
		for _, hash := range r.latest().RoundPath {
			if seen[hash] {
				t.Errorf("the hash %s can be told for a gap", hash)
			}
			seen[hash] = true
		}
	}
}

func TestOnlyTheWorkspaceThatARivalExtendedIsSignedAgain(t *testing.T) {
	r := newRig(t)
	items, rivals := slices.Concat(r.record(acme, 2), r.record("globex", 3)), r.record(acme, 1)
	var rounds []int
	rival := sync.OnceFunc(func() { r.seal(append(rivals, items[0])) })
	sealer := newSealer(r.store, watchedSigner{r.signer, rival}, signedlog.Hooks{Sealed: func(events int, _ time.Duration) {
		rounds = append(rounds, events)
	}})
	r.ok(sealer.Seal(t.Context(), items))
	if !slices.Equal(rounds, []int{3, 1}) {
		t.Errorf("the rounds sealed %d events, want globex's 3 and then what was left of acme's", rounds)
	}
	r.checkSettled()
}

func TestACheckpointThatLostItsRaceCannotBeRebuiltFromWhatIsPublished(t *testing.T) {
	r := newRig(t)
	items, rivals := slices.Concat(r.record(acme, 1), r.record("globex", 1)), r.record(acme, 1)
	began := time.Now().UTC().Truncate(time.Millisecond)
	r.ok(newSealer(r.store, watchedSigner{r.signer, sync.OnceFunc(func() { r.seal(rivals) })}, signedlog.Hooks{}).Seal(t.Context(), items))
	line, err := r.reader.Latest(t.Context(), "globex")
	r.ok(err)
	neighbour, err := proof.ParseCheckpoint(line)
	r.ok(err)

	// The event that is now seq 2 was seq 1 in the round that globex won.
	_, event, _ := bytes.Cut(items[0].Value, []byte("{"))
	lost, trusted := *neighbour, logtest.Keys(t, r.store)
	lost.Workspace, lost.RoundPath[0] = acme, neighbour.Hash()
	lost.Root = proof.Leaf(append([]byte(`{"seq":1,`), bytes.TrimSpace(event)...))
	for _, lost.Salt = range []proof.Salt{{}, neighbour.Salt, r.latest().Salt} {
		for lost.Time = began; !lost.Time.After(r.latest().Time); lost.Time = lost.Time.Add(time.Millisecond) {
			if trusted.Check(&lost) == nil {
				t.Fatalf("a fork verifies: %s", lost.Line())
			}
		}
	}
}

func TestASmallBatchTakesOneWriteUnit(t *testing.T) {
	r := newRig(t)
	r.seal(r.record(acme, 1))
	items, _ := r.traffic(1, 2)
	r.ok(r.faultySealer(func(method, _ string) fate {
		if method == "Transact" {
			return isLost
		}
		return succeeds
	}).Seal(t.Context(), items))

	const attributes = 40 // DynamoDB's for every item
	for item, err := range r.store.Query(t.Context(), store.Range{Partition: signedlog.Space.Partition("links#acme")}) {
		if r.ok(err); attributes+len(item.Partition)+len(item.Sort)+len(item.Value) > 1<<10 {
			t.Errorf("a link has %d bytes", len(item.Value))
		}
	}
}

func TestWhatASweepSealedIsNotDeletedAgainWhenTheFeedBringsIt(t *testing.T) {
	r := newRig(t)
	items := r.record(acme, 3)
	r.ok(r.sealer.Sweep(t.Context()))
	var deletes atomic.Int64
	r.ok(r.faultySealer(func(_, partition string) fate {
		if strings.HasPrefix(partition, audit.InboxSpace.Prefix()) {
			deletes.Add(1)
		}
		return succeeds
	}).Seal(t.Context(), items))
	if deletes.Load() > 0 {
		t.Error("the inbox was written to")
	}
}
