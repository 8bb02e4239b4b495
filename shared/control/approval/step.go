package approval

import (
	"context"
	"crypto/rand"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/port/parcel"
	"github.com/hopgate/hopgate/shared/port/timers"
)

// Timer is the kind of timer that runs Step.
const Timer timers.Kind = "approval"

// Each approval has a timer, named by its ID, that sends the notices and sleeps
// until the deadline. A sleeping timer cannot be woken, so each attempt to
// decide an asynchronous approval starts a follow-up timer, which waits briefly for the
// decision to land and then acts on it.

const followUpWait = 30 * time.Second

func followUpID(id string, now time.Time) string {
	return id + "-" + strconv.FormatInt(now.Add(followUpWait).Unix(), 10) + "-" + rand.Text()[:8]
}

// Step does what is due when an approval's timer fires, and returns when it is
// to fire again. For an asynchronous approval that has been decided, it returns
// the approval instead. The caller then sends the message if it was approved,
// calls Tried, and calls Close once the approval has ended.
func (s *Service) Step(ctx context.Context, timer string) (decided *Record, again time.Time, err error) {
	id, followUp, _ := strings.Cut(timer, "-")
	r, why, err := s.read(ctx, id)
	if why != nil { // this timer acts on the denial, so it needs no follow-up timer
		r, err = evenIfDecided(s.update(ctx, id, denial(why)))
	}
	switch {
	case errors.Is(err, ErrNotFound):
		return nil, time.Time{}, nil
	case err != nil:
	case r.State == Pending && followUp == "":
		again, err = s.notify(ctx, r)
	case r.State == Pending:
		giveUp, _, _ := strings.Cut(followUp, "-")
		if unix, _ := strconv.ParseInt(giveUp, 10, 64); time.Now().Unix() < unix {
			again = time.Now().Add(time.Second)
		}
	case r.Async() && !r.Closed: // a hold's caller, or a retry, acts for itself
		decided = r
	}
	return decided, again, err
}

// Tried returns an approval after an attempt to send its message. Failure is
// the error, if any, that came before a hop could claim it. If that is a
// refusal which a retry would meet again, the approval is denied.
func (s *Service) Tried(ctx context.Context, id string, failure error) (*Record, error) {
	if why, ok := errors.AsType[*refusal.Error](failure); ok && !why.Transient() {
		return evenIfDecided(s.update(ctx, id, denial(why)))
	} else if failure != nil {
		_, _ = s.update(ctx, id, func(r *Record, _ time.Time) (audit.Type, error) { // it only explains the wait
			r.Obstacle = masked(refusal.From(failure).OwnDetail())
			return "", nil
		})
		return nil, failure
	}
	return s.update(ctx, id, nil)
}

// Close records that nothing is left to do about an approval that has ended, and
// drops its message.
func (s *Service) Close(ctx context.Context, id string) error {
	_, err := s.update(ctx, id, func(r *Record, _ time.Time) (audit.Type, error) {
		r.Closed, r.Task.Message = true, parcel.Parcel{}
		return "", nil
	})
	return err
}
