package memory_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime/debug"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"github.com/hopgate/hopgate/shared/base/memory"
)

const (
	mib  = 1 << 20
	size = 128 * mib
)

// begin has a new claim ask for room, and returns whether it has got it yet.
func begin(ctx context.Context, t *testing.T, pool *memory.Pool, share string, size int64) (*memory.Claim, func() bool) {
	claim, granted := pool.Claim(share), new(atomic.Bool)
	t.Cleanup(claim.Close)
	go func() { granted.Store(claim.Grow(ctx, size, size) == nil) }()
	synctest.Wait()
	return claim, func() bool {
		synctest.Wait()
		return granted.Load()
	}
}

func TestAFullShareHoldsUpOnlyItsOwnLargeBodies(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool := memory.NewPool(size)
		first, _ := begin(t.Context(), t, pool, "one", 48*mib)
		begin(t.Context(), t, pool, "one", 40*mib)
		_, large := begin(t.Context(), t, pool, "one", 16*mib)
		_, later := begin(t.Context(), t, pool, "one", 2*mib)
		_, small := begin(t.Context(), t, pool, "one", mib)
		_, other := begin(t.Context(), t, pool, "two", 16*mib)
		if got := fmt.Sprint(large(), later(), small(), other()); got != "false false true true" {
			t.Errorf("room for a large body, a later one, a small one and another share's: %s", got)
		}
		if first.Close(); !large() || !later() {
			t.Error("the room that was given up has gone to nobody")
		}
	})
}

func TestABodyThatStopsWaitingLetsTheNextIn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool := memory.NewPool(size)
		begin(t.Context(), t, pool, "one", 64*mib)
		impatient, leave := context.WithCancel(t.Context())
		_, first := begin(impatient, t, pool, "one", 64*mib)
		_, next := begin(t.Context(), t, pool, "one", 16*mib)
		if leave(); first() || !next() {
			t.Error("want room for the second body alone")
		}
	})
}

// The bubble fails the test if its goroutines deadlock.
func TestBodiesOfAnySizeAllFinishWithinThePool(t *testing.T) {
	for seed := range uint64(20) {
		synctest.Test(t, func(t *testing.T) {
			pool, inHand := memory.NewPool(size), new(atomic.Int64)
			var calls sync.WaitGroup
			for i := range uint64(150) {
				calls.Go(func() {
					random := rand.New(rand.NewPCG(seed, i))
					claim := pool.Claim(fmt.Sprint(i % 3))
					defer claim.Close()
					for range 1 + random.IntN(3) {
						most, held := int64(64*mib>>random.IntN(8)), int64(0)
						for length := 1 + random.Int64N(most); held < length; time.Sleep(time.Duration(random.IntN(100))) {
							next := min(max(4*held, 32<<10), length)
							if err := claim.Grow(t.Context(), next, most); err != nil {
								t.Error(err)
							}
							if total := inHand.Add(next - held); total > size+size/8+150*16<<10 {
								t.Errorf("seed %d: %d MiB are in hand", seed, total/mib)
							}
							held = next
						}
						claim.Settle(held)
						time.Sleep(time.Duration(random.IntN(1000)))
						inHand.Add(-held)
					}
				})
			}
			calls.Wait()
			begin(t.Context(), t, pool, "0", 64*mib)
			if _, granted := begin(t.Context(), t, pool, "1", 64*mib); !granted() {
				t.Errorf("seed %d: some of the pool was never given back", seed)
			}
		})
	}
}

func TestReadAllGivesTheBodyWhateverItDeclares(t *testing.T) {
	for _, actual := range []int{0, 1, 1024, 1025, 70_000, 100_000} {
		for _, declared := range []int{-1, 1, actual, actual + 9} {
			want, allowed, buffers := bytes.Repeat([]byte("x"), actual), int64(0), 0
			got, err := memory.ReadAll(iotest.HalfReader(bytes.NewReader(want)), int64(declared), 100_000, func(size, _ int64) error {
				allowed, buffers = size, buffers+1
				return nil
			})
			if err != nil || !bytes.Equal(got, want) || int64(cap(got)) > allowed+1 || buffers > 10 {
				t.Errorf("%d bytes declared as %d: read %d into %d buffers, the last of %d, with %v",
					actual, declared, len(got), buffers, cap(got), err)
			}
		}
	}
	full := errors.New("full")
	if _, err := memory.ReadAll(strings.NewReader("x"), 1, 1, func(int64, int64) error { return full }); !errors.Is(err, full) {
		t.Errorf("with no room, got %v", err)
	}
}

func TestTheCollectorRunsSoonerOnlyWhileALargeBodyIsInHand(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(200))
	percent := func() int {
		now := debug.SetGCPercent(100)
		debug.SetGCPercent(now)
		return now
	}
	synctest.Test(t, func(t *testing.T) {
		pool := memory.NewPool(size)
		begin(t.Context(), t, pool, "one", mib)
		got := []int{percent()}
		first, _ := begin(t.Context(), t, pool, "one", 16*mib)
		second, _ := begin(t.Context(), t, pool, "one", 16*mib)
		for _, claim := range []*memory.Claim{first, second} {
			claim.Close()
			got = append(got, percent())
		}
		if fmt.Sprint(got) != "[200 25 200]" {
			t.Errorf("with a small body, a large one and a small one again, GOGC is %v", got)
		}
	})
}
