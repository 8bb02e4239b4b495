package embedded

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/hopgate/hopgate/shared/audit/signedlog"
	"github.com/hopgate/hopgate/shared/hop"
	"github.com/hopgate/hopgate/shared/port/timers"
	"github.com/hopgate/hopgate/shared/serve/api"
)

// A shutdown fits in the ten seconds that a container is given.
const (
	shutdownGrace = 8 * time.Second        // for work in flight to finish by itself
	answerGrace   = time.Second            // for what is then cut to answer, before its connection is closed
	lastGrace     = 500 * time.Millisecond // for that to record its outcome, and again for the last traces
)

const expireEvery = 6 * time.Hour

// Serve answers on the listener until ctx ends. By the time it returns, every
// hop has recorded its outcome and every event is sealed.
func (g *Gateway) Serve(ctx context.Context, listener net.Listener) error {
	lasting := context.WithoutCancel(ctx)
	open, beginShutdown := context.WithCancel(ctx)
	working, cut := context.WithCancel(lasting)
	defer cut()
	context.AfterFunc(open, func() { time.AfterFunc(shutdownGrace, cut) })
	g.gateway.Pipeline.Shutdown = hop.Shutdown{Begun: open, Overdue: working}

	var workers sync.WaitGroup
	upkeep := signedlog.Rules{
		Retention: g.gateway.Pipeline.Registry.Retention, DeadBefore: signedlog.StartedAt(g.gateway.Started), Archive: g.archive,
	}
	sealing, stopSealing := context.WithCancel(lasting)
	workers.Go(func() { _ = g.sealer.Run(sealing, g.store.Feed, upkeep) }) // it logs its failures, and ends only with its context
	workers.Go(func() { g.runTimers(open, working) })
	workers.Go(func() { g.expire(open) })

	err := g.serveHTTP(open, working, listener)
	beginShutdown()
	stopSealing()
	workers.Wait()
	flushing, cancel := context.WithTimeout(lasting, lastGrace)
	defer cancel()
	if err := g.traces.Flush(flushing); err != nil {
		slog.WarnContext(ctx, "the last traces were not exported", "error", err)
	}
	return errors.Join(err, g.sealer.Sweep(lasting))
}

// runTimers begins steps until open ends, and lets them work until working does.
func (g *Gateway) runTimers(open, working context.Context) {
	steps := map[timers.Kind]timers.Step{}
	for kind, step := range g.gateway.Steps() {
		steps[kind] = func(_ context.Context, id string) (time.Time, error) { return step(working, id) }
	}
	if err := g.timers.Run(open, steps); open.Err() == nil {
		slog.ErrorContext(open, "timers are not running", "error", err)
	}
}

// serveHTTP takes requests until open ends, and lets them work until working does.
func (g *Gateway) serveHTTP(open, working context.Context, listener net.Listener) error {
	var connections sync.WaitGroup
	server := &http.Server{
		Handler:           api.Drain(g.gateway.Shed(g.gateway.Handler())),
		BaseContext:       func(net.Listener) context.Context { return working },
		ErrorLog:          slog.NewLogLogger(slog.Default().Handler(), slog.LevelWarn),
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       time.Minute,
		IdleTimeout:       2 * time.Minute,
		ConnState: func(_ net.Conn, state http.ConnState) {
			switch state {
			case http.StateNew:
				connections.Add(1)
			case http.StateClosed:
				connections.Done()
			default:
			}
		},
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-open.Done():
	}

	deadline, cancel := context.WithTimeout(context.WithoutCancel(open), shutdownGrace+answerGrace)
	defer cancel()
	if server.Shutdown(deadline) == nil {
		return nil
	}
	// A hop that is stuck on its caller's connection goes on only once that is closed.
	err, closed := server.Close(), make(chan struct{})
	go func() {
		connections.Wait()
		close(closed)
	}()
	select {
	case <-closed:
	case <-time.After(lastGrace):
	}
	return err
}

// expire begins at once, since a developer's gateway rarely runs for long.
func (g *Gateway) expire(ctx context.Context) {
	for ticks := time.Tick(expireEvery); ; {
		if err := errors.Join(g.store.Expire(ctx), g.blobs.Expire(ctx)); err != nil && ctx.Err() == nil {
			slog.ErrorContext(ctx, "expired items were not freed", "error", err)
		}
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
	}
}
