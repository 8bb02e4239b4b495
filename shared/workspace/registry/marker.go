package registry

import (
	"strconv"

	"github.com/hopgate/hopgate/shared/port/store"
)

// Every call in flight on AWS checks its workspace's version each second, and
// DynamoDB serves 3,000 reads a second of one item. A workspace that allows more
// calls than its pointer could serve therefore has markers: items in partitions of
// their own that hold the version's number, and change in the pointer's transaction.
const (
	markers           = 8
	markedFromCalls   = 2000
	markedTransaction = 1 + markers/2 // how many workspaces' room one with markers takes in a transaction
)

func (l Limits) needMarkers() bool { return l.OpenCalls()+l.PlainCalls() > markedFromCalls }

func markerKey(workspace string, n int) store.Key {
	return Space.Key("version#"+workspace+"#"+strconv.Itoa(n), "")
}

func markerOf(version int64) string { return strconv.FormatInt(version, 10) }

// marked reports whether the draft changes markers. Those of the version before it
// must change even if it has none, since processes may still be reading them.
func (d draft) marked() bool {
	return d.after.Settings.Limits.needMarkers() || d.base != nil && d.base.pointer.Marked
}

func (d draft) markerWrites() (puts []*store.Put) {
	if !d.marked() {
		return nil
	}
	for n := range markers {
		puts = append(puts, &store.Put{Key: markerKey(d.after.Workspace, n), Value: []byte(markerOf(d.after.Version))})
	}
	return puts
}

// transactions returns the indexes of the drafts that change something, in order, as
// many to a group as one transaction has room for.
func transactions(drafts []draft) (groups [][]int) {
	room := 0
	for i, d := range drafts {
		if len(d.changes) == 0 {
			continue
		}
		size := 1
		if d.marked() {
			size = markedTransaction
		}
		if room < size {
			groups, room = append(groups, nil), MaxTogether
		}
		groups[len(groups)-1], room = append(groups[len(groups)-1], i), room-size
	}
	return groups
}
