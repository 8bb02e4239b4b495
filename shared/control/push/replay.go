package push

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/port/parcel"
	"github.com/hopgate/hopgate/shared/port/store"
)

// A Fate is where a notification stands after an operator has acted on it.
type Fate struct {
	ID      string `json:"id"`
	State   State  `json:"state"`
	Problem string `json:"problem,omitzero"`
}

// Replay puts a dead letter at the back of its queue with a new day of tries, and
// says what came of the first. It can be called again, after an error or not, and
// the letter is queued only once for each time that it has died.
func (s *Service) Replay(ctx context.Context, workspace, id, operator string) (Fate, error) {
	g, err := s.readDead(ctx, workspace, id)
	if err != nil {
		return Fate{}, err
	}
	fate, err := s.replay(ctx, g, operator, false)
	if fate.State == Discarded {
		return Fate{}, refusal.Conflict.New("the dead letter was discarded")
	}
	return fate, err
}

// ReplayAll replays dead letters, those of one task in the order that they arrived.
// One that is refused has that as its fate. Once the webhooks have taken long, the
// rest are left to their timers.
func (s *Service) ReplayAll(ctx context.Context, workspace string, ids []string, operator string) ([]Fate, error) {
	records, err := s.readAllDead(ctx, workspace, ids)
	if err != nil {
		return nil, err
	}
	fates, queues := make([]Fate, len(records)), map[string][]int{}
	for i := range records {
		var queue string
		if dead := records[i].dead; dead != nil {
			queue = dead.Letter.Queue
		}
		queues[queue] = append(queues[queue], i)
	}
	var group errgroup.Group
	group.SetLimit(deadLettersAtOnce)
	began := time.Now()
	for _, letters := range queues {
		group.Go(func() (err error) {
			for _, i := range letters {
				fates[i], err = s.replay(ctx, records[i], operator, time.Since(began) > stepBudget)
				if refused, ok := errors.AsType[*refusal.Error](err); ok {
					fates[i] = Fate{records[i].id, Blocked, refused.Detail}
				} else if err != nil {
					return err
				}
			}
			return nil
		})
	}
	return fates, group.Wait()
}

func (s *Service) replay(ctx context.Context, g deadRecord, operator string, later bool) (Fate, error) {
	if g.dead == nil {
		return s.fateOf(ctx, g, *g.tombstone)
	}
	l := g.dead.Letter
	c, err := s.destination(ctx, &l)
	if err != nil {
		return Fate{}, err
	}
	body, err := s.reopen(ctx, &l, c)
	if err != nil {
		return Fate{}, err
	}
	l.Arrived, l.Version = time.Now(), c.Version
	l.Body = parcel.Parcel{} // packed anew, to last as long as the letter
	e := &entry{
		letter: l, config: c, body: body, digest: hash(l.ID, g.item.Revision), record: l.event(audit.PushReplayed, l.Arrived), later: later,
	}
	e.record.Operator = operator
	if _, err := s.accept(ctx, e); err != nil {
		return Fate{}, err
	}
	t := tombstone{Queue: e.letter.Queue, Number: e.number}
	if err := s.replace(ctx, g, t); err != nil && !errors.Is(err, store.ErrConflict) { // it has died again, or another replay was first
		return Fate{}, err
	}
	return s.fateOf(ctx, g, t)
}

// destination returns the configuration that a dead letter would be sent under, or
// the refusal that a replay would get.
func (s *Service) destination(ctx context.Context, l *letter) (*config, error) {
	if _, err := s.Directory.Standing(ctx, l.Workspace, l.Agent); err != nil {
		return nil, err
	}
	c, err := s.currentConfig(ctx, l)
	if errors.Is(err, errEnded) {
		return nil, refusal.PushConfigNotFound.New("the caller has deleted the push configuration, so the notification has nowhere to go")
	}
	return c, err
}

// Fates says where dead letters stand, and those that were lately replayed or discarded.
func (s *Service) Fates(ctx context.Context, workspace string, ids []string) ([]Fate, error) {
	return s.eachDead(ctx, workspace, ids, func(g deadRecord) (Fate, error) {
		if g.dead != nil {
			return Fate{g.id, Dead, g.dead.Problem}, nil
		}
		return s.fateOf(ctx, g, *g.tombstone)
	})
}

// fateOf finds what became of the letter that left a tombstone. A replayed letter leaves its queue and dies in one
// transaction, so the queue is read first.
func (s *Service) fateOf(ctx context.Context, g deadRecord, t tombstone) (Fate, error) {
	if t.Discarded {
		return Fate{ID: g.id, State: Discarded}, nil
	}
	q, err := s.readQueue(ctx, t.Queue)
	if err != nil {
		return Fate{}, err
	} else if q.Head <= t.Number {
		return Fate{g.id, Retrying, q.Problem}, nil
	}
	switch g, err = s.readDead(ctx, g.workspace, g.id); {
	case err != nil:
		return Fate{}, err
	case g.dead != nil:
		return Fate{g.id, Dead, g.dead.Problem}, nil
	case g.tombstone.Discarded:
		return Fate{ID: g.id, State: Discarded}, nil
	}
	return Fate{ID: g.id, State: Delivered}, nil
}

// Discard drops dead letters for good. One that has been replayed meanwhile has
// what came of that as its fate. It can be called again.
func (s *Service) Discard(ctx context.Context, workspace string, ids []string, operator string) ([]Fate, error) {
	return s.eachDead(ctx, workspace, ids, func(g deadRecord) (Fate, error) { return s.discard(ctx, g, operator) })
}

func (s *Service) discard(ctx context.Context, g deadRecord, operator string) (_ Fate, err error) {
	for g.dead != nil {
		event := g.dead.Letter.event(audit.PushDiscarded, time.Now())
		event.Operator = operator
		if err := s.replace(ctx, g, tombstone{Discarded: true}, audit.Record(event)); !errors.Is(err, store.ErrConflict) {
			return Fate{ID: g.id, State: Discarded}, err
		}
		if g, err = s.readDead(ctx, g.workspace, g.id); err != nil {
			return Fate{}, err
		}
	}
	return s.fateOf(ctx, g, *g.tombstone)
}
