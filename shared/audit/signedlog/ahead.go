package signedlog

import (
	"cmp"
	"slices"
	"time"

	"github.com/oklog/ulid/v2"
)

const (
	clockSlack = 10 * time.Second // how far past the sealer's clock an ID may move Reach
	maxAhead   = 8
)

// futureTimes are the ranges of times, in order, of a chain's inbox IDs that
// lie beyond its Reach. They come from writers whose clocks are fast. If such
// an ID moved Reach, every later seal would have to read the chain back to it.
type futureTimes [][2]uint64

// next returns the Reach and the ranges of a chain that also has the given sorted IDs.
func (a futureTimes) next(reach uint64, ids []ulid.ULID) (uint64, futureTimes) {
	limit := ulid.Timestamp(time.Now().Add(clockSlack))
	a = slices.Clone(a)
	for _, id := range ids {
		if at := id.Time(); at <= limit {
			reach = max(reach, at)
		} else if !a.covers(at) {
			a = a.with(at)
		}
	}
	return reach, slices.DeleteFunc(a, func(r [2]uint64) bool { return r[1] <= reach })
}

func (a futureTimes) covers(at uint64) bool {
	return slices.ContainsFunc(a, func(r [2]uint64) bool { return r[0] <= at && at <= r[1] })
}

// with adds a time, and joins the two closest ranges if there are then too many.
func (a futureTimes) with(at uint64) futureTimes {
	a = append(a, [2]uint64{at, at})
	slices.SortFunc(a, func(x, y [2]uint64) int { return cmp.Compare(x[0], y[0]) })
	if len(a) <= maxAhead {
		return a
	}
	closest := 1
	for i := 2; i < len(a); i++ {
		if a[i][0]-a[i-1][1] < a[closest][0]-a[closest-1][1] {
			closest = i
		}
	}
	a[closest-1][1] = a[closest][1]
	return slices.Delete(a, closest, closest+1)
}
