package approval

import (
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"log/slog"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/control/delegation"
	"github.com/hopgate/hopgate/shared/port/keyring"
	"github.com/hopgate/hopgate/shared/port/parcel"
	"github.com/hopgate/hopgate/shared/port/store"
	"github.com/hopgate/hopgate/shared/protocol/call"
)

// A Request asks for approval of one message.
type Request struct {
	ID        string // from audit.NewID
	Workspace string
	Hop       audit.Hop
	Place     delegation.Ref
	Holders   []string // as in Record
	Rule      string
	Settings  Settings
	Timeout   time.Duration
	Preview   Preview
	Task      Task

	RetryKey store.Key    // from Service.RetryKey
	With     []*store.Put // written with a new approval, or not at all
}

// RetryKey returns the key that every try of one call shares. Two calls are the
// same if their sender, their target and their content's identity are.
func (s *Service) RetryKey(ctx context.Context, f *call.Facts) (store.Key, error) {
	key, err := s.Depot.Keyring.First(ctx, HeldPurpose)
	if err != nil {
		return store.Key{}, err
	}
	identity, id := f.Content.Identity()
	content, err := identity.Sorted()
	if err != nil {
		return store.Key{}, err
	}
	mac := key.MAC(f.Caller.Workspace, f.Caller.Identity, f.Target, f.Caller.DelegatedToken, f.Protocol, id, string(content))
	return Space.Key("same#"+hex.EncodeToString(mac), ""), nil
}

// Rejoin returns the approval that an earlier try of the message began, or
// [ErrNotFound].
func (s *Service) Rejoin(ctx context.Context, retryKey store.Key) (*Record, error) {
	item, found, err := store.Read(ctx, s.Store, retryKey)
	if err != nil || !found {
		return nil, cmp.Or(err, ErrNotFound)
	}
	r, err := s.Get(ctx, string(item.Value))
	if err != nil {
		return nil, err
	}
	return s.startTimer(ctx, r) // that try may have died first
}

// Ask begins an approval, or rejoins the one that a racing try has begun.
func (s *Service) Ask(ctx context.Context, q Request) (*Record, error) {
	now := time.Now()
	r := newRecord(q, now)
	preview, _ := json.Marshal(q.Preview) // plain data
	var err error
	if r.Preview, err = s.Pack(ctx, PreviewPurpose, r.ID, preview); err != nil {
		return nil, err
	}
	same := &store.Put{Key: q.RetryKey, Value: []byte(r.ID), Expires: r.Deadline.Add(defaults.ApprovalRejoin), If: store.IfAbsent}
	record := r.put(store.IfAbsent)
	listed := &store.Put{Key: r.listing(), Expires: record.Expires}
	puts := append([]*store.Put{record, listed, same, audit.Record(r.event(audit.ApprovalRequested, now))}, q.With...)
	if err := s.Store.Transact(ctx, puts...); errors.Is(err, store.ErrConflict) {
		return s.Rejoin(ctx, q.RetryKey)
	} else if err != nil {
		return nil, err
	}
	return s.startTimer(ctx, r)
}

// startTimer takes the default action if no timer can be had, since then no
// approver would hear of the message.
func (s *Service) startTimer(ctx context.Context, r *Record) (*Record, error) {
	if r.State != Pending || r.Tries > 0 {
		return r, nil
	}
	failure := s.Timers.Start(ctx, Timer, r.ID, r.Created)
	if failure == nil {
		return r, nil
	}
	slog.ErrorContext(ctx, "an approval's timer did not start", "approval", r.ID, "error", failure)
	return evenIfDecided(s.update(ctx, r.ID, func(r *Record, now time.Time) (audit.Type, error) {
		if r.State != Pending {
			return "", ErrDecided
		}
		if why := refusal.ApprovalUnavailable.New("no approver can be asked just now"); r.Async() {
			r.refuse(why) // nothing would dispatch it
		} else {
			r.fallBack(now, why)
		}
		return audit.ApprovalUnavailable, nil
	}))
}

// Pack encrypts a body that belongs to the approval with the given ID.
func (s *Service) Pack(ctx context.Context, purpose keyring.Purpose, id string, body []byte) (parcel.Parcel, error) {
	return s.Depot.Pack(ctx, purpose, body, time.Now().Add(defaults.ApprovalRetention), id)
}
