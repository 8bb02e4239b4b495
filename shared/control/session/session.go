// Package session finds loops in the hops that share a session ID, limits
// their rate, and keeps a killed session dead.
//
// A session is one item: a snapshot and a log. A hop appends itself to the log
// and gets the whole item back, in one round trip. The store gives concurrent
// appends one order and replaying is deterministic, so every instance reaches
// the same verdict on every hop, with no lock and no retry. A kill needs no
// write of its own: it follows from the log.
package session

import (
	"time"

	"github.com/hopgate/hopgate/shared/port/store"
)

// Space holds sessions, and each workspace's lists of killed and suspected ones.
const Space store.Space = "session"

const retention = 7 * 24 * time.Hour // since the last entry; also the longest kill

// A Session names a caller's session within a workspace.
type Session struct {
	Workspace string
	ID        string
	Settings  Settings
}

func (s Session) key() store.Key { return Space.Key(s.Workspace+"#"+s.ID, "") }

func (s Session) write(e entry, now time.Time) *store.Append {
	e.second, e.limits = now.Unix(), s.Settings.limits()
	return &store.Append{Key: s.key(), Entry: e.encode(), Expires: now.Add(retention)}
}
