package signedlog_test

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/audit/signedlog"
	"github.com/hopgate/hopgate/shared/audit/signedlog/logtest"
	"github.com/hopgate/hopgate/shared/port/store"
)

var errInjected = errors.New("injected fault")

// A fate is what becomes of one call to the store.
type fate int

const (
	succeeds  fate = iota
	isLost         // it fails, having done nothing
	halfLands      // it fails, having done what it can of a part
	lands          // it fails, having done everything
)

// faultyStore asks for the fate of each call, by its method and first partition.
type faultyStore struct {
	store.Store
	fate func(method, partition string) fate
}

func (f faultyStore) Do(ctx context.Context, ops ...store.Op) error {
	if len(ops) == 0 {
		return nil
	}
	switch f.fate("Do", store.KeyOf(ops[0]).Partition) {
	case isLost:
		return errInjected
	case halfLands:
		return errors.Join(errInjected, f.Store.Do(ctx, ops[len(ops)/2:]...))
	case lands:
		return errors.Join(errInjected, f.Store.Do(ctx, ops...))
	default:
		return f.Store.Do(ctx, ops...)
	}
}

func (f faultyStore) Transact(ctx context.Context, puts ...*store.Put) error {
	switch f.fate("Transact", puts[0].Partition) {
	case isLost:
		return errInjected
	case halfLands: // as when a retry meets its own first attempt
		return errors.Join(store.ErrConflict, f.Store.Transact(ctx, puts...))
	case lands:
		return errors.Join(errInjected, f.Store.Transact(ctx, puts...))
	default:
		return f.Store.Transact(ctx, puts...)
	}
}

func (f faultyStore) Query(ctx context.Context, r store.Range) iter.Seq2[store.Item, error] {
	if !strings.HasPrefix(r.Partition, audit.InboxSpace.Prefix()) && f.fate("Query", r.Partition) != succeeds {
		return func(yield func(store.Item, error) bool) { yield(store.Item{}, errInjected) }
	}
	return f.Store.Query(ctx, r)
}

func (r *rig) faultySealer(fate func(method, partition string) fate) *signedlog.Sealer {
	return newSealer(faultyStore{r.store, fate}, r.signer, signedlog.Hooks{})
}

// crashAtEachStep runs a scenario with a sealer that dies at its first call to
// the store, then at its second, and so on, in each way that a call can end.
func crashAtEachStep(t *testing.T, scenario func(r *rig, doomed *signedlog.Sealer)) {
	for _, last := range []fate{isLost, halfLands, lands} {
		for step, crashed := int64(1), true; crashed; step++ {
			var calls atomic.Int64
			t.Run(fmt.Sprintf("fate %d at call %d", last, step), func(t *testing.T) {
				r := newRig(t)
				scenario(r, r.faultySealer(func(string, string) fate {
					switch n := calls.Add(1); {
					case n < step:
						return succeeds
					case n == step:
						return last
					}
					return isLost
				}))
			})
			crashed = calls.Load() >= step
		}
	}
}

func TestACrashWhileSealingLosesAndRepeatsNothing(t *testing.T) {
	crashAtEachStep(t, func(r *rig, doomed *signedlog.Sealer) {
		sealed := r.recordBulky(3)
		r.seal(sealed)
		items := slices.Concat(sealed, r.record(acme, 4), r.record("globex", 1))
		if err := doomed.Seal(r.Context(), items); err == nil {
			r.checkSettled()
		}
		r.record(acme, 2)
		r.ok(r.sealer.Sweep(r.Context()))
		r.checkSettled()
	})
}

func TestACrashWhilePruningLeavesAChainThatVerifiesAndResumes(t *testing.T) {
	crashAtEachStep(t, func(r *rig, doomed *signedlog.Sealer) {
		r.seal(r.recordBulky(2))
		r.seal(r.record(acme, 2))
		r.seal(r.recordBulky(2))
		before := r.pastLatest()
		_, _ = doomed.Prune(r.Context(), acme, before)
		logtest.Events(r, r.store, acme)

		through, err := r.sealer.Prune(r.Context(), acme, before)
		r.ok(err)
		events := logtest.Events(r, r.store, acme)
		if through != 6 || len(events) != 1 || events[0].Type != audit.Pruned {
			r.Errorf("pruned through %d, leaving %+v", through, events)
		}
		r.checkErased(1, 3, 5)
	})
}

func TestConcurrentFaultySealersMakeOneGaplessChain(t *testing.T) {
	r := newRig(t)
	random := rand.New(rand.NewPCG(1, 2))
	var puts []*store.Put
	for range 400 {
		// The writers' clocks disagree by up to two hours.
		at := time.Now().Add(time.Duration(random.IntN(7200)-3600) * time.Second)
		workspace := []string{acme, "globex"}[random.IntN(2)]
		puts = append(puts, audit.Record(r.event(workspace, at), r.event(workspace, at)))
	}
	items := r.put(puts...)

	var sealers sync.WaitGroup
	for seed := range uint64(4) {
		sealers.Go(func() {
			var mu sync.Mutex
			random := rand.New(rand.NewPCG(seed, 0))
			draw := func(n int) int {
				mu.Lock()
				defer mu.Unlock()
				return random.IntN(n)
			}
			sealer := r.faultySealer(func(string, string) fate { return fate(max(0, draw(40)-36)) })
			for range 30 {
				start := draw(len(items) - 10)
				if err := sealer.Seal(t.Context(), items[start:start+10]); err != nil && !errors.Is(err, errInjected) {
					t.Error(err)
				}
			}
		})
	}
	sealers.Wait()
	r.ok(r.sealer.Sweep(t.Context()))
	r.checkSettled()
}

func TestOneWorkspacesFailureDoesNotBlockAnother(t *testing.T) {
	r := newRig(t)
	r.record("broken", 3)
	r.record(acme, 3)
	err := r.faultySealer(func(_, partition string) fate {
		if strings.Contains(partition, "broken") {
			return isLost
		}
		return succeeds
	}).Sweep(t.Context())
	if !errors.Is(err, errInjected) || !strings.Contains(err.Error(), `"broken"`) {
		t.Errorf("Sweep = %v, want the failure and its workspace", err)
	}
	r.checkChain(acme)
	r.ok(r.sealer.Sweep(t.Context()))
	r.checkSettled()
}

func TestASealerThatStalledThroughAPruneCannotWriteIntoThePrunedRange(t *testing.T) {
	for _, earlier := range []int{0, 2} {
		r := newRig(t)
		r.seal(r.record(acme, earlier))
		late := audit.Record(r.event(acme, time.Now()))
		stall := sync.OnceFunc(func() {
			r.seal(r.record(acme, 2))
			_, err := r.sealer.Prune(t.Context(), acme, r.pastLatest())
			r.ok(err)
		})
		r.ok(r.faultySealer(func(method, partition string) fate {
			if method != "Query" && partition == signedlog.Space.Partition("links#acme") {
				stall()
			}
			return succeeds
		}).Seal(t.Context(), []store.Item{{Key: late.Key, Value: late.Value}}))

		r.recorded[acme] = r.recorded[acme][earlier : earlier+1]
		r.checkSettled()
		if n := r.count(signedlog.Space.Partition("links#acme")); n != 2 {
			t.Errorf("%d links are stored, want those of the prune and the late event", n)
		}
	}
}

// sealWithoutClearing leaves things as a crash between sealing and deleting does.
func (r *rig) sealWithoutClearing(items []store.Item) {
	r.Helper()
	err := r.faultySealer(func(_, partition string) fate {
		if strings.HasPrefix(partition, audit.InboxSpace.Prefix()) {
			return isLost
		}
		return succeeds
	}).Seal(r.Context(), items)
	if !errors.Is(err, errInjected) {
		r.Fatalf("Seal = %v, want the failed delete", err)
	}
}

// countingStore returns the rig's store, and the number of items read through it.
func (r *rig) countingStore() (store.Store, *atomic.Int64) {
	c := countingStore{r.store, new(atomic.Int64)}
	return c, c.reads
}

type countingStore struct {
	store.Store
	reads *atomic.Int64
}

func (c countingStore) Do(ctx context.Context, ops ...store.Op) error {
	for _, op := range ops {
		if _, ok := op.(*store.Get); ok {
			c.reads.Add(1)
		}
	}
	return c.Store.Do(ctx, ops...)
}

func (c countingStore) Query(ctx context.Context, r store.Range) iter.Seq2[store.Item, error] {
	return func(yield func(store.Item, error) bool) {
		for item, err := range c.Store.Query(ctx, r) {
			if c.reads.Add(1); !yield(item, err) {
				return
			}
		}
	}
}
