package approval

import (
	"context"
	"time"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/port/parcel"
)

// settle makes a change that may decide an approval. For an asynchronous one it
// first starts the timer that will act on the decision, so that no crash can
// leave a decision with nobody to act on it.
func (s *Service) settle(ctx context.Context, r *Record, apply change) (*Record, error) {
	if r.Async() && r.undispatched() {
		if err := s.Timers.Start(ctx, Timer, chaserID(r.ID, time.Now()), time.Now()); err != nil {
			return r, err
		}
	}
	return s.update(ctx, r.ID, apply)
}

// Claim gives a hop the one right to dispatch an approved message, for as long
// as the dispatch can last. It returns [ErrTaken] to all but one. After any
// other error the hop may have the right, and should Unclaim.
func (s *Service) Claim(ctx context.Context, id, hop string) error {
	_, err := s.update(ctx, id, func(r *Record, now time.Time) (audit.Type, error) {
		if r.State != Approved {
			return "", ErrTaken
		}
		r.State, r.Dispatcher, r.Until = Dispatching, hop, now.Add(defaults.LongestHop)
		return "", nil
	})
	return err
}

// Unclaim gives the right back, with the time it had left, when the peer surely
// did not take the message. Wait is how long the peer asked to be left, if it did,
// and obstacle is what kept the message from it.
// It writes even if the hop does not have the right, so that a claim which is
// still on its way cannot land.
func (s *Service) Unclaim(ctx context.Context, id, hop string, until time.Time, wait time.Duration, obstacle string) error {
	_, err := s.update(ctx, id, func(r *Record, now time.Time) (audit.Type, error) {
		if r.State == Dispatching && r.Dispatcher == hop {
			if r.State, r.Until, r.Obstacle = Approved, until, obstacle; wait > 0 {
				r.postpone(now, wait)
			}
		}
		return "", nil
	})
	return err
}

// Withdraw is Deny by the hop that has the right to dispatch, and has not used it.
func (s *Service) Withdraw(ctx context.Context, id string, why *refusal.Error) error {
	_, err := s.update(ctx, id, func(r *Record, _ time.Time) (audit.Type, error) {
		r.refuse(why)
		return audit.ApprovalDenied, nil
	})
	return err
}

// Finish records how a claimed dispatch ended, in place of "unknown" if it is late.
func (s *Service) Finish(ctx context.Context, id string, outcome Outcome) error {
	_, err := s.update(ctx, id, func(r *Record, _ time.Time) (audit.Type, error) {
		r.State, r.Outcome, r.Task.Message = Done, outcome, parcel.Parcel{}
		return "", nil
	})
	return err
}
