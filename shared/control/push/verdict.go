package push

import (
	"crypto/rand"
	"errors"
	"net/http"
	"time"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/base/backoff"
	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/port/store"
	"github.com/hopgate/hopgate/shared/port/webhook"
)

const (
	// maxTurns is when a long run moves to a new timer, since one timer can run
	// only about 1,000 times.
	maxTurns = 400
	// ambiguousTries is how often a letter is tried when the webhook's answer
	// could be about that letter or about all of them. After that it is given up,
	// so that those behind it get their turn.
	ambiguousTries = 5
)

// slotWaits spaces the turns of a queue that finds no slot free.
var slotWaits = backoff.Schedule{First: time.Second, Longest: time.Minute}

// A verdict is what a turn made of the head.
type verdict struct {
	webhook.Result
	tried bool
}

// rejects reports whether an answer to the head is one that trying it again
// would not change.
func (q *queue) rejects(status int) bool {
	switch status {
	case http.StatusRequestTimeout, http.StatusMisdirectedRequest, http.StatusLocked, http.StatusFailedDependency,
		http.StatusTooEarly, http.StatusTooManyRequests:
		return false // these say "not now"
	case http.StatusUnauthorized, http.StatusNotFound, http.StatusMethodNotAllowed, http.StatusProxyAuthRequired:
		return false // later letters would fare no better, and the caller can correct its URL or credentials
	case http.StatusForbidden, http.StatusConflict: // a firewall answers 403 to one body, and a webhook to a wrong token
		return q.Tries >= ambiguousTries && q.Tail-q.Head > 1
	}
	return status/100 == 4
}

// advance applies a verdict, and returns the writes that go with the change.
func (q *queue) advance(l *letter, v verdict, now time.Time, jitter float64) (puts []*store.Put) {
	q.Lease = time.Time{}
	if q.Turns++; q.Turns == maxTurns {
		q.Run, q.Turns = rand.Text(), 0
	}
	if q.retries(l, v, now, jitter) {
		return q.list(l, now)
	}
	if l != nil {
		puts = append(l.fate(v.Result, q.Tries, now), erase(letterKey(q.id, q.Head), store.Condition{}))
	}
	if q.Head, q.Tries = q.Head+1, 0; !q.empty() {
		return append(puts, q.list(l, now)...)
	}
	*q = queue{Head: q.Head, Tail: q.Tail, Latest: q.Latest, id: q.id, item: q.item}
	return puts
}

// retries counts a verdict, and reports whether the head is to be tried again.
func (q *queue) retries(l *letter, v verdict, now time.Time, jitter float64) bool {
	if errors.Is(v.Err, webhook.ErrBusy) { // nothing was sent, so it is no failure of the webhook's
		q.Waits++
		wait := slotWaits.Delay(q.Waits)
		if q.Due = now.Add(wait - time.Duration(jitter*float64(wait/2))); q.Failures == 0 {
			q.Problem = v.Err.Error()
		}
		return true
	}
	if !v.tried {
		return false
	}
	q.Tries, q.Waits = q.Tries+1, 0
	if v.Err == nil {
		q.Failures, q.Problem = 0, ""
	}
	if v.Err == nil || errors.Is(v.Err, errEnded) || q.rejects(v.Status) {
		return false
	}
	q.Failures++
	q.Problem = v.Err.Error()
	q.Due = now.Add(max(webhook.Backoff(q.Failures, jitter), min(v.RetryAfter, defaults.PushRetryFor)))
	return q.Due.Sub(l.Arrived) <= defaults.PushRetryFor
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
