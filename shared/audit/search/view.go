package search

import (
	"context"

	"github.com/hopgate/hopgate/shared/audit/search/internal/index"
	"github.com/hopgate/hopgate/shared/audit/signedlog"
	"github.com/hopgate/hopgate/shared/port/store"
)

// A view is a workspace's chain and index as they stood at one moment. It is
// not for concurrent use.
type view struct {
	store     store.Store
	workspace string
	chain     *signedlog.Snapshot
	progress  *progress

	shardsRead int
}

func newView(ctx context.Context, s store.Store, workspace string) (*view, error) {
	// Progress is read first, so that it is never past the end of the snapshot.
	p, err := readProgress(ctx, s, workspace)
	if err != nil {
		return nil, err
	}
	chain, err := signedlog.NewReader(s).Snapshot(ctx, workspace)
	if err != nil {
		return nil, err
	}
	return &view{store: s, workspace: workspace, chain: chain, progress: p}, nil
}

// work returns what scans have cost so far, in the units of [signedlog.Snapshot.Work].
func (v *view) work() int { return v.chain.Work() + v.shardsRead*signedlog.ItemWork }

// readShards returns the shard at each key, or nil where there is none, in one round trip.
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
