package approval

import (
	"context"
	"errors"
	"time"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/control/delegation/ledger"
	"github.com/hopgate/hopgate/shared/control/session"
	"github.com/hopgate/hopgate/shared/port/store"
)

// Deny stops a message that has not been dispatched, for a reason of the
// gateway's own. It does nothing to one that has.
func (s *Service) Deny(ctx context.Context, r *Record, why *refusal.Error) (*Record, error) {
	return evenIfDecided(s.applyDecision(ctx, r, denial(why)))
}

// Cancel is Deny at the caller's own wish.
func (s *Service) Cancel(ctx context.Context, r *Record) (*Record, error) {
	return evenIfDecided(s.applyDecision(ctx, r, func(r *Record, _ time.Time) (audit.Type, error) { return r.cancel() }))
}

func denial(why *refusal.Error) change {
	return func(r *Record, _ time.Time) (audit.Type, error) { return r.deny(why) }
}

func evenIfDecided(r *Record, err error) (*Record, error) {
	if errors.Is(err, ErrDecided) {
		return r, nil
	}
	return r, err
}

// VoidAll denies every message of a workspace that is not known to have been
// dispatched. After a restore from backup any of them may have been.
func (s *Service) VoidAll(ctx context.Context, workspace string) (voided int, err error) {
	void := denial(refusal.OutcomeUnknown.New("the approval was voided by a restore from backup"))
	for item, err := range s.Store.Query(ctx, store.Range{Partition: openIndex(workspace)}) {
		if err == nil {
			_, err = s.update(ctx, item.Sort, void)
		}
		if err == nil {
			voided++
		} else if !errors.Is(err, ErrDecided) {
			return voided, err
		}
	}
	return voided, nil
}

// Warning returns why a message that waits would be refused if it were approved now:
// its workspace or its agent is out of service. It goes on waiting, since that can
// end before anyone decides.
func (s *Service) Warning(ctx context.Context, r *Record) (string, error) {
	if r.State != Pending {
		return "", nil
	}
	switch err := s.Directory.Callable(ctx, r.Workspace, r.Hop.Target); {
	case errors.Is(err, refusal.WorkspaceSuspended), errors.Is(err, refusal.AgentInactive):
		return refusal.From(err).Detail + ", so a call that is approved now is not sent", nil
	case errors.Is(err, refusal.AgentNotFound): // the agent of an admission need not be registered
		return "", nil
	default:
		return "", err
	}
}

// whyStopped returns the refusal for a waiting message whose session has been
// killed or whose tree has been cancelled, or else nil. A kill or a
// cancellation does not know which approvals it affects, so every read of an
// approval checks.
func (s *Service) whyStopped(ctx context.Context, r *Record) (why *refusal.Error, err error) {
	probe := session.Session{Workspace: r.Workspace, ID: r.Hop.SessionID}.Probe()
	var reads []store.Op
	if r.Hop.SessionID != "" {
		reads = probe.Ops()
	}
	var cancelled bool
	switch {
	case !r.undispatched() || len(reads) == 0 && r.Place.Root == "":
		return nil, nil
	case r.Place.Root == "":
		err = s.Store.Do(ctx, reads...)
	default:
		cancelled, err = ledger.Ledger{Store: s.Store}.Stopped(ctx,
			ledger.Root{Workspace: r.Workspace, ID: r.Place.Root}, r.Place.Hop, reads...)
	}
	if err != nil {
		return nil, err
	}
	if err := probe.Verdict(ctx, s.Store); errors.Is(err, refusal.SessionKilled) {
		return refusal.From(err), nil
	} else if err != nil || !cancelled {
		return nil, err
	}
	return refusal.WorkCancelled.New("the work was cancelled while the hop was held"), nil
}
