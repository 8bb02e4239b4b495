package signedlog

import (
	"context"
	"crypto/sha256"
	"errors"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/oklog/ulid/v2"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/port/store"
)

// closeHops is how many hops are looked up between two saves, so that an
// upkeep which is cut short after a large crash has still made headway.
const closeHops = 1000

// closeDead gives an outcome to each hop that has only intents from before a time.
func (s *Sealer) closeDead(ctx context.Context, workspace string, before time.Time) error {
	p, err := readProgress(ctx, s.store, workspace)
	if err != nil {
		return err
	}
	err = s.settle(ctx, workspace, p.open, before, func(settled []ulid.ULID) error {
		return retry(ctx, func() error { return s.forget(ctx, workspace, settled) })
	})
	if err != nil {
		return err
	}
	for item, err := range s.store.Query(ctx, store.Range{Partition: spillPartition(workspace)}) {
		if err == nil {
			err = s.settleSpilled(ctx, workspace, item, before)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (h hopSet) remove(hops []ulid.ULID) {
	for _, hop := range hops {
		delete(h, hop)
	}
}

func (s *Sealer) forget(ctx context.Context, workspace string, settled []ulid.ULID) error {
	p, err := readProgress(ctx, s.store, workspace)
	if err != nil {
		return err
	}
	p.open.remove(settled)
	return p.save(ctx, s.store, workspace)
}

func (s *Sealer) settleSpilled(ctx context.Context, workspace string, item store.Item, before time.Time) error {
	open := unpackHops(item.Value)
	return s.settle(ctx, workspace, open, before, func(settled []ulid.ULID) error {
		if open.remove(settled); len(open) == 0 {
			return s.store.Do(ctx, &store.Delete{Key: item.Key})
		}
		return s.store.Do(ctx, &store.Put{Key: item.Key, Value: appendIDs(nil, open.sorted())})
	})
}

// settle closes those of the hops that are dead, and has all that need no more watching forgotten.
func (s *Sealer) settle(ctx context.Context, workspace string, open hopSet, before time.Time, forget func([]ulid.ULID) error) error {
	due := slices.DeleteFunc(open.sorted(), func(hop ulid.ULID) bool { return !hop.Timestamp().Before(before) })
	if len(due) == 0 {
		return nil
	}
	// A real outcome may be waiting in the inbox.
	if err := s.sweepWorkspace(ctx, workspace); err != nil {
		return err
	}
	v, err := newView(ctx, s.store, workspace)
	if err != nil {
		return err
	}
	for hops := range slices.Chunk(due, closeHops) {
		settled, closings, unread := v.examine(ctx, hops, before)
		if len(closings) > 0 {
			err = s.sealEntries(ctx, map[string][]entry{workspace: closings}, wholeBatch)
		}
		if err == nil && len(settled) > 0 {
			err = forget(settled)
		}
		if err := errors.Join(err, unread); err != nil {
			return err
		}
	}
	return nil
}

// examine returns the hops that have ended or are dead, and the outcomes of
// the dead. With an error, it returns what it had found.
func (v *View) examine(ctx context.Context, hops []ulid.ULID, before time.Time) (settled []ulid.ULID, closings []entry, err error) {
	for _, hop := range hops {
		events, err := v.Hop(ctx, hop.String())
		if err != nil {
			return settled, closings, err
		}
		if intent := unanswered(events); intent == nil {
			settled = append(settled, hop)
		} else if intent.Time.Before(before) {
			settled, closings = append(settled, hop), append(closings, closing(v.workspace, hop, intent.Line))
		}
	}
	return settled, closings, nil
}

// unanswered returns a hop's last intent, or nil if it has none or has an outcome.
func unanswered(events []Match) (intent *Match) {
	for i := range events {
		if e := &events[i]; e.Outcome() {
			return nil
		} else if e.Is(audit.HopIntent) {
			intent = e
		}
	}
	return intent
}

// closing returns a dead hop's outcome. Every sealer gives it the same ID, so
// the chain takes it once, as it does a repeated inbox item.
func closing(workspace string, hop ulid.ULID, intent []byte) entry {
	event := audit.Event{Type: audit.HopResult, Time: time.Now(), Workspace: workspace}
	_ = json.Unmarshal(intent, &event.Hop) // a malformed intent is closed with what can be read of it
	event.HopID, event.ErrorCode = hop.String(), audit.OutcomeUnknown

	e := ownEntry(event)
	entropy := sha256.Sum256(hop[:])
	e.id = hop
	copy(e.id[6:], entropy[:])
	return e
}
