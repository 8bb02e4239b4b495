package console

import (
	"fmt"
	"math"
	"strings"

	"github.com/hopgate/hopgate/shared/audit/search"
)

// A chart is drawn one unit wide for each interval and 100 high, and stretched
// to fit. Its labels are HTML, so they are not stretched with it.
type chart struct {
	Label   string
	Width   int
	Y, X    []string // from the top, and from the left
	Shapes  []shape
	Columns []string // what pointing at each interval says
}

type shape struct{ Class, Path string }

// Traffic stacks each interval's hops by decision.
func (d dashboard) Traffic() chart {
	c, top := d.chart("Hops by decision", func(i search.Interval) float64 { return float64(hopsIn(i)) },
		func(n float64) string { return count(int(n)) })
	var paths [4]strings.Builder
	for x, i := range d.Intervals {
		y := 100.0
		for layer, hops := range [...]int{i.Allowed, i.Held, i.Denied, i.Failed + i.Unknown} {
			if height := 100 * float64(hops) / top; hops > 0 {
				fmt.Fprintf(&paths[layer], "M%d.12 %.2fh.76v-%.2fh-.76z", x, y, height)
				y -= height
			}
		}
		c.Columns[x] += fmt.Sprintf("%d allowed, %d held, %d denied, %d failed", i.Allowed, i.Held, i.Denied, i.Failed+i.Unknown)
	}
	for layer, decision := range [...]string{"allowed", "held", "denied", "failed"} {
		c.Shapes = append(c.Shapes, shape{"area " + decision, paths[layer].String()})
	}
	return c
}

// Latency draws a line for each percentile, broken where there were no hops. An
// interval with no neighbour is a dot.
func (d dashboard) Latency() chart {
	c, top := d.chart("Latency percentiles", func(i search.Interval) float64 { return i.P99Millis }, millis)
	var paths, dots [3]strings.Builder
	empty := func(x int) bool { return x < 0 || x == len(d.Intervals) || d.Intervals[x].P99Millis == 0 }
	for x, i := range d.Intervals {
		if empty(x) {
			c.Columns[x] += "no hops"
			continue
		}
		into, segment := &paths, "L%d.5 %.2f"
		if empty(x - 1) {
			if segment = "M%d.5 %.2fh0"; empty(x + 1) {
				into = &dots
			}
		}
		for line, ms := range [...]float64{i.P99Millis, i.P95Millis, i.P50Millis} {
			fmt.Fprintf(&into[line], segment, x, 100-100*ms/top)
		}
		c.Columns[x] += fmt.Sprintf("p50 %s, p95 %s, p99 %s", millis(i.P50Millis), millis(i.P95Millis), millis(i.P99Millis))
	}
	for line, class := range [...]string{"line p99", "line p95", "line p50"} {
		c.Shapes = append(c.Shapes, shape{class, paths[line].String()}, shape{class + " dots", dots[line].String()})
	}
	return c
}

// chart returns axes that fit the values, and the value at their top.
func (d dashboard) chart(label string, value func(search.Interval) float64, format func(float64) string) (c chart, top float64) {
	layout := "15:04"
	if d.Window == search.Week {
		layout = "Mon 15:04"
	}
	c = chart{Label: label, Width: len(d.Intervals)}
	for x, i := range d.Intervals {
		at := i.Start.UTC().Format(layout)
		top, c.Columns = max(top, value(i)), append(c.Columns, at+" UTC: ")
		if x%(c.Width/4) == 0 {
			c.X = append(c.X, at)
		}
	}
	top = roundUp(top)
	c.X[len(c.X)-1] += " UTC"
	c.Y = []string{format(top), format(top / 2), "0"}
	return c, top
}

// roundUp returns a round number, no less than n, whose half is whole.
func roundUp(n float64) float64 {
	step := 2.0
	if n > 20 {
		step = 2 * math.Pow(10, math.Floor(math.Log10(n/2)))
	}
	return max(step, math.Ceil(n/step)*step)
}
