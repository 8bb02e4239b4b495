//go:build aws && linux

package faults

import (
	"context"
	"flag"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hopgate/hopgate/integration/rig"
	"github.com/hopgate/hopgate/shared/port/keys"
	"github.com/hopgate/hopgate/shared/port/keys/kmskeys"
	"github.com/hopgate/hopgate/shared/port/store"
	"github.com/hopgate/hopgate/shared/port/store/dynamostore"
	"github.com/hopgate/hopgate/shared/serve/admin"
)

var (
	oneIn = flag.Uint64("one-in", 250, "the rig's sample; that many seeds in a row make up the whole")
	wait  = flag.Duration("wait", 10*time.Second, "how long a run on the rig waits for a dead process's claim to lapse; 20m outlasts any")
)

func TestOnTheRig(t *testing.T) {
	app, err := rig.Synthesize(t.TempDir(), "checkpoint-lock-days: 1")
	if err != nil {
		t.Fatal(err)
	}
	for _, s := range append(scenarios, sealing) {
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()
			s.tryFaults(t, func(t *testing.T, p plan) []call { return s.runOnRig(t, app, p) }, func(p plan) bool {
				return p.lands != part && (*every || p.seed%*oneIn == 0) // each operation of a trip is a call of its own here
			})
		})
	}
}

// onRig is the real functions, in real time, with a table and keys of their own.
type onRig struct {
	*world
	rig    *rig.Rig
	server *httptest.Server // of the outside
	spared atomic.Bool      // the admin function's calls are neither counted nor harmed
}

func (s scenario) runOnRig(t *testing.T, app rig.App, p plan) []call {
	if p != (plan{}) {
		t.Parallel()
	}
	r, err := app.Deploy(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	w := newWorld(t, p)
	d := &onRig{world: w, rig: r, server: httptest.NewServer(w.outside())}
	w.deployment, w.outsideURL, w.patience, w.horizon = d, d.server.URL, time.Minute, 2*time.Minute
	if p.strands() {
		w.horizon = *wait
	}
	r.SetSpread(1) // so that an instance meets whatever a fault has left in it
	r.Intercept(d.suffer)
	return w.run(s)
}

func (d *onRig) apply(a admin.Application, immune bool) error {
	d.spared.Store(immune)
	_, err := admin.Apply.Call(d.running, admin.Client{URL: d.rig.URL(), Token: d.rig.Token()}, a)
	return err
}

func (d *onRig) post(ctx context.Context, target string, header http.Header, body string) response {
	request, _ := http.NewRequestWithContext(ctx, http.MethodPost, d.rig.URL()+strings.TrimPrefix(target, d.rig.URL()), strings.NewReader(body))
	request.Header = header
	got, err := http.DefaultClient.Do(request)
	if err != nil {
		return response{status: http.StatusBadGateway}
	}
	defer got.Body.Close()
	text, _ := io.ReadAll(got.Body) // a killed function's stream breaks off
	return response{got.StatusCode, got.Header, string(text)}
}

func (d *onRig) stop() (store.Store, keys.Signer) {
	d.background.Wait()
	if err := d.rig.Close(); err != nil {
		d.Error(err)
	}
	d.server.Close()
	d.wantNone("the log", d.rig.Logs(), callersPII, peersPII)
	if d.Failed() {
		d.Log(d.rig.Logs())
	}
	return d.backEnd()
}

// backEnd reaches the deployment's table and signing key from this process.
func (d *onRig) backEnd() (store.Store, keys.Signer) {
	config := d.rig.Moto.Config()
	return dynamostore.New(config, d.rig.Output("Table")), kmskeys.New(config, d.rig.Output("SigningKey"), "")
}
