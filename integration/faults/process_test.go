package faults

import (
	"context"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/audit/signedlog/logtest"
	"github.com/hopgate/hopgate/shared/deploy/gateway"
	"github.com/hopgate/hopgate/shared/port/blobs"
	"github.com/hopgate/hopgate/shared/port/blobs/fileblobs"
	"github.com/hopgate/hopgate/shared/port/egress"
	"github.com/hopgate/hopgate/shared/port/keys"
	"github.com/hopgate/hopgate/shared/port/porttest"
	"github.com/hopgate/hopgate/shared/port/store"
	"github.com/hopgate/hopgate/shared/port/timers"
	"github.com/hopgate/hopgate/shared/serve/admin"
)

func TestInProcess(t *testing.T) {
	logtest.Warm(t)
	for _, s := range scenarios {
		t.Run(s.name, func(t *testing.T) {
			s.tryFaults(t, s.runInProcess, func(p plan) bool {
				unseen := p.call.writes && p.lands == part && !p.kills // the likeliest to do harm
				return *every || unseen || p.seed%20 == 0
			})
		})
	}
}

// inProcess is the gateway on the embedded ports, with a fake clock and no socket.
type inProcess struct {
	*world
	store store.Store
	keys  keys.Keys
	blobs blobs.Blobs

	server *http.Server // of the outside
	conns  pipes
	latest *instance
	timers map[string]bool
}

func (s scenario) runInProcess(t *testing.T, p plan) (calls []call) {
	synctest.Test(t, func(t *testing.T) {
		blobs, err := fileblobs.Open(t.TempDir())
		if err != nil {
			t.Fatal(err)
		}
		w := newWorld(t, p)
		d := &inProcess{world: w, store: porttest.Store(t), keys: porttest.Keys(t), blobs: blobs, conns: make(pipes), timers: map[string]bool{}}
		d.server = &http.Server{Handler: w.outside(), ReadHeaderTimeout: time.Minute}
		d.server.SetKeepAlivesEnabled(false) // so that a dead instance has no connection left
		w.background.Go(func() { _ = d.server.Serve(listener{d.conns, w.running}) })
		w.deployment, w.patience, w.horizon = d, 12*time.Second, time.Hour
		w.outsideURL = "http://127.0.0.1:1" // it is never dialled: see [ports.dial]
		calls = w.run(s)
	})
	return calls
}

func (d *inProcess) stop() (store.Store, keys.Signer) {
	d.server.Close()
	d.background.Wait()
	return d.store, d.keys
}

// An instance is one process.
type instance struct {
	*gateway.Gateway
	*ports
	handler http.Handler
}

func (d *inProcess) start(immune bool) *instance {
	p := &ports{inProcess: d, immune: immune}
	g := gateway.New(gateway.Options{
		Store: p, Wrapper: p, Blobs: p, Timers: p, PublicURL: "https://gateway.test",
		Egress:  &egress.Guard{Rules: egress.Rules{AllowHTTP: true, AllowLoopback: true}, Dial: p.dial},
		Observe: func(context.Context, *audit.Event, error) {},
	})
	return &instance{g, p, g.Handler()}
}

// instance returns the process that takes calls: a new one if the last was killed.
func (d *inProcess) instance() *instance {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.latest == nil || d.latest.dead.Load() {
		d.latest = d.start(false)
	}
	return d.latest
}

func (d *inProcess) apply(a admin.Application, immune bool) error {
	i := d.instance()
	if immune {
		i = d.start(true)
	}
	_, err := admin.New(i.Pipeline, nil).Apply(d.running, admin.Root, a)
	return err
}

func (d *inProcess) post(ctx context.Context, target string, header http.Header, body string) response {
	r := httptest.NewRequestWithContext(ctx, http.MethodPost, target, strings.NewReader(body))
	r.Header = header
	i, got := d.instance(), httptest.NewRecorder()
	i.handler.ServeHTTP(mortal{got, i}, r)
	if i.dead.Load() {
		got.Code = http.StatusBadGateway
	}
	return response{got.Code, got.Header(), got.Body.String()}
}

type mortal struct {
	*httptest.ResponseRecorder
	instance *instance
}

func (m mortal) Write(p []byte) (int, error) { return m.WriteString(string(p)) }

func (m mortal) WriteString(s string) (int, error) {
	if m.instance.dead.Load() {
		return 0, errInjected
	}
	return m.ResponseRecorder.WriteString(s)
}

// startTimer is the timers port. It runs each step on whichever instance is alive.
func (d *inProcess) startTimer(kind timers.Kind, id string, at time.Time) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if err := timers.CheckID(id); err != nil || d.timers[id] {
		return err
	}
	d.timers[id] = true
	d.background.Go(func() {
		for !at.IsZero() && d.pause(max(time.Until(at), 10*time.Millisecond)) {
			i := d.instance()
			again, err := i.Steps()[kind](d.running, id)
			if at = again; err != nil || i.dead.Load() {
				at = time.Now().Add(2 * time.Second)
			}
		}
	})
	return nil
}

type pipes chan net.Conn

// dial connects a living instance to the outside, in memory.
func (p *ports) dial(context.Context, netip.AddrPort) (net.Conn, error) {
	if p.dead.Load() {
		return nil, errInjected
	}
	near, far := net.Pipe()
	select {
	case p.conns <- far:
		return near, nil
	case <-p.running.Done():
		return nil, net.ErrClosed
	}
}

type listener struct {
	conns pipes
	open  context.Context
}

func (l listener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.conns:
		return conn, nil
	case <-l.open.Done():
		return nil, net.ErrClosed
	}
}

func (listener) Close() error   { return nil }
func (listener) Addr() net.Addr { return &net.TCPAddr{} }
