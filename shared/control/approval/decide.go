package approval

import (
	"context"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/control/pii"
	"github.com/hopgate/hopgate/shared/port/parcel"
)

// Decide records one person's vote. It returns [ErrDecided] or [ErrVoted], with
// the approval as it stands, if the vote counts for nothing.
func (s *Service) Decide(ctx context.Context, r *Record, v Vote) (*Record, error) {
	v.Reason = strings.Join(strings.Fields(strings.ToValidUTF8(v.Reason, "\uFFFD")), " ")
	if utf8.RuneCountInString(v.Reason) > defaults.MaxReasonLength {
		return r, refusal.InvalidParams.New("a reason can have at most %d characters", defaults.MaxReasonLength)
	}
	v.Reason = visible(maskReason(v.Reason))
	return s.settle(ctx, r, func(r *Record, now time.Time) (audit.Type, error) {
		v.At = now
		return r.vote(v)
	})
}

// maskReason is needed because a reason is audited and shown to the caller.
func maskReason(reason string) string {
	spans := new(pii.Detector).Find(reason)
	for _, span := range slices.Backward(spans) {
		reason = reason[:span.Start] + "[" + string(span.Type) + "]" + reason[span.End:]
	}
	return reason
}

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
// did not take the message. Wait is how long the peer asked to be left, if it did.
// It writes even if the hop does not have the right, so that a claim which is
// still on its way cannot land.
func (s *Service) Unclaim(ctx context.Context, id, hop string, until time.Time, wait time.Duration) error {
	_, err := s.update(ctx, id, func(r *Record, now time.Time) (audit.Type, error) {
		if r.State == Dispatching && r.Dispatcher == hop {
			if r.State, r.Until = Approved, until; wait > 0 {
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
