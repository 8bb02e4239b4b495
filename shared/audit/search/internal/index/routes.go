package index

import (
	"cmp"
	"maps"
	"slices"
)

// Routes count hops by their source, a space and their target, as JSON spells them.
// A source is an ID, and so holds no space.
type Routes map[string]*RouteCounts

// RouteCounts are a route's hops, and those of them that were denied and that failed.
// Every interval stores them for each route, so they have no names.
type RouteCounts [3]int

func (r *Routes) count(f *Facts) {
	source, target := f.Values[Source], f.Values[Target]
	if len(source) == 0 || len(target) == 0 || len(source)+len(target) > maxNameBytes {
		return
	}
	counts := RouteCounts{1}
	switch string(f.Values[Decision]) {
	case Denied:
		counts[1] = 1
	case Failed:
		counts[2] = 1
	}
	var name [maxNameBytes + 1]byte
	r.add(append(append(append(name[:0], source...), ' '), target...), counts)
}

func (r *Routes) add(name []byte, counts RouteCounts) {
	if *r == nil {
		*r = Routes{}
	}
	sum := (*r)[string(name)]
	if sum == nil {
		sum = new(RouteCounts)
		(*r)[string(name)] = sum
	}
	for i, n := range counts {
		sum[i] += n
	}
}

// Ranked returns the names, busiest first.
func (r Routes) Ranked() []string {
	return slices.SortedFunc(maps.Keys(r), func(a, b string) int { return cmp.Or(cmp.Compare(r[b][0], r[a][0]), cmp.Compare(a, b)) })
}
