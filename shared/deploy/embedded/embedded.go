// Package embedded runs the whole gateway as one process, on a data directory.
package embedded

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/hopgate/hopgate/shared/audit/search"
	"github.com/hopgate/hopgate/shared/audit/signedlog"
	"github.com/hopgate/hopgate/shared/base/tracing"
	"github.com/hopgate/hopgate/shared/deploy/gateway"
	"github.com/hopgate/hopgate/shared/port/blobs/fileblobs"
	"github.com/hopgate/hopgate/shared/port/egress"
	"github.com/hopgate/hopgate/shared/port/keys/filekeys"
	"github.com/hopgate/hopgate/shared/port/store/pebblestore"
	"github.com/hopgate/hopgate/shared/port/timers/storetimers"
	"github.com/hopgate/hopgate/shared/serve/admin"
	"github.com/hopgate/hopgate/shared/serve/console"
)

const (
	shutdownGrace = 10 * time.Second // for hops in flight to finish by themselves
	expireEvery   = 6 * time.Hour
)

// Options are what the person who runs the gateway decides.
type Options struct {
	Dir         string
	Token       string // the root operator's
	PublicURL   string
	Egress      egress.Rules
	NoStreaming bool
}

// A Gateway is an open data directory and everything built on it.
type Gateway struct {
	Admin *admin.Service

	gateway *gateway.Gateway
	store   *pebblestore.Store
	blobs   *fileblobs.Blobs
	timers  *storetimers.Timers
	sealer  *signedlog.Sealer
	traces  *tracing.Exporter
}

// Open opens the data directory, creating it if need be.
func Open(ctx context.Context, o Options) (*Gateway, error) {
	keys, err := openKeys(o.Dir)
	if err != nil {
		return nil, err
	}
	traces, err := tracing.FromEnvironment(ctx)
	if err != nil {
		return nil, err
	}
	blobs, err := fileblobs.Open(filepath.Join(o.Dir, "blobs"))
	if err != nil {
		return nil, err
	}
	store, err := pebblestore.Open(filepath.Join(o.Dir, "store"))
	if err != nil {
		return nil, err
	}
	g := &Gateway{store: store, blobs: blobs, traces: traces, timers: storetimers.New(store), sealer: signedlog.NewSealer(store, keys, search.NewIndexer(store), signedlog.Hooks{})}
	g.gateway = gateway.New(gateway.Options{
		Store: store, Wrapper: keys, Blobs: blobs, Timers: g.timers, Mailer: outbox(filepath.Join(o.Dir, "outbox")),
		Egress: &egress.Guard{Rules: o.Egress}, PublicURL: o.PublicURL, NoStreaming: o.NoStreaming, Tracer: traces.Tracer(),
	})
	g.Admin = admin.New(g.gateway.Pipeline, func(context.Context) (string, error) { return o.Token, nil })
	g.gateway.Admin = g.Admin.Handler()
	if g.gateway.Console, err = console.New(g.Admin); err == nil {
		err = g.sealer.Init(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, store.Close())
	}
	return g, nil
}

// openKeys will not make new keys for an old store, which they could not read.
func openKeys(dir string) (*filekeys.Keys, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	path := filepath.Join(dir, "keys.pem")
	_, noKeys := os.Stat(path)
	if _, noStore := os.Stat(filepath.Join(dir, "store")); noKeys != nil && noStore == nil {
		return nil, fmt.Errorf("%s has a store but no keys.pem; restore that file, or use a new data directory", dir)
	}
	return filekeys.Open(path)
}

// Close releases the data directory.
func (g *Gateway) Close() error { return g.store.Close() }

// Serve answers on the listener until ctx ends. By the time it returns, every
// hop has recorded its outcome and every event is sealed.
func (g *Gateway) Serve(ctx context.Context, listener net.Listener) error {
	background, stopBackground := context.WithCancel(context.WithoutCancel(ctx))
	var workers sync.WaitGroup
	upkeep := signedlog.Rules{Retention: g.gateway.Pipeline.Registry.Retention, DeadBefore: signedlog.StartedAt(time.Now())}
	workers.Go(func() { _ = g.sealer.Run(background, g.store.Feed, upkeep) }) // it logs its failures, and ends only with its context
	workers.Go(func() {
		if err := g.timers.Run(background, g.gateway.Steps()); background.Err() == nil {
			slog.ErrorContext(ctx, "timers are not running", "error", err)
		}
	})
	workers.Go(func() { g.expire(background) })

	err := g.serveHTTP(ctx, listener)
	stopBackground()
	workers.Wait()
	flushing, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownGrace)
	defer cancel()
	if err := g.traces.Flush(flushing); err != nil {
		slog.WarnContext(ctx, "the last traces were not exported", "error", err)
	}
	return errors.Join(err, g.sealer.Sweep(context.WithoutCancel(ctx)))
}

func (g *Gateway) serveHTTP(ctx context.Context, listener net.Listener) error {
	requests, cancelRequests := context.WithCancel(context.WithoutCancel(ctx))
	defer cancelRequests()
	server := &http.Server{
		Handler:           g.gateway.Shed(g.gateway.Handler()),
		BaseContext:       func(net.Listener) context.Context { return requests },
		ErrorLog:          slog.NewLogLogger(slog.Default().Handler(), slog.LevelWarn),
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       time.Minute,
		IdleTimeout:       2 * time.Minute,
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}

	// Hops that outlast the grace are cancelled, and get as long again to record that.
	defer time.AfterFunc(shutdownGrace, cancelRequests).Stop()
	deadline, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*shutdownGrace)
	defer cancel()
	if server.Shutdown(deadline) != nil {
		return server.Close()
	}
	return nil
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
