// Package search lists and counts what a workspace's audit chain holds. An
// [Indexer] follows the sealer and keeps an unsigned index and statistics, and a
// [Reader] answers queries from them. The index only says where to look: every
// event returned is a line of the chain itself. Events appear once they are sealed.
package search

import (
	"fmt"
	"time"

	"github.com/hopgate/hopgate/shared/audit/search/internal/index"
	"github.com/hopgate/hopgate/shared/audit/signedlog"
	"github.com/hopgate/hopgate/shared/port/store"
)

// The items are in the chains' own space, so that only the sealer's role can write them.
const space = signedlog.Space

// progressKey holds a workspace's [progress].
func progressKey(workspace string) store.Key { return space.Key("progress#"+workspace, "") }

// overflowPartition holds the open hops that a workspace's [progress] had no room for.
func overflowPartition(workspace string) string { return space.Partition("open#" + workspace) }

// shardKey names a part of an index node. Each has a partition to itself, so
// that one partition's write limit does not cap a busy workspace.
func shardKey(workspace string, node index.Node, shard int) store.Key {
	return space.Key(fmt.Sprintf("index#%s#%d#%d#%d", workspace, node.Level, node.Number, shard), "")
}

// tallyKey holds the statistics of the interval that starts at a time.
func tallyKey(workspace string, scale index.Scale, start time.Time) store.Key {
	return space.Key("tally#"+workspace+"#"+scale.Name, start.UTC().Format(time.RFC3339))
}

// sheetProgressKey holds a workspace's [sheetProgress].
func sheetProgressKey(workspace string) store.Key { return space.Key("usage#"+workspace, "") }

// sheetKey holds one of a day's sheets of usage.
func sheetKey(workspace string, name sheetName) store.Key {
	return space.Key(fmt.Sprintf("usage#%s#%d", workspace, name.number), time.Unix(name.day, 0).UTC().Format(time.DateOnly))
}
