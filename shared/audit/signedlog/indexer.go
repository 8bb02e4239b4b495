package signedlog

import (
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/hopgate/hopgate/shared/audit/internal/index"
	"github.com/hopgate/hopgate/shared/port/store"
)

const (
	stepEvents     = 32 * index.LeafEvents // indexed between two saves of progress
	parallelMerges = 8
)

// completesLeaf reports whether a batch gives the index something to build.
// Readers make up for the events after the last leaf by reading them.
func (l *link) completesLeaf() bool { return index.NodeOf(0, l.First).Last() <= l.Last }

// index brings a workspace's index up to the head that the chain has now.
func (s *Sealer) index(ctx context.Context, workspace string) error {
	var goal uint64
	for done := false; !done; {
		err := retry(ctx, func() error {
			v, err := newView(ctx, s.store, workspace)
			if err != nil {
				return err
			}
			if goal == 0 {
				goal = v.Last()
			}
			if v.progress.through < min(goal, v.Last()) {
				err = v.indexStep(ctx)
			}
			done = v.progress.through >= min(goal, v.Last())
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// indexStep indexes the next events. Progress is saved last, and the writes
// before it can be repeated, so a crash or a rival loses and doubles nothing.
func (v *View) indexStep(ctx context.Context) error {
	p := v.progress
	start := max(p.through+1, v.First())
	last := min(index.NodeOf(0, start).First()+stepEvents-1, v.Last())
	counted := newTallies(v, time.Now())
	var (
		puts  []*store.Put
		leaf  index.Leaf
		facts index.Facts
	)
	for node := index.NodeOf(0, start); node.First() <= last; node.Number++ {
		first, complete := max(node.First(), start), node.Last() <= last
		if complete {
			first = max(node.First(), v.First())
		}
		lines, err := v.events(ctx, first, min(node.Last(), last))
		if err != nil {
			return err
		}
		for i, line := range lines {
			seq := first + uint64(i)
			if facts.Read(line); complete {
				leaf.Add(seq, &facts)
			}
			if seq < start {
				continue
			}
			p.note(&facts)
			if err := counted.add(ctx, seq, &facts); err != nil {
				return err
			}
		}
		if complete {
			puts = append(puts, &store.Put{Key: shardKey(v.workspace, node, 0), Value: leaf.Finish()})
		}
	}
	if err := putAll(ctx, v.store, slices.Concat(puts, counted.puts(last))...); err != nil {
		return err
	}
	for _, node := range index.Completed(start, last) {
		if err := v.merge(ctx, node); err != nil {
			return err
		}
	}
	p.through = last
	return p.save(ctx, v.store, v.workspace)
}

// merge builds a node from its children, if it has any, a slice of the terms at a time.
func (v *View) merge(ctx context.Context, node index.Node) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelMerges)
	for slice := range node.Shards() / index.Fanout {
		group.Go(func() error {
			keys := make([]store.Key, index.Fanout)
			for i := range keys {
				keys[i] = shardKey(v.workspace, node.Child(i), slice)
			}
			children, err := readShards(ctx, v.store, keys)
			if err != nil {
				return err
			}
			var puts []*store.Put
			for i, shard := range node.Merge(children) {
				puts = append(puts, &store.Put{Key: shardKey(v.workspace, node, slice*index.Fanout+i), Value: shard})
			}
			return putAll(ctx, v.store, puts...)
		})
	}
	return group.Wait()
}

// unindex returns the deletes of the nodes that have no events left once a batch is
// erased. Only the link of a sealer that stalled can reach past what is pruned.
func (l *link) unindex(pruned uint64) (deletes []store.Op) {
	for _, node := range index.Completed(l.First, min(l.Last, pruned)) {
		for shard := range node.Shards() {
			deletes = append(deletes, &store.Delete{Key: shardKey(l.Workspace, node, shard)})
		}
	}
	return deletes
}
