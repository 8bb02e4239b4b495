package lease

import (
	"math"
	"math/rand/v2"

	"github.com/hopgate/hopgate/shared/base/defaults"
)

const (
	shardLeases = 32 // so many, with their log, fit one of DynamoDB's write units
	maxSurvey   = 32 // shards read in one round trip

	// deviations is how far above its mean a sample must be to show that its
	// workspace is past the limit. Chance takes it there less than once in a
	// million looks, even with the workspace at the limit itself.
	deviations = 5.5
)

// A layout says how many leases stand for a limit, and how shards divide them.
type layout struct {
	limit  int
	sample int // how many calls hold a lease, on average, when limit are in flight
	leases int
	shards int
}

func newLayout(limit, sample int) layout {
	l := layout{limit: limit, sample: sample, leases: sample}
	if limit > shardLeases {
		// Spare leases cover the sample's error. They also leave a call that is
		// within the limit many shards with room, so it need not find the last one.
		sampleError := deviations * math.Sqrt(float64(sample)*(1-float64(sample)/float64(limit)))
		l.leases += max(int(math.Ceil(sampleError)), sample/10)
	}
	l.shards = (l.leases + shardLeases - 1) / shardLeases
	return l
}

func openLayout(limit int) layout { return newLayout(limit, limit) }

func plainLayout(limit int) layout { return newLayout(limit, min(limit, defaults.SampledCalls)) }

// draw reports whether a call is one of the sample.
func (l layout) draw() bool { return rand.N(l.limit) < l.sample }

// capacity returns a shard's part of the leases.
func (l layout) capacity(shard int) int { return (l.leases + shard) / l.shards }
