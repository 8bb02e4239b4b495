package console

import (
	"cmp"
	"fmt"
	"math"
	"net/url"
	"slices"

	"github.com/hopgate/hopgate/shared/audit/search"
)

// A callMap has callers on the left, the agents that they call on the right, and a row
// for each route between them. So no label covers another, and a loop needs no special
// shape. Each column spreads its rows evenly, and the curves are drawn 100 high to match.
type callMap struct {
	Sources, Targets []string
	Edges            []edge
	Rest             []search.Route // too quiet to be drawn
}

type edge struct {
	search.Route
	In, Out string // the paths from its source to its row, and from there to its target
	Width   string
	Class   string
}

const mapped = 14 // routes

// Map draws the busiest routes.
func (d dashboard) Map() (m callMap) {
	drawn := slices.Clone(d.Routes[:min(len(d.Routes), mapped)])
	m.Rest = d.Routes[len(drawn):]
	for _, r := range drawn {
		m.Sources = appendNew(m.Sources, r.Source)
	}
	slices.SortStableFunc(drawn, func(a, b search.Route) int {
		return cmp.Compare(slices.Index(m.Sources, a.Source), slices.Index(m.Sources, b.Source))
	})
	for _, r := range drawn {
		m.Targets = appendNew(m.Targets, r.Target)
	}
	for i, r := range drawn {
		row := middle(i, len(drawn))
		e := edge{Route: r, Class: "allowed", Width: fmt.Sprintf("%.1f", 1+7*math.Sqrt(float64(r.Hops)/float64(d.Routes[0].Hops)))}
		e.In = curve(middle(slices.Index(m.Sources, r.Source), len(m.Sources)), row)
		e.Out = curve(row, middle(slices.Index(m.Targets, r.Target), len(m.Targets)))
		if troubled := 10*(r.Denied+r.Failed) >= r.Hops; troubled && r.Denied >= r.Failed {
			e.Class = "denied"
		} else if troubled {
			e.Class = "failed"
		}
		m.Edges = append(m.Edges, e)
	}
	return m
}

// HopsOf returns the address of the window's hops between two agents, of which one can be left out.
func (d dashboard) HopsOf(source, target string) string {
	return "hops?" + url.Values{"source": {source}, "target": {target}, "since": {d.Since()}, "cards": {"true"}}.Encode()
}

func appendNew(names []string, name string) []string {
	if slices.Contains(names, name) {
		return names
	}
	return append(names, name)
}

func middle(row, rows int) float64 { return 100 * (float64(row) + .5) / float64(rows) }

func curve(from, to float64) string {
	return fmt.Sprintf("M0 %.2fC5 %.2[1]f 5 %.2f 10 %.2[2]f", from, to)
}
