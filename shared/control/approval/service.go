package approval

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/port/keyring"
	"github.com/hopgate/hopgate/shared/port/parcel"
	"github.com/hopgate/hopgate/shared/port/store"
	"github.com/hopgate/hopgate/shared/port/timers"
	"github.com/hopgate/hopgate/shared/port/webhook"
)

// Space holds approvals.
const Space store.Space = "approval"

// The data keys. A function that takes calls cannot make a link, and the one
// that shows the page cannot read a held message.
const (
	HeldPurpose    keyring.Purpose = "approval-held"
	PreviewPurpose keyring.Purpose = "approval-preview"
	LinkPurpose    keyring.Purpose = "approval-link"
)

// A Service keeps approvals.
type Service struct {
	Store     store.Store
	Depot     parcel.Depot
	Timers    timers.Timers
	Webhooks  *webhook.Client
	Mailer    Mailer // nil where the deployment cannot send mail
	PublicURL string
	Directory Directory

	DeadBefore time.Time // a hop that began before it is not running
}

// A Directory knows each workspace's approvers and agents.
type Directory interface {
	// Approver returns an approver as it is configured now, with a secret webhook
	// filled in if secrets is set. The ID is empty if there is none.
	Approver(ctx context.Context, workspace, id string, secrets bool) (Approver, error)

	// Callable returns the refusal that any call to an agent would get now, or nil.
	Callable(ctx context.Context, workspace, agent string) error
}

// ErrNotFound is the error for an approval that does not exist, or no longer.
var ErrNotFound = errors.New("there is no such approval")

func recordKey(id string) store.Key { return Space.Key(id, "") }

func (r *Record) put(condition store.Condition) *store.Put {
	value, _ := json.Marshal(r) // plain data
	return &store.Put{Key: recordKey(r.ID), Value: value, Expires: r.Created.Add(defaults.ApprovalRetention), If: condition}
}

// Get returns an approval as it stands now.
func (s *Service) Get(ctx context.Context, id string) (*Record, error) {
	r, why, err := s.read(ctx, id)
	if why != nil {
		return s.Deny(ctx, r, why)
	}
	return r, err
}

// read returns an approval, and why it must be denied, if it must.
func (s *Service) read(ctx context.Context, id string) (r *Record, why *refusal.Error, err error) {
	if r, err = s.update(ctx, id, nil); err == nil {
		why, err = s.whyStopped(ctx, r)
	}
	return r, why, err
}

// A change edits a record, and returns the event that says so, if any.
type change func(r *Record, now time.Time) (audit.Type, error)

// update applies the passing of time and then a change, by a conditional write,
// until one lands. It returns the record even if the change refuses.
func (s *Service) update(ctx context.Context, id string, apply change) (*Record, error) {
	for attempt := 1; ; attempt++ {
		item, found, err := store.Read(ctx, s.Store, recordKey(id))
		if err != nil || !found {
			return nil, cmp.Or(err, ErrNotFound)
		}
		r, now := new(Record), time.Now()
		if err := json.Unmarshal(item.Value, r); err != nil {
			return nil, err
		}
		wasOpen, wasPending := !r.State.Ended(), r.State == Pending
		kind := r.lapse(now, s.DeadBefore)
		lapsed := kind != ""
		if !lapsed {
			if apply == nil {
				return r, nil
			}
			if kind, err = apply(r, now); err != nil {
				return r, err
			}
		}
		var puts []*store.Put
		if wasPending && r.State != Pending {
			r.Decided = now
			puts = append(puts, &store.Put{
				Key: store.Key{Partition: decidedIndex(r.Workspace), Sort: r.DecidedCursor()}, Expires: item.Expires,
			})
		}
		puts = append(puts, r.put(store.IfUnchanged(item)))
		if kind != "" {
			puts = append(puts, audit.Record(r.event(kind, now)))
		}
		if err = s.Store.Transact(ctx, puts...); err == nil && wasOpen && r.State.Ended() {
			s.unlist(ctx, r)
		}
		if errors.Is(err, store.ErrConflict) {
			if err := store.ConflictBackoff.Wait(ctx, attempt); err != nil {
				return nil, err
			}
		} else if err != nil || !lapsed {
			return r, err
		}
	}
}

// Await returns the approval once ready holds for it, or ctx's cause. It outlasts
// reads that fail, for up to [defaults.UnwatchedFor].
func (s *Service) Await(ctx context.Context, r *Record, ready func(*Record) bool) (*Record, error) {
	readAt := time.Now()
	for pause := 20 * time.Millisecond; !ready(r); pause = min(pause*3/2, 500*time.Millisecond) {
		select {
		case <-ctx.Done():
			return r, context.Cause(ctx)
		case <-time.After(pause):
		}
		if latest, err := s.Get(ctx, r.ID); err == nil {
			r, readAt = latest, time.Now()
		} else if errors.Is(err, ErrNotFound) || time.Since(readAt) >= defaults.UnwatchedFor {
			return r, cmp.Or(context.Cause(ctx), err)
		}
	}
	return r, nil
}
