package push

import (
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	mathrand "math/rand/v2"
	"net/http"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/port/store"
	"github.com/hopgate/hopgate/shared/port/webhook"
)

const (
	// stepBudget is how long a step goes on beginning tries.
	stepBudget = 10 * time.Second
	// maxTurns hands a long run to a new timer well before the port's limit.
	maxTurns = 400
)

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
	item, found, err := store.Read(ctx, s.Store, q.letterKey(q.Head))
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
	if q.Failures > 0 && time.Since(l.Arrived) > defaults.PushRetryFor+leaseMargin { // it waited out its day behind others
		return s.settle(ctx, *q, l, verdict{Result: webhook.Result{Err: errors.New(q.Problem)}})
	}
	return s.settle(ctx, *q, l, verdict{Result: s.retry(ctx, l), tried: true})
}

// retry delivers a letter under the configuration as it is now.
func (s *Service) retry(ctx context.Context, l *letter) webhook.Result {
	if _, err := s.Directory.Standing(ctx, l.Workspace, l.Agent); err != nil {
		return unsent(ctx, l, err)
	}
	c, body, err := s.reopen(ctx, l)
	if err != nil {
		return unsent(ctx, l, err)
	}
	return s.post(ctx, c, l, body)
}

// reopen returns a letter's configuration, and its body in that one's version.
func (s *Service) reopen(ctx context.Context, l *letter) (*config, rawjson.Value, error) {
	c, err := s.addressee(ctx, l)
	if err != nil {
		return nil, rawjson.Value{}, err
	}
	data, err := s.Depot.Open(ctx, BodyPurpose, l.Body, l.Workspace, l.ID)
	if err != nil {
		return nil, rawjson.Value{}, err
	}
	body, err := rawjson.AdoptOwn(data)
	if err != nil {
		return nil, rawjson.Value{}, err
	}
	body, err = inVersion(body, l.Version, c.Version)
	return c, body, err
}

// addressee follows a replacement, so a caller can correct its URL or
// credentials and still get what was waiting.
func (s *Service) addressee(ctx context.Context, l *letter) (*config, error) {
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
	if !errors.Is(err, errEnded) {
		slog.WarnContext(ctx, "a notification could not be prepared", "notification", l.ID, "error", err)
		err = refusal.Internal
	}
	return webhook.Result{Err: err}
}

func (s *Service) post(ctx context.Context, c *config, l *letter, body rawjson.Value) webhook.Result {
	secret, err := s.Secret(ctx, c.Workspace, c.Caller)
	if err != nil {
		return unsent(ctx, l, err)
	}
	header, data := c.Target.header(), []byte(body.String())
	webhook.Sign(header, l.ID, time.Now(), data, secret)
	return s.Webhooks.Post(ctx, c.Target.URL, header, data)
}

// A verdict is what a turn made of the head.
type verdict struct {
	webhook.Result
	tried bool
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
		if err = s.commit(ctx, q, q.advance(l, v, time.Now(), mathrand.Float64())...); !errors.Is(err, store.ErrConflict) {
			return q, err
		}
	}
}

// advance applies a verdict, and returns the writes that go with the change.
func (q *queue) advance(l *letter, v verdict, now time.Time, jitter float64) (puts []*store.Put) {
	q.Lease = time.Time{}
	if q.Turns++; q.Turns == maxTurns {
		q.Run, q.Turns = rand.Text(), 0
	}
	if v.tried {
		q.Tries++
	}
	final := !v.tried || v.Status == http.StatusGone || errors.Is(v.Err, errEnded)
	if v.Err == nil {
		q.Failures = 0
	} else if !final {
		q.Failures++
		q.Problem = v.Err.Error()
		q.Due = now.Add(max(webhook.Backoff(q.Failures, jitter), min(v.RetryAfter, defaults.PushRetryFor)))
		if q.Due.Sub(l.Arrived) <= defaults.PushRetryFor {
			return nil
		}
	}
	if l != nil {
		puts = append(l.fate(v.Result, q.Tries, now), erase(q.letterKey(q.Head), store.Condition{}))
	}
	if q.Head, q.Tries = q.Head+1, 0; q.empty() {
		*q = queue{Head: q.Head, Tail: q.Tail, Latest: q.Latest, id: q.id, item: q.item}
	}
	return puts
}

// fate returns the writes that record a letter as delivered or dead.
func (l *letter) fate(last webhook.Result, tries int, now time.Time) []*store.Put {
	event := l.event(audit.PushDelivered, now)
	if event.PushTries, event.WebhookStatus = tries, last.Status; last.Err == nil {
		return []*store.Put{audit.Record(event)}
	}
	event.Type, event.PushProblem = audit.PushDeadLettered, last.Err.Error()
	dead := deadLetter{Letter: *l, Died: now, Tries: tries, Problem: event.PushProblem}
	return []*store.Put{audit.Record(event), put(DeadSpace.Key(l.Workspace, l.ID), dead, l.expires())}
}
