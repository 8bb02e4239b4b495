package approval

import (
	"context"
	"time"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/port/parcel"
)

// applyDecision makes a change that may decide an approval. For an asynchronous one it
// first starts the timer that will act on the decision, so that no crash can
// leave a decision with nobody to act on it.
func (s *Service) applyDecision(ctx context.Context, r *Record, apply change) (*Record, error) {
	if r.Async() && r.undispatched() {
		if err := s.Timers.Start(ctx, Timer, followUpID(r.ID, time.Now()), time.Now()); err != nil {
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

// Unclaim undoes Claim when the peer surely did not take the message. Until is
// the approval's expiry from before the claim, wait is the peer's Retry-After
// if it gave one, and obstacle says what went wrong. Unclaim writes even if the
// hop has no claim, so that a claim which is still on its way cannot land
// later.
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

// Withdraw denies a message that its hop has claimed but not sent.
func (s *Service) Withdraw(ctx context.Context, id string, why *refusal.Error) error {
	_, err := s.update(ctx, id, func(r *Record, _ time.Time) (audit.Type, error) {
		r.refuse(why)
		return audit.ApprovalDenied, nil
	})
	return err
}

// Finish records how a claimed dispatch ended. If it comes after the claim has
// lapsed, it replaces the unknown outcome that was recorded then.
func (s *Service) Finish(ctx context.Context, id string, outcome Outcome) error {
	_, err := s.update(ctx, id, func(r *Record, _ time.Time) (audit.Type, error) {
		r.State, r.Outcome, r.Task.Message = Done, outcome, parcel.Parcel{}
		return "", nil
	})
	return err
}
