// Package embedded runs the whole gateway as one process, on a data directory.
package embedded

import (
	"context"
	"errors"
	"path/filepath"
	"time"

	"github.com/hopgate/hopgate/shared/audit/search"
	"github.com/hopgate/hopgate/shared/audit/signedlog"
	"github.com/hopgate/hopgate/shared/base/tracing"
	"github.com/hopgate/hopgate/shared/deploy/gateway"
	"github.com/hopgate/hopgate/shared/port/blobs"
	"github.com/hopgate/hopgate/shared/port/blobs/fileblobs"
	"github.com/hopgate/hopgate/shared/port/egress"
	"github.com/hopgate/hopgate/shared/port/store/pebblestore"
	"github.com/hopgate/hopgate/shared/port/timers/storetimers"
	"github.com/hopgate/hopgate/shared/serve/admin"
	"github.com/hopgate/hopgate/shared/serve/console"
)

// Options are what the person who runs the gateway decides.
type Options struct {
	Dir          string
	AuditArchive string // a directory; if empty, the store keeps the audit chains alone
	Token        string // the root operator's; if empty, one is kept in Dir
	PublicURL    string
	Egress       egress.Rules
	NoStreaming  bool
}

// A Gateway is an open data directory and everything built on it.
type Gateway struct {
	Admin *admin.Service
	Token string // the root operator's

	gateway *gateway.Gateway
	store   *pebblestore.Store
	blobs   *fileblobs.Blobs
	archive blobs.Archive // nil if there is none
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
	g := &Gateway{
		Token: o.Token, store: store, blobs: blobs, traces: traces, timers: storetimers.New(store),
		sealer: signedlog.NewSealer(store, keys, search.NewIndexer(store), signedlog.Hooks{}),
	}
	g.gateway = gateway.New(gateway.Options{
		Store: store, Wrapper: keys, Blobs: blobs, Timers: g.timers, Mailer: outbox(filepath.Join(o.Dir, "outbox")),
		Egress: &egress.Guard{Rules: o.Egress}, PublicURL: o.PublicURL, NoStreaming: o.NoStreaming, Tracer: traces.Tracer(),
		Started: time.Now(),
	})
	g.Admin = admin.New(g.gateway.Pipeline, func(context.Context) (string, error) { return g.Token, nil })
	g.Admin.WakeSealer = g.rotateAuditKey
	g.gateway.Admin = g.Admin.Handler()
	if g.gateway.Console, err = console.New(g.Admin); err == nil {
		err = g.checkKeys(ctx, o.Dir)
	}
	if err == nil && o.AuditArchive != "" {
		g.archive, err = fileblobs.OpenArchive(o.AuditArchive)
		g.Admin.UseArchive(g.archive)
	}
	if err == nil && g.Token == "" {
		g.Token, err = keptToken(o.Dir)
	}
	if err != nil {
		return nil, errors.Join(err, store.Close())
	}
	return g, nil
}

// Close releases the data directory.
func (g *Gateway) Close() error { return g.store.Close() }
