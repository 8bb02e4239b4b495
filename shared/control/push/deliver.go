package push

import (
	"context"
	"errors"
	"log/slog"
	mathrand "math/rand/v2"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/port/store"
	"github.com/hopgate/hopgate/shared/port/webhook"
	"github.com/hopgate/hopgate/shared/protocol/call"
)

// stepBudget is how long a step goes on beginning tries.
const stepBudget = 10 * time.Second

var errEnded = errors.New("the push configuration was deleted or replaced")

// Step delivers a queue's letters in order. It is the [timers.Step] for [Timer].
func (s *Service) Step(ctx context.Context, id string) (again time.Time, err error) {
	name, run, _ := strings.Cut(id, "-")
	q, err := s.readQueue(ctx, name)
	for began := time.Now(); err == nil; q, err = s.turn(ctx, q) {
		if q.Run != run { // the run is over, or has been handed on
			return time.Time{}, s.watch(ctx, q)
		}
		if now := time.Now(); q.wake(now).After(now) || now.Sub(began) > stepBudget {
			return q.wake(now), nil
		}
	}
	return time.Time{}, err
}

// turn deals with the head of a queue once, and returns the queue as it then is.
func (s *Service) turn(ctx context.Context, q *queue) (*queue, error) {
	item, found, err := store.Read(ctx, s.Store, letterKey(q.id, q.Head))
	if err != nil {
		return nil, err
	}
	if !found { // never acknowledged, and left until it expired
		return s.settle(ctx, *q, nil, verdict{})
	}
	l := new(letter)
	if err := json.Unmarshal(item.Value, l); err != nil {
		return nil, err
	}
	if q.Failures > 0 && time.Since(l.Arrived) > defaults.PushRetryFor+leaseMargin {
		// Its time for retries ran out while it was queued behind others.
		return s.settle(ctx, *q, l, verdict{Result: webhook.Result{Err: errors.New(q.Problem)}})
	}
	return s.settle(ctx, *q, l, verdict{Result: s.retry(ctx, l), tried: true})
}

// retry delivers a letter under the configuration as it is now.
func (s *Service) retry(ctx context.Context, l *letter) webhook.Result {
	if _, err := s.Directory.Standing(ctx, l.Workspace, l.Agent); err != nil {
		return unsent(ctx, l, err)
	}
	c, err := s.currentConfig(ctx, l)
	if err != nil {
		return unsent(ctx, l, err)
	}
	return s.post(ctx, c, l, func() (rawjson.Value, error) { return s.reopen(ctx, l, c) })
}

// reopen returns a letter's body, in the version of the configuration.
func (s *Service) reopen(ctx context.Context, l *letter, c *config) (rawjson.Value, error) {
	data, err := s.Depot.Open(ctx, BodyPurpose, l.Body, l.Workspace, l.ID)
	if err != nil {
		return rawjson.Value{}, err
	}
	body, err := rawjson.AdoptOwn(data)
	if err != nil {
		return rawjson.Value{}, err
	}
	return inVersion(body, l.Version, c.Version)
}

// currentConfig returns a letter's configuration, or the one that has replaced
// it. A caller can therefore correct its URL or credentials and still get what
// was waiting.
func (s *Service) currentConfig(ctx context.Context, l *letter) (*config, error) {
	if c, err := s.loadOne(ctx, l.Callback); !errors.Is(err, refusal.PushCallbackUnknown) {
		return c, err
	}
	configs, err := s.loadRoster(ctx, l.Roster)
	if err != nil {
		return nil, err
	}
	for _, c := range configs {
		if c.slot() == l.Slot || c.queue() == l.Queue {
			return c, nil
		}
	}
	return nil, errEnded
}

// unsent is the result of a try that got no further than the gateway.
func unsent(ctx context.Context, l *letter, err error) webhook.Result {
	if refused, ok := errors.AsType[*refusal.Error](err); ok {
		return webhook.Result{Err: refused.Kind}
	}
	if !errors.Is(err, errEnded) && !errors.Is(err, webhook.ErrBusy) {
		slog.WarnContext(ctx, "a notification could not be prepared", "notification", l.ID, "error", err)
		err = refusal.Internal
	}
	return webhook.Result{Err: err}
}

// post tries a letter once, if its workspace has a slot free. Only then does it
// ask for the body, which can be large.
func (s *Service) post(ctx context.Context, c *config, l *letter, open func() (rawjson.Value, error)) webhook.Result {
	release, err := webhook.Reserve(ctx, s.Store, c.Workspace, c.Target.URL)
	if err != nil {
		return unsent(ctx, l, err)
	}
	defer release()
	body, err := open()
	if err != nil {
		return unsent(ctx, l, err)
	}
	holder, _ := call.SplitIdentity(c.Caller) // a key has one secret for all its users
	secrets, err := s.secrets(ctx, c.Workspace, holder)
	if err != nil {
		return unsent(ctx, l, err)
	}
	header, data := c.Target.header(), []byte(body.String())
	webhook.Sign(header, l.ID, time.Now(), data, secrets...)
	return s.Webhooks.Post(ctx, c.Target.URL, header, data)
}

// settle records a verdict on the letter that was the head of q, and returns
// the queue as it then is. A crash before it lands means one more try.
func (s *Service) settle(ctx context.Context, before queue, l *letter, v verdict) (q *queue, err error) {
	for head := before.Head; ; {
		if q == nil {
			q = &before
		} else if q, err = s.readQueue(ctx, q.id); err != nil || q.Head != head {
			return q, err
		}
		listed := q.Listing
		err = s.commit(ctx, q, q.advance(l, v, time.Now(), mathrand.Float64())...)
		if err == nil && q.empty() && listed.ID != "" {
			_ = s.Store.Do(ctx, &store.Delete{Key: listed.key()}) // Backlogs passes over one that is left
		}
		if !errors.Is(err, store.ErrConflict) {
			return q, err
		}
	}
}
