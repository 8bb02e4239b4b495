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
	"context"
	"hash/fnv"
	"strings"
	"time"

	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/port/store"
	"github.com/hopgate/hopgate/shared/protocol/call"
)

// Space holds sessions, and each workspace's list of killed ones.
const Space store.Space = "session"

const retention = 7 * 24 * time.Hour // since the last entry; also the longest kill

// A Session names a caller's session within a workspace.
type Session struct {
	Workspace string
	ID        string
	Settings  Settings
}

// A Turn is one hop's [call.Reservation] in its session.
type Turn struct {
	session Session
	entry   entry
	append  store.Append
	counted bool // as a step of its own, toward a loop; presumed until the verdict

	upkeep  []store.Op // of the item, which takes one write in a round trip
	listing []store.Op // of the session, if this hop has killed it

	// Pattern is "repetition" or "cycle" once Verdict has found that this hop
	// completed a loop.
	Pattern string
}

// Enter begins a hop's turn. Hops with the same group, such as those that came
// with one chain, count once toward a loop.
func (s Session) Enter(f *call.Facts, group string) *Turn {
	skill := strings.ToLower(f.Skill.Recorded) // as policy matches it
	e := entry{kind: hopEntry, id: fingerprint(f.ID), step: fingerprint(f.Target, skill) >> 4}
	if group != "" {
		e.call = fingerprint(f.Target, skill, group)>>4 | 1
	}
	return &Turn{session: s, entry: e, append: *s.write(e, f.Time), counted: e.call == 0}
}

// Ops returns the write that adds the hop to the session.
func (t *Turn) Ops() []store.Op { return []store.Op{&t.append} }

// Verdict returns nil if the hop may go on.
func (t *Turn) Verdict(ctx context.Context, in store.Store) error {
	item := t.append.Item
	s, v, err := replay(item, len(item.Log))
	if err != nil {
		return err
	}
	t.counted = v == admitted
	if len(item.Log) >= overdueAt { // so many hops are in flight that the log could outgrow its item
		ctx, cancel := store.Detach(ctx)
		defer cancel()
		_ = in.Do(ctx, compact(item, s)) // the next hop tries again
	} else if compactionPays(item) {
		t.upkeep = []store.Op{compact(item, s)}
	}
	switch status := s.status(t.session.ID, time.Unix(s.latest, 0)); {
	case v == tooFast:
		limit := t.session.Settings.limits().perMinute
		return refusal.SessionRateLimited.New("the session is limited to %d hops a minute", limit).After(s.untilRoom())
	case v == admitted, v == grouped, !status.Killed: // a release can come between a write and its repeat
		return nil
	case v == killed:
		return status.refusal()
	default:
		t.Pattern, t.listing = causes[v], []store.Op{t.session.list(status)}
		return refusal.LoopDetected.New("this hop completes a %s, so its session is killed", t.Pattern)
	}
}

// Release keeps a hop that never reached its peer from counting toward a loop.
func (t *Turn) Release(o call.Outcome) []store.Op {
	if t.counted && !o.Counts() {
		t.upkeep = []store.Op{t.session.write(entry{kind: withdrawEntry, id: ^t.entry.id, step: t.entry.step, call: t.entry.call}, o.Time)}
	}
	return append(t.upkeep, t.listing...)
}

func (s Session) key() store.Key { return Space.Key(s.Workspace+"#"+s.ID, "") }

func (s Session) write(e entry, now time.Time) *store.Append {
	e.second, e.limits = now.Unix(), s.Settings.limits()
	return &store.Append{Key: s.key(), Entry: e.encode(), Expires: now.Add(retention)}
}

// fingerprint can be short, and 28 bits of it are stored in four bytes, because
// a collision matters only in a session that is one hop short of a loop.
func fingerprint(fields ...string) uint32 {
	h := fnv.New64a()
	for _, field := range fields {
		h.Write([]byte(field))
		h.Write([]byte{0})
	}
	sum := h.Sum64()
	return uint32(sum ^ sum>>32)
}
