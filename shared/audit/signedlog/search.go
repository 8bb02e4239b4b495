package signedlog

import (
	"bytes"
	"context"
	"slices"

	"github.com/hopgate/hopgate/shared/audit/internal/index"
	"github.com/hopgate/hopgate/shared/port/store"
)

// pageWork bounds a page of a search, in bytes decoded. See [readWork].
const pageWork = 16 << 20

// A Match is an event that a search found. Its bytes belong to the view.
type Match struct {
	Seq  uint64
	Line []byte
	index.Facts
}

// A Search is a walk along a view for the events that a query selects.
type Search struct {
	view     *View
	query    index.Query
	backward bool
	next     uint64
	children map[index.Node]index.Children // those that may hold a match
}

// Search starts a walk at a seq, or at the nearest end of the chain if the walk would reach it.
func (v *View) Search(query index.Query, from uint64, backward bool) *Search {
	next := max(from, v.First())
	if backward {
		next = min(from, v.Last())
	}
	return &Search{view: v, query: query, backward: backward, next: next, children: map[index.Node]index.Children{}}
}

// Next returns the first seq that the walk has not looked at.
func (s *Search) Next() uint64 { return s.next }

// Done reports whether the walk has left the chain.
func (s *Search) Done() bool { return s.next < s.view.First() || s.next > s.view.Last() }

// Page calls visit with each match, until it returns false, the walk is done,
// or a bounded amount of work has been spent on the view.
func (s *Search) Page(ctx context.Context, visit func(*Match) (more bool, err error)) error {
	limit := s.view.work + pageWork
	var m Match
	for !s.Done() && s.view.work < limit {
		first, last, likely, err := s.stretch(ctx)
		if err != nil {
			return err
		}
		if s.backward {
			first, last = max(first, s.view.First()), s.next
		} else {
			first, last = s.next, min(last, s.view.Last())
		}
		if !likely {
			s.advance(last + 1 - first)
			continue
		}
		lines, err := s.view.events(ctx, first, last)
		if err != nil {
			return err
		}
		for range lines {
			m.Seq, m.Line = s.next, lines[s.next-first]
			s.advance(1)
			if m.Read(m.Line); !s.query.Matches(&m.Facts) {
				continue
			}
			if more, err := visit(&m); err != nil || !more || s.view.work >= limit {
				return err
			}
		}
	}
	return nil
}

func (s *Search) advance(events uint64) {
	if s.backward {
		s.next -= events
	} else {
		s.next += events
	}
}

// stretch returns the widest range around the next seq that the index rules
// out, or else a narrow one that has to be read.
func (s *Search) stretch(ctx context.Context) (first, last uint64, likely bool, err error) {
	leaf := index.NodeOf(0, s.next)
	first, last = leaf.First(), leaf.Last()
	root := true
	for level := index.Levels - 1; level >= 0; level-- {
		node := index.NodeOf(level, s.next)
		if node.Last() > s.view.progress.through {
			continue
		}
		if _, known := s.children[node]; !known {
			if err := s.consult(ctx, s.ahead(node, root)); err != nil {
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

// ahead returns a node and, if no parent can rule them out, the siblings that the walk meets next.
func (s *Search) ahead(node index.Node, root bool) []index.Node {
	nodes := []index.Node{node}
	for i := range uint64(index.Fanout) {
		sibling := index.Node{Level: node.Level, Number: node.Number/index.Fanout*index.Fanout + i}
		if root && sibling != node && sibling.Number < node.Number == s.backward &&
			sibling.Last() >= s.view.First() && sibling.Last() <= s.view.progress.through {
			nodes = append(nodes, sibling)
		}
	}
	return nodes
}

// consult asks nodes of one level about the query, in one round trip.
func (s *Search) consult(ctx context.Context, nodes []index.Node) error {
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
	s.view.work += len(keys) * readWork
	for i, node := range nodes {
		s.children[node] = s.query.Children(node, func(shard int) index.Shard {
			return found[i*len(shards)+slices.Index(shards, shard)]
		})
	}
	return nil
}

func readShards(ctx context.Context, s store.Store, keys []store.Key) ([]index.Shard, error) {
	gets := make([]store.Op, len(keys))
	for i, key := range keys {
		gets[i] = &store.Get{Key: key}
	}
	if err := s.Do(ctx, gets...); err != nil {
		return nil, err
	}
	shards := make([]index.Shard, len(keys))
	for i, get := range gets {
		shards[i] = get.(*store.Get).Item.Value
	}
	return shards, nil
}

// Hop returns all the events of a hop, oldest first. Their bytes are the caller's.
func (v *View) Hop(ctx context.Context, hopID string) (events []Match, err error) {
	if hopID == "" {
		return nil, nil
	}
	search := v.Search(index.Query{}.Where(index.Hop, hopID), 0, false)
	for err == nil && !search.Done() {
		err = search.Page(ctx, func(m *Match) (bool, error) {
			own := Match{Seq: m.Seq, Line: bytes.Clone(m.Line)}
			own.Read(own.Line)
			events = append(events, own)
			return true, nil
		})
	}
	return events, err
}
