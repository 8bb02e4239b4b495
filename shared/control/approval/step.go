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
// decide an asynchronous approval starts a chaser, which waits briefly for the
// decision to land and then acts on it.

const (
	chase         = 30 * time.Second
	dispatchAgain = 30 * time.Second // after a peer could not be reached
)

func chaserID(id string, now time.Time) string {
	return id + "-" + strconv.FormatInt(now.Add(chase).Unix(), 10) + "-" + rand.Text()[:8]
}

// Step is the [timers.Step] of approvals.
func (s *Service) Step(ctx context.Context, timer string) (again time.Time, err error) {
	id, chaser, _ := strings.Cut(timer, "-")
	r, why, err := s.read(ctx, id)
	if why != nil { // this timer acts on the denial, so it needs no chaser
		r, err = evenIfDecided(s.update(ctx, id, denial(why)))
	}
	if errors.Is(err, ErrNotFound) {
		return time.Time{}, nil
	} else if err != nil {
		return time.Time{}, err
	}
	switch {
	case r.State == Pending && chaser == "":
		return s.notify(ctx, r)
	case r.State == Pending:
		giveUp, _, _ := strings.Cut(chaser, "-")
		if unix, _ := strconv.ParseInt(giveUp, 10, 64); time.Now().Unix() < unix {
			return time.Now().Add(time.Second), nil
		}
		return time.Time{}, nil
	case r.Closed, !r.Async(): // a hold's caller, or a retry, does the rest
		return time.Time{}, nil
	}
	return s.carryOut(ctx, r)
}

// carryOut acts on the decision of an asynchronous approval.
func (s *Service) carryOut(ctx context.Context, r *Record) (again time.Time, err error) {
	if r.State == Approved {
		if r, err = s.dispatch(ctx, r); err != nil {
			return time.Time{}, err
		}
	}
	if !r.State.Ended() {
		return time.Now().Add(dispatchAgain), nil
	}
	if err := s.Ended(ctx, r); err != nil {
		return time.Time{}, err
	}
	_, err = s.update(ctx, r.ID, func(r *Record, _ time.Time) (audit.Type, error) {
		r.Closed, r.Task.Message = true, parcel.Parcel{}
		return "", nil
	})
	return time.Time{}, err
}

// dispatch tries an approved message once, and returns its approval afterwards.
func (s *Service) dispatch(ctx context.Context, r *Record) (*Record, error) {
	err := s.Dispatch(ctx, r)
	if why, ok := errors.AsType[*refusal.Error](err); ok && !why.Passing() {
		return evenIfDecided(s.update(ctx, r.ID, denial(why)))
	} else if err != nil {
		return nil, err
	}
	return s.update(ctx, r.ID, nil)
}
