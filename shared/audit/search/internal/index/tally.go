package index

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/base/defaults"
)

// A Scale is a window of statistics, cut into equal intervals.
type Scale struct {
	Name      string
	Interval  time.Duration
	Intervals int
}

// Scales are the windows that are tallied.
var Scales = [...]Scale{{"hour", time.Minute, 60}, {"day", time.Hour, 24}, {"week", 6 * time.Hour, 28}}

// Length returns how long the window is.
func (s Scale) Length() time.Duration { return time.Duration(s.Intervals) * s.Interval }

// Start returns when the window that ends in the present interval starts.
func (s Scale) Start(now time.Time) time.Time {
	return now.UTC().Truncate(s.Interval).Add(s.Interval - s.Length())
}

// A Tally counts the hops that ended in an interval.
type Tally struct {
	Through uint64 `json:"through"` // no event up to this seq is to be added again

	Allowed int       `json:"allowed,omitzero"`
	Held    int       `json:"held,omitzero"`
	Denied  int       `json:"denied,omitzero"`
	Failed  int       `json:"failed,omitzero"`
	Unknown int       `json:"unknown,omitzero"`
	Codes   Counts    `json:"codes,omitzero"`
	Agents  Counts    `json:"agents,omitzero"`
	Routes  Routes    `json:"routes,omitzero"`
	Latency Histogram `json:"latency,omitzero"`
}

// Add counts an event that ends a hop, unless it is routine. An unknown outcome is
// counted apart, since the real one may follow.
func (t *Tally) Add(f *Facts) {
	if f.Unknown() {
		t.Unknown++
		return
	} else if f.Routine() {
		return
	}
	switch string(f.Values[Decision]) {
	case Allowed:
		t.Allowed++
	case Held:
		t.Held++
	case Denied:
		t.Denied++
	default:
		t.Failed++
	}
	t.Codes.add(f.Values[Code], 1)
	t.Agents.add(f.Values[Target], 1)
	t.Routes.count(f)
	if f.Is(audit.HopResult) && !f.Supports() { // listening can last for hours
		t.Latency.add(binOf(f.latencyMillis()), 1)
	}
}

// Merge adds another tally's counts.
func (t *Tally) Merge(other *Tally) {
	t.Allowed += other.Allowed
	t.Held += other.Held
	t.Denied += other.Denied
	t.Failed += other.Failed
	t.Unknown += other.Unknown
	for name, n := range other.Codes {
		t.Codes.add([]byte(name), *n)
	}
	for name, n := range other.Agents {
		t.Agents.add([]byte(name), *n)
	}
	for name, counts := range other.Routes {
		t.Routes.add([]byte(name), *counts)
	}
	for bin, n := range other.Latency {
		t.Latency.add(bin, n)
	}
}

// Trim drops the rarest names, so that the tally fits in a small item.
func (t *Tally) Trim() {
	if len(t.Routes) > defaults.MaxTalliedNames {
		for _, name := range t.Routes.Ranked()[defaults.MaxTalliedNames:] {
			delete(t.Routes, name)
		}
	}
	for _, counts := range []Counts{t.Codes, t.Agents} {
		if len(counts) > defaults.MaxTalliedNames {
			for _, name := range counts.Ranked()[defaults.MaxTalliedNames:] {
				delete(counts, name)
			}
		}
	}
}

// Counts are by name, as JSON spells it. Through a pointer, counting a known name does not allocate.
type Counts map[string]*int

// maxNameBytes is more than any agent's name or error code has.
const maxNameBytes = 256

func (c *Counts) add(name []byte, n int) {
	if count := (*c)[string(name)]; count != nil {
		*count += n
	} else if len(name) > 0 && len(name) <= maxNameBytes {
		if *c == nil {
			*c = Counts{}
		}
		(*c)[string(name)] = new(n)
	}
}

// Ranked returns the names, most frequent first.
func (c Counts) Ranked() []string {
	return slices.SortedFunc(maps.Keys(c), func(a, b string) int { return cmp.Or(cmp.Compare(*c[b], *c[a]), cmp.Compare(a, b)) })
}

// A Histogram counts latencies in bins that each are 9% wider than the last.
type Histogram map[int]int

const binsPerDoubling = 8

func binOf(millis float64) int {
	const microsecond, year = 1e-3, 3e10
	return int(math.Round(binsPerDoubling * math.Log2(min(max(millis, microsecond), year))))
}

func (h *Histogram) add(bin, n int) {
	if *h == nil {
		*h = Histogram{}
	}
	(*h)[bin] += n
}

// Percentile returns a latency in milliseconds, to within 5%, or zero if there are none.
func (h Histogram) Percentile(percent int) float64 {
	total, seen := 0, 0
	for _, n := range h {
		total += n
	}
	for _, bin := range slices.Sorted(maps.Keys(h)) {
		if seen += h[bin]; 100*seen >= percent*total {
			return math.Exp2(float64(bin) / binsPerDoubling)
		}
	}
	return 0
}
