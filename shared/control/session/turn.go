package session

import (
	"cmp"
	"context"
	"encoding/binary"
	"encoding/hex"
	"hash/fnv"
	"strconv"
	"strings"
	"time"

	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/port/store"
	"github.com/hopgate/hopgate/shared/protocol/call"
)

// A Place is what ties a hop to earlier ones, besides its session. Any of it can be empty.
type Place struct {
	Chain    string // the token that the hop came with
	Recurs   bool   // that chain has already passed through the hop's agent and skill
	Approval string // the name that every try of a held call shares
	Question string // the name of its task's latest request for input
}

// A Key makes digests from which nobody who lacks it can guess the content.
type Key interface {
	MAC(fields ...string) []byte
}

// A Turn is one hop's [call.Reservation] in its session.
type Turn struct {
	session Session
	entry   entry
	append  store.Append
	verdict verdict // presumed until it is known

	upkeep  []store.Op // of the item, which takes one write in a round trip
	listing []store.Op // of the session, if this hop has had it killed or suspected

	// Pattern is "repetition" or "cycle" once Verdict has found that this hop
	// completed a loop. Suspected is the same for the session's first loop of
	// agents and skills whose content differs.
	Pattern, Suspected string
}

// Enter begins a hop's turn. A session with no ID stands for the hop's chain: it
// only counts the identical calls under that, each kind in an item of its own.
func (s Session) Enter(f *call.Facts, p Place, key Key) *Turn {
	skill := strings.ToLower(f.Skill.Recorded) // as policy matches it
	asked := key.MAC(s.Workspace, s.ID, f.Caller.Identity, f.Target, skill,
		strconv.FormatUint(f.Content.Fingerprint(), 16), strconv.FormatBool(p.Question != ""))
	e := entry{kind: hopEntry, id: fingerprint(f.ID) >> 5, step: fingerprint(f.Target, skill) >> 4}

	// Every hop gives its peer a new chain, so calls under different chains are
	// not compared: a loop is caught at the caller that drives it. Recursion has
	// no such caller and gets a new chain each round, so a call that recurs is
	// compared whatever its chain.
	if p.Chain == "" || p.Recurs {
		e.repeat = binary.BigEndian.Uint32(asked)>>4 | 1
	}
	item := s.key()
	if p.Chain != "" {
		attempt := key.MAC(string(asked), p.Chain, p.Question)
		e.attempt = binary.BigEndian.Uint32(attempt)%oneAttempt | 1
		if s.ID == "" {
			item, s.Settings.HopsPerMinute = Space.Key(s.Workspace+"/chain#"+hex.EncodeToString(attempt[:16]), ""), new(0)
		}
	}

	if group := cmp.Or(p.Approval, p.Question, p.Chain); group != "" {
		e.group = fingerprint(f.Target, skill, group)>>4 | 1
	}
	if p.Approval != "" {
		e.traits |= held
	}
	if p.Question != "" {
		e.traits |= answers
	}
	if s.Settings.Match != BySkill {
		e.traits |= byContent
	}

	t := &Turn{session: s, entry: e, append: *s.write(e, f.Time)}
	if t.append.Key = item; e.group != 0 { // whether it takes a step depends on its group
		t.verdict = grouped
	}
	return t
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
	t.verdict = v
	if len(item.Log) >= overdueAt { // so many hops are in flight that the log could outgrow its item
		ctx, cancel := store.Detach(ctx)
		defer cancel()
		_ = in.Do(ctx, compact(item, s)) // the next hop tries again
	} else if shouldCompact(item) {
		t.upkeep = []store.Op{compact(item, s)}
	}

	now := time.Unix(s.latest, 0)
	switch status := s.status(t.session.ID, now); {
	case v == tooFast:
		limit := t.session.Settings.limits().perMinute
		return refusal.SessionRateLimited.New("the session is limited to %d hops a minute", limit).After(s.untilRoom())
	case v == suspected && status.Suspected != "" && t.session.ID != "":
		t.Suspected, t.listing = status.Suspected, []store.Op{t.session.listSuspected(status, now)}
		return nil
	case v == admitted, v == grouped, v == suspected, v == exempt, !status.Killed: // a release can come between a write and its repeat
		return nil
	case t.session.ID == "":
		if v != killed {
			t.Pattern = causes[v]
		}
		return refusal.LoopDetected.New("the same call has been made too often under one chain")
	case v == killed:
		return status.refusal()
	default:
		t.Pattern, t.listing = causes[v], t.session.listKilled(status)
		return refusal.LoopDetected.New("this hop completes a %s, so its session is killed", t.Pattern)
	}
}

// Release keeps a hop that its peer did not take from counting toward a loop.
func (t *Turn) Release(o call.Outcome) []store.Op {
	if e, counted := t.withdrawal(); counted && !o.Counts() {
		write := t.session.write(e, o.Time)
		write.Key, t.upkeep = t.append.Key, []store.Op{write}
	}
	return append(t.upkeep, t.listing...)
}

// withdrawal returns the entry that takes back what the hop added, if it added anything.
func (t *Turn) withdrawal() (e entry, counted bool) {
	e = t.entry
	e.kind, e.id, e.repeat = withdrawEntry, e.id^(1<<27-1), e.judgedAs()
	switch t.verdict {
	case admitted, suspected:
		if e.has(answers) { // an earlier hop answered the question
			e.group = 0
		}
		return e, true
	case grouped:
		e.step, e.group = 0, 0
		return e, e.attempt != 0
	case exempt:
		e.step, e.repeat, e.attempt = 0, t.entry.repeat, 0
		return e, !e.has(held) // the question is open again
	default:
		return e, false
	}
}

// fingerprint is a short hash, of which 28 bits are stored, in four bytes. That
// is enough, because a collision matters only in a session that is already one
// hop short of a loop.
func fingerprint(fields ...string) uint32 {
	h := fnv.New64a()
	for _, field := range fields {
		h.Write([]byte(field))
		h.Write([]byte{0})
	}
	sum := h.Sum64()
	return uint32(sum ^ sum>>32)
}
