package lease

import (
	"bytes"
	"math"
	"slices"
	"testing"

	"github.com/hopgate/hopgate/shared/port/store"
)

func FuzzFoldingChangesNoVerdict(f *testing.F) {
	f.Add(bytes.Repeat([]byte("\x01\x00\x02\x02\x01\x02\x03\x02\x02\x01\x03\x00\x03\x04\x02\x04\x28\x02\x05\x29\x01\x06\x10\x03\x07\x30\x02"), 2),
		uint8(foldAt))
	f.Fuzz(func(t *testing.T, script []byte, at uint8) {
		var log [][]byte
		for ; len(script) >= 3; script = script[3:] {
			log = append(log, entry{uint64(script[0]), uint32(script[1]), uint32(script[2] % 8)}.appendTo(nil))
		}
		compact := fold(store.Item{Log: log[:min(int(at), len(log))]})
		if compact == nil {
			return
		}
		whole, folded := holders(store.Item{Log: log}), holders(store.Item{Value: compact.Value, Log: log[compact.Drop:]})
		if !slices.Equal(whole, folded) || len(whole) > 7 {
			t.Errorf("the log gives %v, and once folded %v", whole, folded)
		}
	})
}

func TestChanceRarelyFillsTheLeasesOfAWorkspaceAtItsLimit(t *testing.T) {
	for limit := 1; limit <= 100_000; limit += 1 + limit/50 {
		l, capacity := plainLayout(limit), 0
		for shard := range l.shards {
			if capacity += l.capacity(shard); l.capacity(shard) > shardLeases {
				t.Errorf("a limit of %d gives a shard %d leases", limit, l.capacity(shard))
			}
		}
		if capacity != l.leases || capacity < l.sample {
			t.Errorf("a limit of %d gives %d leases, for a sample of %d", limit, capacity, l.sample)
		}
		if chance := binomialTail(limit-1, float64(l.sample)/float64(limit), capacity); chance > 1e-6 {
			t.Errorf("the last call within a limit of %d is refused with a chance of %g", limit, chance)
		}
	}
}

// binomialTail returns the chance of at least k successes in n tries.
func binomialTail(n int, p float64, k int) (chance float64) {
	logFactorial := func(n int) float64 {
		log, _ := math.Lgamma(float64(n + 1))
		return log
	}
	for i := k; i <= min(n, 3*k); i++ { // the later terms vanish
		chance += math.Exp(logFactorial(n) - logFactorial(i) - logFactorial(n-i) + float64(i)*math.Log(p) + float64(n-i)*math.Log1p(-p))
	}
	return chance
}
