package push

import (
	"context"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/oklog/ulid/v2"
	"golang.org/x/sync/errgroup"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/port/store"
)

// A tombstone stays behind when a dead letter is replayed or discarded, so that the
// same request a second time gets an answer, and has no effect.
type tombstone struct {
	Discarded bool   `json:"discarded,omitzero"`
	Queue     string `json:"queue,omitzero"`
	Number    uint64 `json:"number,omitzero"` // in that queue
}

func tombstoneKey(workspace, id string) store.Key { return DeadSpace.Key(workspace+"#trace", id) }

// A deadRecord is what is stored under a dead letter's ID: the letter, or else its tombstone.
type deadRecord struct {
	workspace, id string

	item      store.Item
	dead      *deadLetter
	tombstone *tombstone
}

func (s *Service) readDead(ctx context.Context, workspace, id string) (g deadRecord, err error) {
	errUnknown := refusal.NotFound.New("the workspace has no dead letter with that ID")
	parsed, err := ulid.ParseStrict(id)
	if err != nil {
		return g, errUnknown
	}
	g.workspace, g.id = workspace, parsed.String()
	var found bool
	if g.item, found, err = store.Read(ctx, s.Store, DeadSpace.Key(workspace, g.id)); err != nil {
		return g, err
	} else if found {
		return g, json.Unmarshal(g.item.Value, &g.dead)
	}
	// One transaction puts a tombstone in a letter's place, so it is read second.
	left, found, err := store.Read(ctx, s.Store, tombstoneKey(workspace, g.id))
	if err != nil {
		return g, err
	} else if !found {
		return g, errUnknown
	}
	return g, json.Unmarshal(left.Value, &g.tombstone)
}

// deadLettersAtOnce is how many dead letters are dealt with at once.
const deadLettersAtOnce = 8

// readAllDead reads each ID once, in the order that the letters arrived.
func (s *Service) readAllDead(ctx context.Context, workspace string, ids []string) ([]deadRecord, error) {
	return mapConcurrently(slices.Compact(slices.Sorted(slices.Values(ids))), func(id string) (deadRecord, error) {
		return s.readDead(ctx, workspace, id)
	})
}

// eachDead acts on none of the IDs unless it knows them all.
func (s *Service) eachDead(ctx context.Context, workspace string, ids []string, act func(deadRecord) (Fate, error)) ([]Fate, error) {
	records, err := s.readAllDead(ctx, workspace, ids)
	if err != nil {
		return nil, err
	}
	return mapConcurrently(records, act)
}

func mapConcurrently[In, Out any](in []In, f func(In) (Out, error)) ([]Out, error) {
	out := make([]Out, len(in))
	var group errgroup.Group
	group.SetLimit(deadLettersAtOnce)
	for i := range in {
		group.Go(func() (err error) {
			out[i], err = f(in[i])
			return err
		})
	}
	return out, group.Wait()
}

// replace puts a tombstone in a dead letter's place, or returns [store.ErrConflict].
func (s *Service) replace(ctx context.Context, g deadRecord, t tombstone, with ...*store.Put) error {
	left := put(tombstoneKey(g.workspace, g.id), t, time.Now().Add(defaults.PushRetryFor))
	return s.Store.Transact(ctx, append(with, left, erase(g.item.Key, store.IfUnchanged(g.item)))...)
}
