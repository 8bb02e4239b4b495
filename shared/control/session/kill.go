package session

import (
	"context"
	"iter"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/port/store"
	"github.com/hopgate/hopgate/shared/protocol/call"
)

// Status is whether a session is killed or suspected of a loop, and why.
type Status struct {
	ID          string    `json:"id"`
	Killed      bool      `json:"killed"`
	Cause       string    `json:"cause,omitzero"` // repetition, cycle or operator
	KilledUntil time.Time `json:"killed_until,omitzero"`
	Revision    string    `json:"revision,omitzero"`  // tells this kill from any other
	Suspected   string    `json:"suspected,omitzero"` // repetition or cycle, of hops whose content differs
}

var causes = map[verdict]string{repeated: "repetition", cycled: "cycle", killed: "operator"}

func (s *state) status(id string, now time.Time) Status {
	if now.Unix() >= s.killedUntil {
		if now.Unix()-s.latest > forgetAfter {
			return Status{ID: id}
		}
		return Status{ID: id, Suspected: causes[s.suspicion]}
	}
	return Status{
		ID: id, Killed: true, Cause: causes[s.killedBy], KilledUntil: time.Unix(s.killedUntil, 0).UTC(),
		Revision: strconv.FormatUint(uint64(s.killID), 16),
	}
}

func (s Status) refusal() error {
	return refusal.SessionKilled.New("the session was killed (%s) and stays so until %s", s.Cause, s.KilledUntil.Format(time.RFC3339))
}

// A Probe reads a session's status without adding a hop to it. As a
// [call.Reservation], it refuses a call whose session is killed.
type Probe struct {
	id  string
	get store.Get
}

// Probe begins a read. The caller sends Ops, then asks for Status or Verdict.
func (s Session) Probe() *Probe { return &Probe{id: s.ID, get: store.Get{Key: s.key()}} }

// Ops returns the read.
func (p *Probe) Ops() []store.Op { return []store.Op{&p.get} }

// Release returns nothing, since a probe holds nothing.
func (*Probe) Release(call.Outcome) []store.Op { return nil }

// Status returns what the read found.
func (p *Probe) Status(now time.Time) (Status, error) {
	s, _, err := replay(p.get.Item, len(p.get.Item.Log))
	return s.status(p.id, now), err
}

// Verdict returns nil unless the session is killed.
func (p *Probe) Verdict(context.Context, store.Store) error {
	status, err := p.Status(time.Now())
	if err == nil && status.Killed {
		return status.refusal()
	}
	return err
}

// Kill returns the writes by which an operator kills the session, whether or
// not it has begun, and its status once they land.
func (s Session) Kill(now time.Time) ([]store.Op, Status) {
	after := state{killedUntil: now.Unix() + int64(s.Settings.limits().killSeconds), killedBy: killed, killID: rand.Uint32()}
	status := after.status(s.ID, now)
	return append(s.listKilled(status), s.write(entry{kind: killEntry, id: after.killID}, now)), status
}

// Release returns the writes that lift a kill and clear the session's history,
// and its status once they land.
func (s Session) Release(now time.Time) ([]store.Op, Status) {
	release := s.write(entry{kind: releaseEntry, id: rand.Uint32()}, now)
	return []store.Op{release, &store.Delete{Key: s.killedKey()}, &store.Delete{Key: s.suspectedKey()}}, Status{ID: s.ID}
}

// Killed yields a workspace's killed sessions, by ID, starting at from.
func Killed(ctx context.Context, s store.Store, workspace, from string) iter.Seq2[Status, error] {
	return store.Decode[Status](s.Query(ctx, store.Range{Partition: Space.Partition(workspace), From: from}))
}

// Suspected yields the sessions that came under suspicion in the last day, by ID,
// starting at from.
func Suspected(ctx context.Context, s store.Store, workspace, from string) iter.Seq2[Status, error] {
	return store.Decode[Status](s.Query(ctx, store.Range{Partition: Session{Workspace: workspace}.suspectedKey().Partition, From: from}))
}

func (s Session) killedKey() store.Key    { return Space.Key(s.Workspace, s.ID) }
func (s Session) suspectedKey() store.Key { return Space.Key(s.Workspace+"/suspected", s.ID) }

func (s Session) listKilled(status Status) []store.Op {
	value, _ := json.Marshal(status) // plain data
	return []store.Op{&store.Put{Key: s.killedKey(), Value: value, Expires: status.KilledUntil}, &store.Delete{Key: s.suspectedKey()}}
}

func (s Session) listSuspected(status Status, now time.Time) store.Op {
	value, _ := json.Marshal(status) // plain data
	return &store.Put{Key: s.suspectedKey(), Value: value, Expires: now.Add(time.Duration(forgetAfter) * time.Second)}
}
