package push

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"strconv"
	"time"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/port/store"
)

// An entry is what it takes to queue a letter.
type entry struct {
	letter     letter
	config     *config
	body       rawjson.Value
	digest     string // the same for a repeat
	recurrence recurrence
	record     audit.Event // made durable with the letter
	later      bool        // even its first try is left to the timer

	number uint64 // in its queue, once it is there
}

// accept queues a letter, and tries it at once if it is first. Unless it
// returns an error, the letter has met its fate or a timer will see to it.
func (s *Service) accept(ctx context.Context, e *entry) (repeat bool, err error) {
	l, c := &e.letter, e.config
	l.Callback, l.Roster, l.Queue, l.Slot = c.Callback, c.roster(), c.queue(), c.slot()
	q, repeat, err := s.enqueue(ctx, e)
	if err != nil {
		return false, err
	}
	if !repeat && !e.later && q.Tail-q.Head == 1 {
		trying, cancel := context.WithDeadline(ctx, q.Lease.Add(-leaseMargin))
		result := s.post(trying, c, l, func() (rawjson.Value, error) { return e.body, nil })
		cancel()
		ctx, cancel = store.Detach(ctx) // a try that a shutdown has cut is still left to a timer
		defer cancel()
		// If the result cannot be recorded, the timer tries again after the lease.
		if settled, err := s.settle(ctx, *q, l, verdict{Result: result, tried: true}); err == nil {
			q = settled
		}
	}
	return repeat, s.watch(ctx, q)
}

func (s *Service) enqueue(ctx context.Context, e *entry) (q *queue, repeat bool, err error) {
	l := &e.letter
	for {
		seen := &store.Get{Key: QueueSpace.Key(l.Queue, "seen#"+e.digest)}
		if q, err = s.readQueue(ctx, l.Queue, seen); err != nil {
			return nil, false, err
		}
		// The two reads are not of one instant. If either is stale, the commit fails.
		if n, err := strconv.ParseUint(string(seen.Item.Value), 10, 64); err == nil && n < q.Tail && e.repeats(q, n) {
			e.number = n
			return q, true, nil
		}
		if q.Tail-q.Head >= defaults.PushBacklog {
			full := refusal.PushBacklogFull.New("%d notifications are waiting for the caller's webhook", defaults.PushBacklog)
			return nil, false, cmp.Or[error](s.watch(ctx, q), full)
		}
		if l.Body.IsZero() {
			if l.Body, err = s.Depot.Pack(ctx, BodyPurpose, []byte(e.body.String()), l.expires(), l.Workspace, l.ID); err != nil {
				return nil, false, err
			}
		}
		now, n := time.Now(), q.Tail
		if q.empty() {
			if q.Run = rand.Text(); !e.later {
				q.Lease = now.Add(defaults.WebhookTimeout + leaseMargin)
			}
		}
		q.Tail, q.Latest, e.number = n+1, e.digest, n
		note := put(seen.Key, n, now.Add(defaults.PushRepeatWindow))
		note.If = store.IfUnchanged(seen.Item)
		err = s.commit(ctx, q, put(letterKey(q.id, n), l, l.expires()), note, audit.Record(e.record))
		if !errors.Is(err, store.ErrConflict) {
			return q, false, err
		}
	}
}

// repeats judges a body that the queue has had before, as letter n.
func (e *entry) repeats(q *queue, n uint64) bool {
	unacknowledged := n == q.Head && !q.Lease.IsZero()
	return e.recurrence == always || e.recurrence == ifLatest && q.Latest == e.digest || unacknowledged
}
