package search

import (
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/hopgate/hopgate/shared/audit/search/internal/index"
	"github.com/hopgate/hopgate/shared/port/store"
)

const (
	stepEvents     = 32 * index.LeafEvents // indexed between two saves of progress
	parallelMerges = 8
)

// An Indexer keeps each chain's index, statistics and totals of usage, and the list of
// its open hops. It implements [signedlog.Indexer], and needs to write [signedlog.Space].
type Indexer struct{ store store.Store }

// NewIndexer returns an indexer. It does no I/O.
func NewIndexer(s store.Store) *Indexer { return &Indexer{s} }

// Due reports whether a batch completes a leaf of the index. Until one does there
// is nothing to build, and a reader reads the events after the last leaf directly.
func (*Indexer) Due(first, last uint64) bool { return index.NodeOf(0, first).Last() <= last }

// Update brings a workspace's index up to the head that the chain has now.
func (x *Indexer) Update(ctx context.Context, workspace string) error {
	var goal uint64
	var v *view
	for done := false; !done; {
		err := store.RetryConflicts(ctx, func() (err error) {
			if v, err = newView(ctx, x.store, workspace); err != nil {
				return err
			}
			if goal == 0 {
				goal = v.chain.Last()
			}
			if v.progress.through < min(goal, v.chain.Last()) {
				err = v.indexStep(ctx)
			}
			done = v.progress.through >= min(goal, v.chain.Last())
			return err
		})
		if err != nil {
			return err
		}
	}
	return v.updateSheets(ctx)
}

// indexStep indexes the next events. Progress is saved last, and the writes
// before it are safe to repeat. No event is therefore missed or counted twice
// if this sealer crashes, or if another indexes the same events.
func (v *view) indexStep(ctx context.Context) error {
	p := v.progress
	start := max(p.through+1, v.chain.First())
	last := min(index.NodeOf(0, start).First()+stepEvents-1, v.chain.Last())
	counted := newTallies(v, time.Now())
	var (
		puts  []*store.Put
		leaf  index.Leaf
		facts index.Facts
	)
	for node := index.NodeOf(0, start); node.First() <= last; node.Number++ {
		first, complete := max(node.First(), start), node.Last() <= last
		if complete {
			first = max(node.First(), v.chain.First())
		}
		lines, err := v.chain.Events(ctx, first, min(node.Last(), last))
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
			p.track(&facts)
			if err := counted.add(ctx, seq, &facts); err != nil {
				return err
			}
		}
		if complete {
			puts = append(puts, &store.Put{Key: shardKey(v.workspace, node, 0), Value: leaf.Finish()})
		}
	}
	if err := store.PutAll(ctx, v.store, slices.Concat(puts, counted.puts(last))...); err != nil {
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
func (v *view) merge(ctx context.Context, node index.Node) error {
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
			return store.PutAll(ctx, v.store, puts...)
		})
	}
	return group.Wait()
}

// Obsolete returns the keys of the nodes whose last event is in a range of seqs.
func (*Indexer) Obsolete(workspace string, first, last uint64) (keys []store.Key) {
	for _, node := range index.Completed(first, last) {
		for shard := range node.Shards() {
			keys = append(keys, shardKey(workspace, node, shard))
		}
	}
	return keys
}
