package main

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/google/uuid"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/control/lease"
	"github.com/hopgate/hopgate/shared/deploy/gateway"
	"github.com/hopgate/hopgate/shared/port/egress"
	"github.com/hopgate/hopgate/shared/port/keys/filekeys"
	"github.com/hopgate/hopgate/shared/port/store"
	"github.com/hopgate/hopgate/shared/port/store/pebblestore"
	"github.com/hopgate/hopgate/shared/serve/admin"
	"github.com/hopgate/hopgate/shared/serve/api"
	"github.com/hopgate/hopgate/shared/workspace/registry"
)

const (
	openCallLimit   = 10_000
	measuredStreams = 500
)

// reportStreams prints what a short stream asks of the table while others are open.
func reportStreams(ctx context.Context) error {
	agent := httptest.NewServer(http.HandlerFunc(streamTask))
	defer agent.Close()
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 3, ' ', 0)
	fmt.Fprintf(table, "\nA stream, under a limit of %d, with so many open\tWrite units\tRead units\tDynamoDB, dollars a million\n",
		openCallLimit)
	for _, open := range []int{10, 5000} {
		used, err := measureStreams(ctx, agent.URL, open)
		if err != nil {
			return err
		}
		fmt.Fprintf(table, "%d\t%.2f\t%.2f\t%.2f\n",
			open, used.writes/measuredStreams, used.reads/measuredStreams, 1e6*used.dynamoDB()/measuredStreams)
	}
	return table.Flush()
}

func streamTask(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "text/event-stream")
	const event = `data: {"jsonrpc":"2.0","id":1,"result":{%s:%q,"contextId":%[2]q,"status":{"state":%[3]q}}}` + "\n\n"
	task := uuid.NewString()
	fmt.Fprintf(w, event, `"kind":"task","id"`, task, "working")
	fmt.Fprintf(w, event, `"kind":"status-update","final":true,"taskId"`, task, "completed")
}

func measureStreams(ctx context.Context, agent string, open int) (_ usage, err error) {
	dir, err := os.MkdirTemp("", "hopgate-cost-")
	if err != nil {
		return usage{}, err
	}
	defer os.RemoveAll(dir)
	keys, err := filekeys.Open(filepath.Join(dir, "keys.pem"))
	if err != nil {
		return usage{}, err
	}
	table, err := pebblestore.Open(filepath.Join(dir, "store"))
	if err != nil {
		return usage{}, err
	}
	defer func() { err = cmp.Or(err, table.Close()) }()
	ctx, closeAll := context.WithCancel(ctx)
	defer closeAll()

	metered, key := &meter{Store: table, together: 1}, registry.NewSecret()
	g := gateway.New(gateway.Options{
		Store: metered, Wrapper: keys, Egress: &egress.Guard{Rules: egress.Rules{AllowHTTP: true, AllowLoopback: true}},
		Observe: func(context.Context, *audit.Event, error) {},
	})
	if _, err := admin.New(g.Pipeline, nil).Apply(ctx, admin.Root, admin.Application{File: fmt.Sprintf(
		`workspaces: [{id: support, limits: {max-open-calls: %d}, `+
			`keys: [{id: planner, sha256: %s}], agents: [{id: researcher, endpoint: %q, protocol: "0.3"}]}]`,
		openCallLimit, registry.HashOf(key), agent)}); err != nil {
		return usage{}, err
	}
	if err := holdLeases(ctx, table, open); err != nil {
		return usage{}, err
	}
	handler := g.Handler(api.Stream)
	if err := sendStreams(ctx, handler, key, 1); err != nil { // a cold instance loads its configuration and keys
		return usage{}, err
	}
	metered.takeUsage()
	err = sendStreams(ctx, handler, key, measuredStreams)
	return metered.takeUsage(), err
}

// holdLeases stands for streams that are open on other instances until ctx ends.
// Their leases are all that a new stream meets of them.
func holdLeases(ctx context.Context, table store.Store, n int) error {
	for range n {
		slot := new(lease.Limiter).Open("support", openCallLimit, time.Now())
		if err := table.Do(ctx, slot.Ops()...); err != nil {
			return err
		}
		if err := slot.Verdict(ctx, table); err != nil {
			return err
		}
	}
	return nil
}

func sendStreams(ctx context.Context, handler http.Handler, key string, n int) error {
	for range n {
		request := httptest.NewRequestWithContext(ctx, http.MethodPost, "/a2a/researcher/message:stream", strings.NewReader(
			`{"jsonrpc":"2.0","id":1,"method":"message/stream",`+
				`"params":{"message":{"role":"user","parts":[{"kind":"text","text":"Summarize the report."}]}}}`))
		request.Header.Set("Authorization", "Bearer "+key)
		response := httptest.NewRecorder()
		if handler.ServeHTTP(response, request); !strings.Contains(response.Body.String(), "completed") {
			return fmt.Errorf("a stream was refused: %s", response.Body)
		}
	}
	return nil
}
