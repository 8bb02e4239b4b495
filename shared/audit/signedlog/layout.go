// Package signedlog keeps each workspace's audit chain in the store. A [Sealer]
// moves events from the inbox into it, and a [Reader] exports them in the
// formats of package proof. Lists and statistics are in package search, which
// follows the sealer as its [Indexer].
package signedlog

import (
	"fmt"

	"github.com/hopgate/hopgate/shared/port/store"
)

// Space holds the chains and their indexes. Only the sealer may write to it.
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
