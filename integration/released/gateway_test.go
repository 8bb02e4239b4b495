package released

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/netip"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/hopgate/hopgate/shared/audit/search"
	"github.com/hopgate/hopgate/shared/audit/signedlog"
	"github.com/hopgate/hopgate/shared/deploy/embedded"
	"github.com/hopgate/hopgate/shared/deploy/gateway"
	"github.com/hopgate/hopgate/shared/port/blobs/fileblobs"
	"github.com/hopgate/hopgate/shared/port/egress"
	"github.com/hopgate/hopgate/shared/port/keys/filekeys"
	"github.com/hopgate/hopgate/shared/port/store/pebblestore"
	"github.com/hopgate/hopgate/shared/port/timers/storetimers"
	"github.com/hopgate/hopgate/shared/serve/admin"
)

const (
	publicURL     = "https://gateway.test"
	operatorToken = "dummy-operator-token"
)

// serve runs a gateway on a data directory, until stop is called.
//
// The embedded gateway opens the directory first, so whatever it migrates is
// migrated. It takes no dialer, so the gateway that then serves is assembled
// here, from the same parts.
func serve(t *testing.T, dir string, o *outside) (handler http.Handler, stop func()) {
	opened, err := embedded.Open(t.Context(), embedded.Options{Dir: dir, Token: operatorToken, PublicURL: publicURL})
	must(t, err)
	must(t, opened.Close())

	keys, err := filekeys.Open(filepath.Join(dir, "keys.pem"))
	must(t, err)
	blobs, err := fileblobs.Open(filepath.Join(dir, "blobs"))
	must(t, err)
	store, err := pebblestore.Open(filepath.Join(dir, "store"))
	must(t, err)
	timers, sealer := storetimers.New(store), signedlog.NewSealer(store, keys, search.NewIndexer(store), signedlog.Hooks{})
	dial := func(context.Context, netip.AddrPort) (net.Conn, error) {
		conn := o.connect()
		context.AfterFunc(t.Context(), func() { conn.Close() }) // a client can dial a connection and never use it
		return conn, nil
	}
	g := gateway.New(gateway.Options{
		Store: store, Wrapper: keys, Blobs: blobs, Timers: timers, PublicURL: publicURL,
		Egress: &egress.Guard{Rules: egress.Rules{AllowHTTP: true, AllowLoopback: true}, Resolve: toLoopback, Dial: dial},
	})
	g.Admin = admin.New(g.Pipeline, func(context.Context) (string, error) { return operatorToken, nil }).Handler()

	// The sealer and the timers log their failures, and end with their context.
	running, cancel := context.WithCancel(t.Context())
	upkeep := signedlog.Rules{Retention: g.Pipeline.Registry.Retention, DeadBefore: signedlog.StartedAt(time.Now())}
	var workers sync.WaitGroup
	workers.Go(func() { _ = sealer.Run(running, store.Feed, upkeep) })
	workers.Go(func() { _ = timers.Run(running, g.Steps()) })
	stop = sync.OnceFunc(func() {
		cancel()
		workers.Wait()
		must(t, store.Close())
	})
	t.Cleanup(stop)
	must(t, errors.Join(store.Expire(running), blobs.Expire(running)))
	return g.Handler(), stop
}

func toLoopback(context.Context, string) ([]netip.Addr, error) {
	return []netip.Addr{netip.IPv6Loopback()}, nil
}
