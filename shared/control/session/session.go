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
	"hash/fnv"
	"strings"
	"time"

	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/port/store"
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

// A Hop is what loop detection knows of a call.
type Hop struct {
	ID    string // unique
	Agent string
	Skill string
	Chain string // the delegation chain that the call came with, if any
}

// A Turn is one hop's passage through its session.
type Turn struct {
	session Session
	entry   entry
	append  store.Append
	counted bool // as a step of its own, toward a loop; presumed until the verdict

	upkeep  []store.Op // of the item, which takes one write in a round trip
	listing []store.Op

	// Pattern is "repetition" or "cycle" once Verdict has found that this hop
	// completed a loop.
	Pattern string
}

// Enter begins a hop's turn. The caller sends Op, then asks for the Verdict.
func (s Session) Enter(hop Hop, now time.Time) *Turn {
	skill := strings.ToLower(hop.Skill) // as policy matches it
	e := entry{kind: hopEntry, id: fingerprint(hop.ID), step: fingerprint(hop.Agent, skill) >> 4}
	if hop.Chain != "" {
		e.call = fingerprint(hop.Agent, skill, hop.Chain)>>4 | 1
	}
	return &Turn{session: s, entry: e, append: *s.write(e, now), counted: e.call == 0}
}

// Op returns the write that adds the hop to the session.
func (t *Turn) Op() store.Op { return &t.append }

// Verdict returns nil if the hop may go on.
func (t *Turn) Verdict() error {
	item := t.append.Item
	s, v, err := replay(item, len(item.Log))
	if err != nil {
		return err
	}
	t.counted = t.counted && v == admitted
	if compactionPays(item) {
		t.upkeep = []store.Op{compact(item, s)}
	}
	switch status := s.status(t.session.ID, time.Unix(s.latest, 0)); {
	case v == tooFast:
		limit := t.session.Settings.limits().perMinute
		return refusal.SessionRateLimited.New("the session is limited to %d hops a minute", limit).After(s.untilRoom())
	case v == admitted, !status.Killed: // a release can come between a write and its repeat
		return nil
	case v == killed:
		return status.refusal()
	default:
		t.Pattern, t.listing = causes[v], []store.Op{t.session.list(status)}
		return refusal.LoopDetected.New("this hop completes a %s, so its session is killed", t.Pattern)
	}
}

// After returns housekeeping to send with the hop's outcome.
func (t *Turn) After() []store.Op { return append(t.upkeep, t.listing...) }

// Overdue takes from After what cannot wait for the peer's answer, when so many
// hops are in flight that the log would outgrow its item.
func (t *Turn) Overdue() (ops []store.Op) {
	if len(t.append.Item.Log) >= overdueAt {
		ops, t.upkeep = t.upkeep, nil
	}
	return ops
}

// Withdraw has After keep the hop from counting toward a loop, for one that the
// gateway has told to come back later. It needs no verdict.
func (t *Turn) Withdraw(now time.Time) {
	if t.counted {
		t.upkeep = []store.Op{t.session.write(entry{kind: withdrawEntry, id: ^t.entry.id, step: t.entry.step}, now)}
	}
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
