package search

import (
	"bytes"
	"context"
	"slices"

	"github.com/hopgate/hopgate/shared/audit/search/internal/index"
	"github.com/hopgate/hopgate/shared/port/store"
)

// pageWork bounds what one page of a scan may cost. See [view.work].
const pageWork = 16 << 20

// A match is an event that a scan found. Its bytes belong to the view.
type match struct {
	Seq  uint64
	Line []byte
	index.Facts
}

// A scan goes through a view in either direction, and finds the events that a query selects.
type scan struct {
	view     *view
	query    index.Query
	backward bool
	next     uint64                        // the first seq that it has not looked at
	children map[index.Node]index.Children // those that may hold a match
}

// scan starts a scan at a seq. If the chain begins further on in that direction, it starts there.
func (v *view) scan(query index.Query, from uint64, backward bool) *scan {
	next := max(from, v.chain.First())
	if backward {
		next = min(from, v.chain.Last())
	}
	return &scan{view: v, query: query, backward: backward, next: next, children: map[index.Node]index.Children{}}
}

// done reports whether the scan has passed the end of the chain.
func (s *scan) done() bool { return s.next < s.view.chain.First() || s.next > s.view.chain.Last() }

// page calls visit with each match, until visit returns false, the scan is
// done, or the page has cost [pageWork].
func (s *scan) page(ctx context.Context, visit func(*match) (more bool, err error)) error {
	limit := s.view.work() + pageWork
	var m match
	for !s.done() && s.view.work() < limit {
		first, last, mayMatch, err := s.nextRange(ctx)
		if err != nil {
			return err
		}
		if s.backward {
			first, last = max(first, s.view.chain.First()), s.next
		} else {
			first, last = s.next, min(last, s.view.chain.Last())
		}
		if !mayMatch {
			s.advance(last + 1 - first)
			continue
		}
		lines, err := s.view.chain.Events(ctx, first, last)
		if err != nil {
			return err
		}
		for range lines {
			m.Seq, m.Line = s.next, lines[s.next-first]
			s.advance(1)
			if m.Read(m.Line); !s.query.Matches(&m.Facts) {
				continue
			}
			if more, err := visit(&m); err != nil || !more || s.view.work() >= limit {
				return err
			}
		}
	}
	return nil
}

func (s *scan) advance(events uint64) {
	if s.backward {
		s.next -= events
	} else {
		s.next += events
	}
}

// nextRange returns a range around the next seq: the widest that the index rules
// out, or else a narrow one that may match and has to be read.
func (s *scan) nextRange(ctx context.Context) (first, last uint64, mayMatch bool, err error) {
	leaf := index.NodeOf(0, s.next)
	first, last = leaf.First(), leaf.Last()
	root := true
	for level := index.Levels - 1; level >= 0; level-- {
		node := index.NodeOf(level, s.next)
		if node.Last() > s.view.progress.through {
			continue
		}
		if _, known := s.children[node]; !known {
			if err := s.readNodes(ctx, s.withSiblings(node, root)); err != nil {
				return 0, 0, false, err
			}
		}
		var child index.Children
		if child, first, last = node.ChildOf(s.next); s.children[node]&child == 0 {
			return first, last, false, nil
		}
		root = false
	}
	return first, last, true, nil
}

// withSiblings returns a node and, if it has no parent yet to rule them out,
// the siblings that the scan meets next, so that they are read together.
func (s *scan) withSiblings(node index.Node, root bool) []index.Node {
	nodes := []index.Node{node}
	for i := range uint64(index.Fanout) {
		sibling := index.Node{Level: node.Level, Number: node.Number/index.Fanout*index.Fanout + i}
		if root && sibling != node && sibling.Number < node.Number == s.backward &&
			sibling.Last() >= s.view.chain.First() && sibling.Last() <= s.view.progress.through {
			nodes = append(nodes, sibling)
		}
	}
	return nodes
}

// readNodes finds which children of some nodes of one level may hold a match, in one round trip.
func (s *scan) readNodes(ctx context.Context, nodes []index.Node) error {
	shards := slices.Compact(slices.Sorted(slices.Values(s.query.Shards(nodes[0]))))
	var keys []store.Key
	for _, node := range nodes {
		for _, shard := range shards {
			keys = append(keys, shardKey(s.view.workspace, node, shard))
		}
	}
	found, err := readShards(ctx, s.view.store, keys)
	if err != nil {
		return err
	}
	s.view.shardsRead += len(keys)
	for i, node := range nodes {
		s.children[node] = s.query.Children(node, func(shard int) index.Shard {
			return found[i*len(shards)+slices.Index(shards, shard)]
		})
	}
	return nil
}

// hopEvents returns all the events of a hop, oldest first. Their bytes are the caller's.
func (v *view) hopEvents(ctx context.Context, hopID string) (events []match, err error) {
	if hopID == "" {
		return nil, nil
	}
	s := v.scan(index.Query{}.Where(index.Hop, hopID), 0, false)
	for err == nil && !s.done() {
		err = s.page(ctx, func(m *match) (bool, error) {
			own := match{Seq: m.Seq, Line: bytes.Clone(m.Line)}
			own.Read(own.Line)
			events = append(events, own)
			return true, nil
		})
	}
	return events, err
}
