package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"time"

	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/audit/search"
	"github.com/hopgate/hopgate/shared/audit/signedlog"
	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/deploy/aws/emf"
	"github.com/hopgate/hopgate/shared/deploy/aws/function"
	"github.com/hopgate/hopgate/shared/deploy/aws/sealer"
	"github.com/hopgate/hopgate/shared/deploy/gateway"
	"github.com/hopgate/hopgate/shared/port/egress"
	"github.com/hopgate/hopgate/shared/port/keys/filekeys"
	"github.com/hopgate/hopgate/shared/port/store/pebblestore"
	"github.com/hopgate/hopgate/shared/serve/admin"
	"github.com/hopgate/hopgate/shared/serve/api"
	"github.com/hopgate/hopgate/shared/workspace/registry"
)

// A deployment is instances of the send function and of the sealer, on the embedded store.
type deployment struct {
	send, sealing *meter
	instances     []http.Handler
	keys          []string // one for each workspace
	sealers       [streamShards]*signedlog.Sealer
	close         func() error
}

// sealerLine is about as long as the line that the sealer logs for each signature.
var sealerLine = make([]byte, 340)

func newDeployment(ctx context.Context, dir, agent string, l load) (*deployment, error) {
	keys, err := filekeys.Open(filepath.Join(dir, "keys.pem"))
	if err != nil {
		return nil, err
	}
	table, err := pebblestore.Open(filepath.Join(dir, "store"))
	if err != nil {
		return nil, err
	}
	d := &deployment{
		send:    &meter{Store: table, together: 1},
		sealing: &meter{Store: table, Signer: keys, together: min(l.workspaces, defaults.SealerWorkspaces)},
		close:   table.Close,
	}
	for i := range d.sealers {
		d.sealers[i] = signedlog.NewSealer(d.sealing, d.sealing, search.NewIndexer(d.sealing), signedlog.Hooks{
			Sealed: func(int, time.Duration) { _, _ = d.sealing.Write(sealerLine) },
		})
	}
	log := emf.NewHandler(d.send, "Hopgate-0123abcd")
	options := gateway.Options{
		Store: d.send, Wrapper: keys, Egress: &egress.Guard{Rules: egress.Rules{AllowHTTP: true, AllowLoopback: true}},
		Observe: func(ctx context.Context, outcome *audit.Event, cause error) {
			function.Observe(context.WithValue(ctx, meteredLog{}, log), outcome, cause)
		},
	}
	for range l.instances {
		d.instances = append(d.instances, gateway.New(options).Handler(api.Send))
	}
	if err := d.configure(ctx, gateway.New(options), agent, l.workspaces); err != nil {
		return nil, errors.Join(err, d.close())
	}
	return d, nil
}

func (d *deployment) configure(ctx context.Context, g *gateway.Gateway, agent string, workspaces int) error {
	token := registry.NewSecret()
	operators := httptest.NewServer(admin.New(g.Pipeline, func(context.Context) (string, error) { return token, nil }).Handler())
	defer operators.Close()
	for i := range workspaces {
		d.keys = append(d.keys, registry.NewSecret())
		_, err := admin.Apply.Call(ctx, admin.Client{URL: operators.URL, Token: token}, admin.Application{File: fmt.Sprintf(
			`workspaces: [{id: support-%d, keys: [{id: planner, sha256: %s}], agents: [{id: researcher, endpoint: %q, protocol: "0.3"}]}]`,
			i, registry.HashOf(d.keys[i]), agent)})
		if err != nil {
			return err
		}
	}
	return nil
}

// answer starts a new task in a new context each time, so the gateway records two owners.
func answer(w http.ResponseWriter, _ *http.Request) {
	time.Sleep(peerTime) // cached configuration ages meanwhile, as it would
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprintf(w, `{"jsonrpc":"2.0","id":1,"result":{"kind":"task","id":"%s","contextId":"%s","status":{"state":"completed"}}}`,
		uuid.NewString(), uuid.NewString())
}

// hop sends one message through each instance. The skills cycle too slowly to be a loop.
func (d *deployment) hop(ctx context.Context, second int, inSession bool) error {
	const hopsASession = 10
	var group errgroup.Group
	for i, instance := range d.instances {
		group.Go(func() error {
			request := httptest.NewRequestWithContext(ctx, http.MethodPost, "/a2a/researcher/message:send", strings.NewReader(fmt.Sprintf(
				`{"jsonrpc":"2.0","id":1,"method":"message/send","params":{"metadata":{"skill":"skill-%d"},`+
					`"message":{"role":"user","parts":[{"kind":"text","text":"Summarize the report."}]}}}`, second%5)))
			request.Header.Set("Authorization", "Bearer "+d.keys[i%len(d.keys)])
			if inSession {
				request.Header.Set("X-Session-Id", uuid.NewSHA1(uuid.Nil, fmt.Append(nil, i, second/hopsASession)).String())
			}
			response := httptest.NewRecorder()
			if instance.ServeHTTP(response, request); response.Code != http.StatusOK {
				return fmt.Errorf("a hop was refused: %s", response.Body)
			}
			d.send.add(func(u *usage) { u.invocations, u.busy = u.invocations+1, u.busy+peerTime+hopCPU() })
			return nil
		})
	}
	return group.Wait()
}

// deliver invokes a shard's sealer with what the shard has gathered.
func (d *deployment) deliver(ctx context.Context, shard int) error {
	items := d.send.takeShard(shard)
	if len(items) == 0 {
		return nil
	}
	d.sealing.add(func(u *usage) { u.invocations, u.busy = u.invocations+1, u.busy+time.Duration(len(items))*eventTime })
	return d.sealers[shard].Seal(ctx, items)
}

// sweep is the scheduled run.
func (d *deployment) sweep(ctx context.Context) error {
	d.sealing.add(func(u *usage) { u.invocations++ })
	_, _ = d.sealing.Write(sealerLine)
	return sealer.Scheduled(ctx, d.sealers[0], d.sealing, nil)
}

func (d *deployment) takeBill() bill { return bill{d.send.takeUsage(), d.sealing.takeUsage()} }
