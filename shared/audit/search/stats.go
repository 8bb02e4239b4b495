package search

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/hopgate/hopgate/shared/audit/search/internal/index"
	"github.com/hopgate/hopgate/shared/base/field"
)

// A Window is how far back statistics go. The zero Window is [Hour].
type Window string

// The windows. Each ends with the interval that is under way.
const (
	Hour Window = "hour" // 60 intervals of a minute
	Day  Window = "day"  // 24 of an hour
	Week Window = "week" // 28 of six hours
)

// Values implements [field.Enum].
func (Window) Values() []Window { return []Window{Hour, Day, Week} }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (w *Window) UnmarshalText(text []byte) error { return field.Choose(w, text) }

// Stats describe the hops that ended in a window.
type Stats struct {
	Window          Window     `json:"window"`
	IntervalSeconds int        `json:"interval_seconds"`
	Total           Interval   `json:"total"`
	Intervals       []Interval `json:"intervals"` // oldest first, empty ones included
	Refusals        []Count    `json:"refusals"`  // denied and failed hops by error code, most first
	Agents          []Count    `json:"agents"`    // hops by target, most first
	Routes          []Route    `json:"routes"`    // busiest first

	// Behind says that the index lags so far that the newest hops are not counted.
	Behind bool `json:"behind,omitzero"`
}

// An Interval counts the hops that ended in a stretch of time.
type Interval struct {
	Start   time.Time `json:"start"`
	Allowed int       `json:"allowed"`
	Held    int       `json:"held"`
	Denied  int       `json:"denied"`
	Failed  int       `json:"failed"`

	// Unknown is the hops given up for dead. One that ends after all is also counted above.
	Unknown int `json:"unknown"`

	// The latency of the hops with an A2A_HOP_RESULT, to within 5%, or zero if there are none.
	P50Millis float64 `json:"p50_ms"`
	P95Millis float64 `json:"p95_ms"`
	P99Millis float64 `json:"p99_ms"`
}

// A Count is how many hops had a name.
type Count struct {
	Name string `json:"name"`
	Hops int    `json:"hops"`
}

// A Route counts the hops from one caller to one agent.
type Route struct {
	Source string `json:"source"`
	Target string `json:"target"`
	Hops   int    `json:"hops"`
	Denied int    `json:"denied"`
	Failed int    `json:"failed"`
}

// Stats returns the statistics of the window that ends now.
func (r *Reader) Stats(ctx context.Context, workspace string, window Window) (Stats, error) {
	window = cmp.Or(window, Hour)
	at := slices.IndexFunc(index.Scales[:], func(s index.Scale) bool { return s.Name == string(window) })
	if at < 0 {
		return Stats{}, ErrWindow
	}
	v, err := newView(ctx, r.store, workspace)
	if err != nil {
		return Stats{}, err
	}
	scale, now := index.Scales[at], time.Now()
	tallies, complete, err := v.readTallies(ctx, scale, now)
	if err != nil {
		return Stats{}, err
	}
	stats := Stats{Window: window, IntervalSeconds: int(scale.Interval / time.Second), Behind: !complete}
	start := scale.Start(now)
	var total index.Tally
	for i := range tallies {
		total.Merge(&tallies[i])
		stats.Intervals = append(stats.Intervals, newInterval(start.Add(time.Duration(i)*scale.Interval), &tallies[i]))
	}
	stats.Total, stats.Refusals, stats.Agents = newInterval(start, &total), ranked(total.Codes), ranked(total.Agents)
	for _, name := range total.Routes.Ranked() {
		source, target, _ := strings.Cut(unquote(name), " ")
		counts := total.Routes[name]
		stats.Routes = append(stats.Routes, Route{source, target, counts[0], counts[1], counts[2]})
	}
	return stats, nil
}

func newInterval(start time.Time, t *index.Tally) Interval {
	return Interval{
		Start: start, Allowed: t.Allowed, Held: t.Held, Denied: t.Denied, Failed: t.Failed, Unknown: t.Unknown,
		P50Millis: t.Latency.Percentile(50), P95Millis: t.Latency.Percentile(95), P99Millis: t.Latency.Percentile(99),
	}
}

func ranked(counts index.Counts) (list []Count) {
	for _, spelled := range counts.Ranked() {
		list = append(list, Count{unquote(spelled), *counts[spelled]})
	}
	return list
}

// unquote returns a name that is given as JSON spells it.
func unquote(spelled string) string {
	if !strings.Contains(spelled, `\`) {
		return spelled
	}
	name, _ := jsontext.AppendUnquote(nil, `"`+spelled+`"`) // of a malformed name, what can be read
	return string(name)
}
