package hop

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/control/session"
	"github.com/hopgate/hopgate/shared/port/store"
	"github.com/hopgate/hopgate/shared/protocol/call"
)

// errRevoked is the cause of a refusal that withdraws an open call's permission.
var errRevoked = errors.New("permission was withdrawn while the call was open")

// A watcher rechecks an open call for as long as it lasts.
type watcher struct {
	latest  atomic.Pointer[resolved] // the call, under the newest configuration
	cancel  context.CancelCauseFunc
	first   *time.Timer // until which a short call costs no goroutine
	running sync.WaitGroup
}

// watch returns a context that ends, with a refusal as its cause, when an open
// call loses its right to go on, or that right has long been unconfirmed.
func (p *Pipeline) watch(ctx context.Context, c *resolved) (watched context.Context, w *watcher) {
	w = new(watcher)
	watched, w.cancel = context.WithCancelCause(ctx)
	w.latest.Store(c)
	confirmed := time.Now()
	look := func() {
		latest, _, err := p.recheck(watched, w.latest.Load(), call.Open)
		if errors.Is(err, refusal.StoreUnavailable) && time.Since(confirmed) < defaults.UnwatchedFor {
			return // without keeping latest, so that the next look decides it again
		}
		confirmed = time.Now()
		if w.latest.Store(latest); err != nil {
			refused := *refusal.From(err)
			w.cancel(refused.Because(cmp.Or(refused.Cause, errRevoked)))
		}
	}
	w.running.Add(1)
	w.first = time.AfterFunc(defaults.WatchInterval, func() {
		defer w.running.Done()
		ticker := time.NewTicker(defaults.WatchInterval)
		defer ticker.Stop()
		for watched.Err() == nil {
			look()
			select {
			case <-watched.Done():
			case <-ticker.C:
			}
		}
	})
	return watched, w
}

// stop waits for the watcher to end, since nothing may run once a Lambda has answered.
func (w *watcher) stop() {
	if w.cancel(nil); w.first.Stop() {
		w.running.Done()
	}
	w.running.Wait()
}

// recheck holds a call that has lasted to the sessions and the configuration as
// they are now. If the configuration has changed, it returns the call as resolved
// under the new one, and what Decide made of that. It leaves c as it is, so it can
// run beside the hop.
func (p *Pipeline) recheck(ctx context.Context, c *resolved, as call.Kind) (*resolved, *decision, error) {
	var probes []*session.Probe
	var reads []store.Op
	if sessionKill.governs(c.Kind | as) {
		for _, id := range c.sessions() {
			probe := c.session(id).Probe()
			probes, reads = append(probes, probe), append(reads, probe.Ops()...)
		}
	}
	cancellation := c.cancellation()
	if cancellation != nil {
		reads = append(reads, cancellation)
	}
	if err := p.confirm(ctx, c.caller.View, reads); err != nil && !errors.Is(err, errStale) {
		return c, nil, refusal.Internal.New("the gateway can no longer tell whether the call may go on").Because(err)
	}
	for _, probe := range probes {
		if err := probe.Verdict(ctx, p.Store); err != nil {
			return c, nil, err
		}
	}

	if err := c.checkCancellation(cancellation); err != nil {
		return c, nil, err
	}

	view, err := p.Registry.Recent(ctx, c.Caller.Workspace)
	if err != nil {
		return c, nil, err
	} else if view.Version() == c.caller.Version() {
		return c, nil, c.caller.LetIn().Admit(time.Now()) // a key expires with no change of configuration
	}
	caller, err := view.Recall(ctx, c.caller.Key.Hash(), c.caller.Subject)
	if err != nil {
		return c, nil, err
	}
	latest := new(*c)
	latest.setCaller(caller)
	if err := latest.findAgent(ctx, time.Now()); err != nil {
		return c, nil, err
	}
	if err := latest.checkFor(&latest.agent); err != nil {
		return c, nil, err
	}
	latest.Skill = p.possibleSkills(ctx, latest)
	d, err := p.decide(ctx, latest, c.Kind|as)
	return latest, &d, err
}
