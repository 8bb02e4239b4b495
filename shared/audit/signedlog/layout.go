// Package signedlog keeps each workspace's audit chain in the store. A [Sealer]
// moves events from the inbox into it, and a [Reader] exports them in the
// formats of package proof.
package signedlog

import (
	"fmt"
	"time"

	"github.com/hopgate/hopgate/shared/audit/internal/index"
	"github.com/hopgate/hopgate/shared/port/store"
)

// Space holds the chains. Only the sealer may write to it.
const Space store.Space = "chain"

var (
	deploymentKey       = Space.Key("deployment", "")
	keysPartition       = Space.Partition("keys")       // a PEM block, by key ID
	workspacesPartition = Space.Partition("workspaces") // an empty item, by workspace
)

// linksPartition holds a workspace's links, by first sequence number.
func linksPartition(workspace string) string { return Space.Partition("links#" + workspace) }

// latePartition holds a copy of each of a workspace's late links. See [hopIndex].
func latePartition(workspace string) string { return Space.Partition("late#" + workspace) }

// quarantineKey is where a malformed inbox item is kept.
func quarantineKey(inbox store.Key) store.Key {
	return Space.Key("quarantine#"+inbox.Partition, inbox.Sort)
}

func seqSort(seq uint64) string { return fmt.Sprintf("%020d", seq) }

func (l *link) key() store.Key {
	return store.Key{Partition: linksPartition(l.Workspace), Sort: seqSort(l.First)}
}

func (l *link) lateKey() store.Key {
	return store.Key{Partition: latePartition(l.Workspace), Sort: seqSort(l.First)}
}

// partKey names a part of the link's segment. Each has a partition to itself,
// so that one partition's write limit does not cap a busy workspace.
func (l *link) partKey(part int) store.Key {
	return Space.Key(fmt.Sprintf("segment#%s#%s#%d", l.Workspace, seqSort(l.First), part), "")
}

// progressKey holds a workspace's [progress].
func progressKey(workspace string) store.Key { return Space.Key("progress#"+workspace, "") }

// spillPartition holds the open hops that a workspace's [progress] had no room for.
func spillPartition(workspace string) string { return Space.Partition("open#" + workspace) }

// shardKey names a part of an index node. Like a segment's, each has a partition to itself.
func shardKey(workspace string, node index.Node, shard int) store.Key {
	return Space.Key(fmt.Sprintf("index#%s#%d#%d#%d", workspace, node.Level, node.Number, shard), "")
}

// tallyKey holds the statistics of the interval that starts at a time.
func tallyKey(workspace string, scale index.Scale, start time.Time) store.Key {
	return Space.Key("tally#"+workspace+"#"+scale.Name, start.UTC().Format(time.RFC3339))
}
