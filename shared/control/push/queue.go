package push

import (
	"context"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/port/parcel"
	"github.com/hopgate/hopgate/shared/port/store"
	"github.com/hopgate/hopgate/shared/protocol/a2a"
)

// A queue orders the notifications for one webhook about one task. Every change
// to it is a conditional write.
//
// A run lasts from when the queue stops being empty until it is empty again.
// The request that begins a run tries its own letter, under a lease; all other
// tries are made by the run's timer. Nobody acknowledges a letter that is still
// queued without first starting that timer, and the timer ends only with the
// run. So an acknowledged letter is never stranded, and a letter that goes
// through at once needs no timer.
type queue struct {
	Head   uint64 `json:"head"`            // the number of the next letter to deliver
	Tail   uint64 `json:"tail"`            // the number of the next letter to arrive
	Latest string `json:"latest,omitzero"` // the digest of the last to arrive

	Run      string    `json:"run,omitzero"`
	Turns    int       `json:"turns,omitzero"`    // in this run
	Tries    int       `json:"tries,omitzero"`    // of the head
	Failures int       `json:"failures,omitzero"` // since the last success
	Problem  string    `json:"problem,omitzero"`  // with the last failure
	Waits    int       `json:"waits,omitzero"`    // turns in a row that found no slot free
	Listing  listing   `json:"listing,omitzero"`
	Lease    time.Time `json:"lease,omitzero"` // until when a request may be trying the head
	Due      time.Time `json:"due,omitzero"`

	id   string
	item store.Item
}

const (
	// leaseMargin lets a request record its try before the timer takes over.
	leaseMargin = 10 * time.Second
	// leasePoll is how often the timer looks whether a leased try has ended.
	leasePoll = time.Second
)

// A letter is an accepted notification. Only its body is secret.
type letter struct {
	ID        string        `json:"id"`
	Workspace string        `json:"workspace"`
	Agent     string        `json:"agent"`
	Caller    string        `json:"caller"`
	Hop       audit.Hop     `json:"hop"`
	TaskID    string        `json:"task,omitzero"` // as it is audited
	Version   a2a.Version   `json:"version"`
	Body      parcel.Parcel `json:"body"`
	Arrived   time.Time     `json:"arrived"`

	// These find its configuration, or the one that has replaced it.
	Callback string `json:"callback"`
	Roster   string `json:"roster"`
	Queue    string `json:"queue"`
	Slot     string `json:"slot"`
}

func (l *letter) expires() time.Time { return l.Arrived.Add(defaults.PushDeadLetters) }

func (l *letter) event(kind audit.Type, at time.Time) audit.Event {
	event := audit.Event{Type: kind, Time: at, Workspace: l.Workspace, Hop: l.Hop}
	event.NotificationID, event.TaskID = l.ID, l.TaskID
	return event
}

func (q *queue) empty() bool { return q.Head == q.Tail }

func letterKey(queue string, n uint64) store.Key {
	return QueueSpace.Key(queue, fmt.Sprintf("%020d", n))
}

// readQueue sends the other reads in the same trip.
func (s *Service) readQueue(ctx context.Context, id string, others ...store.Op) (*queue, error) {
	get := &store.Get{Key: QueueSpace.Key(id, "")}
	if err := s.Store.Do(ctx, append(others, get)...); err != nil {
		return nil, err
	}
	q := &queue{id: id, item: store.Item{Key: get.Key}}
	if !get.Found {
		return q, nil
	}
	q.item = get.Item
	return q, json.Unmarshal(get.Item.Value, q)
}

// commit writes the queue and the other puts, or returns [store.ErrConflict].
func (s *Service) commit(ctx context.Context, q *queue, others ...*store.Put) error {
	write := put(q.item.Key, q, time.Now().Add(defaults.PushDeadLetters))
	write.If = store.IfUnchanged(q.item)
	err := s.Store.Transact(ctx, append(others, write)...)
	if err == nil {
		q.item.Revision = write.Revision
	}
	return err
}

func put(key store.Key, value any, expires time.Time) *store.Put {
	data, _ := json.Marshal(value) // plain data
	return &store.Put{Key: key, Value: data, Expires: expires}
}

// wake returns when the timer has something to do.
func (q *queue) wake(now time.Time) time.Time {
	if q.Lease.After(now) {
		return now.Add(leasePoll)
	}
	if q.Due.After(now) {
		return q.Due
	}
	return now
}

// watch makes sure that a queue with letters has its timer.
func (s *Service) watch(ctx context.Context, q *queue) error {
	if q.empty() {
		return nil
	}
	return s.Timers.Start(ctx, Timer, q.id+"-"+q.Run, q.wake(time.Now()))
}
