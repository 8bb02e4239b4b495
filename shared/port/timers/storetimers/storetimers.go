// Package storetimers is the embedded back end of the timers port. Timers are
// durable in the store, and one process runs them.
package storetimers

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"sync"
	"time"

	"github.com/hopgate/hopgate/shared/base/backoff"
	"github.com/hopgate/hopgate/shared/port/store"
	"github.com/hopgate/hopgate/shared/port/timers"
)

const (
	space      store.Space = "timer"
	remembered             = 90 * 24 * time.Hour // as Step Functions keeps a name
)

// Each kind of timer has its own slots, which keep a crowd of due timers from
// swamping the store. A step that outlasts slotTime is waiting for someone's
// server, so it goes on without its slot and holds up no other timer.
const (
	slotsPerKind = 256
	slotTime     = 500 * time.Millisecond
)

// retries spaces the runs of a step that keeps failing.
var retries = backoff.Schedule{First: time.Second, Longest: time.Minute}

// Timers implements [timers.Timers].
type Timers struct {
	store store.Store

	mu      sync.Mutex
	launch  func(name string, at time.Time) // nil unless Run is running
	running map[string]bool
}

// New returns the timers kept in s. None runs until Run is called.
func New(s store.Store) *Timers { return &Timers{store: s, running: map[string]bool{}} }

func pendingKey(name string) store.Key { return space.Key("pending", name) }

func pending(name string, at time.Time) *store.Put {
	return &store.Put{Key: pendingKey(name), Value: at.UTC().AppendFormat(nil, time.RFC3339Nano)}
}

// Start implements [timers.Timers].
func (t *Timers) Start(ctx context.Context, kind timers.Kind, id string, at time.Time) error {
	if err := timers.CheckID(id); err != nil {
		return err
	}
	name := string(kind) + "#" + id
	used := &store.Put{Key: space.Key("used", name), Expires: time.Now().Add(remembered), If: store.IfAbsent}
	err := t.store.Transact(ctx, used, pending(name, at))
	if errors.Is(err, store.ErrConflict) {
		return t.resume(ctx, name) // the first Start may have landed and still failed
	} else if err == nil {
		t.begin(name, at)
	}
	return err
}

func (t *Timers) resume(ctx context.Context, name string) error {
	for item, err := range t.store.Query(ctx, store.Range{Partition: pendingKey("").Partition, From: name, To: name}) {
		if err != nil {
			return err
		}
		at, _ := time.Parse(time.RFC3339Nano, string(item.Value)) // an unreadable time is overdue
		t.begin(item.Sort, at)
	}
	return nil
}

func (t *Timers) begin(name string, at time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.launch != nil && !t.running[name] {
		t.running[name] = true
		t.launch(name, at)
	}
}

// Run runs every timer's steps, old timers' too, until ctx ends. It returns
// once the steps in flight have.
func (t *Timers) Run(ctx context.Context, steps map[timers.Kind]timers.Step) error {
	ctx, cancel := context.WithCancel(ctx)
	var wg sync.WaitGroup
	slots := map[timers.Kind]chan struct{}{}
	for kind := range steps {
		slots[kind] = make(chan struct{}, slotsPerKind)
	}
	t.setLaunch(func(name string, at time.Time) {
		wg.Go(func() {
			kind, id, _ := strings.Cut(name, "#")
			t.follow(ctx, name, at, slots[timers.Kind(kind)], func() (time.Time, error) { return steps[timers.Kind(kind)](ctx, id) })
			t.mu.Lock()
			defer t.mu.Unlock()
			delete(t.running, name)
		})
	})
	defer wg.Wait()
	defer t.setLaunch(nil)
	defer cancel()

	if err := t.resume(ctx, ""); err != nil {
		return err
	}
	<-ctx.Done()
	return ctx.Err()
}

func (t *Timers) setLaunch(launch func(string, time.Time)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.launch = launch
}

// follow runs one timer to its end, or until ctx ends.
func (t *Timers) follow(ctx context.Context, name string, at time.Time, slots chan struct{}, step func() (time.Time, error)) {
	for failures := 0; ; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(time.Until(at)):
		}
		select {
		case <-ctx.Done():
			return
		case slots <- struct{}{}:
		}
		release := sync.OnceFunc(func() { <-slots })
		slow := time.AfterFunc(slotTime, release)
		again, err := time.Time{}, ctx.Err()
		if err == nil {
			again, err = step()
		}
		slow.Stop()
		release()
		if err == nil {
			err = t.record(ctx, name, again)
		}
		switch {
		case ctx.Err() != nil, err == nil && again.IsZero():
			return
		case err == nil:
			at, failures = again, 0
		default:
			slog.ErrorContext(ctx, "a timer's step failed and will run again", "timer", name, "error", err)
			failures++
			at = time.Now().Add(retries.Delay(failures))
		}
	}
}

func (t *Timers) record(ctx context.Context, name string, again time.Time) error {
	ctx, cancel := store.Detach(ctx)
	defer cancel()
	if again.IsZero() {
		return t.store.Do(ctx, &store.Delete{Key: pendingKey(name)})
	}
	return t.store.Do(ctx, pending(name, again))
}
