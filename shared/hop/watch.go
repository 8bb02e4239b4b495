package hop

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/control/session"
	"github.com/hopgate/hopgate/shared/port/store"
	"github.com/hopgate/hopgate/shared/protocol/a2a"
	"github.com/hopgate/hopgate/shared/workspace/registry"
)

// errRevoked is the cause of a refusal that withdraws an open call's permission.
var errRevoked = errors.New("permission was withdrawn while the call was open")

// watch returns a context that ends, with a refusal as its cause, when the hop
// loses its right to go on. Stop waits for the watcher, since nothing may run
// once a Lambda has answered.
func (h *Hop) watch(ctx context.Context) (watched context.Context, stop func()) {
	watched, cancel := context.WithCancelCause(ctx)
	w := h.watcher()
	if h.request.Op == a2a.Resubscribe { // it takes no turn in a session, so nothing has looked yet
		if err := w.look(ctx, time.Now()); err != nil {
			cancel(err)
		}
	}
	var running sync.WaitGroup
	running.Go(func() {
		ticker := time.NewTicker(defaults.WatchInterval)
		defer ticker.Stop()
		for {
			select {
			case <-watched.Done():
				return
			case now := <-ticker.C:
				if err := w.look(watched, now); err != nil {
					cancel(err)
				}
			}
		}
	})
	return watched, func() {
		cancel(nil)
		running.Wait()
	}
}

// A watcher has its own copy of what it needs, as it runs beside the hop.
type watcher struct {
	*Pipeline
	call     Call
	caller   registry.Caller
	sessions []session.Session
}

func (h *Hop) watcher() *watcher {
	w := &watcher{Pipeline: h.Pipeline, call: h.call, caller: h.caller}
	for _, id := range slices.Compact([]string{h.event.SessionID, h.origin.Session}) {
		if id != "" {
			w.sessions = append(w.sessions, session.Session{Workspace: h.caller.Workspace, ID: id})
		}
	}
	return w
}

func (w *watcher) look(ctx context.Context, now time.Time) (err error) {
	var ops []store.Op
	probes := make([]*session.Probe, len(w.sessions))
	for i, s := range w.sessions {
		probes[i] = s.Probe()
		ops = append(ops, probes[i].Op())
	}
	check := w.caller.Check(now)
	if check != nil {
		ops = append(ops, check.Op())
	}
	if err := w.send(ctx, ops); err != nil {
		return refusal.Internal.New("the gateway can no longer tell whether the call may go on").Because(err)
	}
	for _, probe := range probes {
		err = cmp.Or(err, probe.Verdict(now))
	}
	if check != nil && err == nil {
		_, err = check.Current(ctx)
	}
	return cmp.Or(err, w.standing(ctx, now))
}

// standing checks the key, the workspace and the agent in the newest version.
func (w *watcher) standing(ctx context.Context, now time.Time) (err error) {
	caller, err := w.Registry.Identify(ctx, w.call.key())
	if err == nil {
		w.caller, err = caller, caller.Admit(now)
	}
	if err == nil {
		_, err = caller.Agent(ctx, w.call.Agent)
	}
	if err != nil {
		refused := refusal.From(err)
		return refused.Because(cmp.Or(refused.Cause, errRevoked))
	}
	return nil
}
