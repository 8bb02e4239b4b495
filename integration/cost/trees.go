package main

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"text/tabwriter"
	"time"

	"github.com/google/uuid"

	"github.com/hopgate/hopgate/forward"
	"github.com/hopgate/hopgate/shared/deploy/gateway"
	"github.com/hopgate/hopgate/shared/port/egress"
	"github.com/hopgate/hopgate/shared/port/keys/filekeys"
	"github.com/hopgate/hopgate/shared/port/store"
	"github.com/hopgate/hopgate/shared/port/store/pebblestore"
	"github.com/hopgate/hopgate/shared/serve/admin"
	"github.com/hopgate/hopgate/shared/serve/api"
	"github.com/hopgate/hopgate/shared/workspace/registry"
)

// A treeLoad is the children of one parent. Each reserves tokens, and all but the
// open ones report their usage at once. A load of no hops is plain hops instead.
type treeLoad struct{ hops, open int }

// A treeCost is that of each hop, over a tree's last hops.
type treeCost struct{ writes, reads, trips, hottest float64 }

const (
	measuredHops   = 160
	partitionUnits = 1000 // of writes, that a partition key takes in a second
)

// A treeMeter also counts round trips, and the write units of each partition.
type treeMeter struct {
	*meter
	lock        sync.Mutex
	trips       float64
	byPartition map[string]float64
}

func (m *treeMeter) Do(ctx context.Context, ops ...store.Op) error {
	m.lock.Lock()
	defer m.lock.Unlock()
	m.trips++
	for _, op := range ops {
		if _, isGet := op.(*store.Get); !isGet {
			n, err := m.touch(ctx, op)
			if err != nil {
				return err
			}
			m.byPartition[store.KeyOf(op).Partition] += n
		}
	}
	return m.meter.Do(ctx, ops...)
}

func (m *treeMeter) take(hops int) treeCost {
	m.lock.Lock()
	defer m.lock.Unlock()
	used, n := m.takeUsage(), float64(hops)
	cost := treeCost{used.writes / n, used.reads / n, m.trips / n, slices.Max(append(slices.Collect(maps.Values(m.byPartition)), 0)) / n}
	m.trips, m.byPartition = 0, map[string]float64{}
	return cost
}

// A treePeer leaves its tasks open while working is set, and keeps the first chain that it gets.
type treePeer struct {
	working atomic.Bool
	chain   atomic.Pointer[string]
}

func (p *treePeer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	p.chain.CompareAndSwap(nil, new(r.Header.Get(forward.Header)))
	status := `{"state":"completed"},"metadata":{"delegation":{"usage":{"tokens":1200}}}`
	if p.working.Load() {
		status = `{"state":"working"}`
	}
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprintf(w, `{"jsonrpc":"2.0","id":1,"result":{"kind":"task","id":"%s","contextId":"%s","status":%s}}`,
		uuid.NewString(), uuid.NewString(), status)
}

func (l treeLoad) measure(ctx context.Context) (cost treeCost, err error) {
	dir, err := os.MkdirTemp("", "hopgate-cost-")
	if err != nil {
		return cost, err
	}
	defer os.RemoveAll(dir)
	keys, err := filekeys.Open(dir + "/keys.pem")
	if err != nil {
		return cost, err
	}
	table, err := pebblestore.Open(dir + "/store")
	if err != nil {
		return cost, err
	}
	defer func() { err = cmp.Or(err, table.Close()) }()
	m, peer := &treeMeter{meter: &meter{Store: table, together: 1}, byPartition: map[string]float64{}}, new(treePeer)
	agent := httptest.NewServer(peer)
	defer agent.Close()
	g := gateway.New(gateway.Options{
		Store: m, Wrapper: keys, Egress: &egress.Guard{Rules: egress.Rules{AllowHTTP: true, AllowLoopback: true}},
	})
	token, planner, researcher := registry.NewSecret(), registry.NewSecret(), registry.NewSecret()
	operators := httptest.NewServer(admin.New(g.Pipeline, func(context.Context) (string, error) { return token, nil }).Handler())
	defer operators.Close()
	_, err = admin.Apply.Call(ctx, admin.Client{URL: operators.URL, Token: token}, admin.Application{File: fmt.Sprintf(
		`workspaces: [{id: support, keys: [{id: planner, sha256: %s}, {id: researcher, agent: researcher, sha256: %s}], `+
			`agents: [{id: researcher, endpoint: %[3]q, protocol: "0.3"}, {id: writer, endpoint: %[3]q, protocol: "0.3"}]}]`,
		registry.HashOf(planner), registry.HashOf(researcher), agent.URL)})

	handler := g.Handler(api.Send)
	send := func(n int, key, to, chain, metadata string) {
		for ; n > 0 && err == nil; n-- {
			request := httptest.NewRequestWithContext(ctx, http.MethodPost, "/a2a/"+to+"/message:send", strings.NewReader(fmt.Sprintf(
				`{"jsonrpc":"2.0","id":1,"method":"message/send","params":{"metadata":{"skill":"draft"%s},`+
					`"message":{"role":"user","parts":[{"kind":"text","text":"Draft section %s."}]}}}`, metadata, uuid.NewString()[:8])))
			request.Header = http.Header{"Authorization": {"Bearer " + key}, forward.Header: {chain}}
			response := httptest.NewRecorder()
			if handler.ServeHTTP(response, request); response.Code != http.StatusOK {
				err = fmt.Errorf("a hop in a tree was refused: %s", response.Body)
			}
		}
	}
	peer.working.Store(true)
	send(1, planner, "researcher", "", `,"delegation":{"root_task_id":"q3-report","budget":{"tokens":100000000}}`)
	if err != nil {
		return cost, err
	}
	chain, child, last := *peer.chain.Load(), `,"delegation":{"budget":{"tokens":4000}}`, min(l.hops, measuredHops)
	if l.hops == 0 {
		chain, child, last = "", "", measuredHops
	}
	send(l.open, researcher, "writer", chain, child)
	peer.working.Store(false)
	send(l.hops-l.open-last, researcher, "writer", chain, child)
	m.take(1)
	send(last, researcher, "writer", chain, child)
	return m.take(last), err
}

// reportTrees prints what an envelope adds to a hop, in trees of several sizes.
func reportTrees(ctx context.Context) error {
	plain, err := treeLoad{}.measure(ctx)
	if err != nil {
		return err
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 3, ' ', 0)
	fmt.Fprintln(table,
		"\nHops in the tree\tSiblings open\tExtra write units\tExtra read units\tExtra round trips\tExtra dollars a million\tHops/s under one parent")
	for _, l := range []treeLoad{{10, 0}, {300, 0}, {10_000, 0}, {300, 30}, {300, 99}} {
		cost, err := l.measure(ctx)
		if err != nil {
			return err
		}
		trips := cost.trips - plain.trips
		extra := usage{
			writes: cost.writes - plain.writes, reads: cost.reads - plain.reads, busy: time.Duration(trips * float64(roundTripTime)),
		}
		fmt.Fprintf(table, "%d\t%d\t%.1f\t%.1f\t%.1f\t%.2f\t%.0f\n", l.hops, l.open, extra.writes, extra.reads, trips,
			1e6*(extra.dynamoDB()+extra.lambda(api.Send)), partitionUnits/cost.hottest)
	}
	return table.Flush()
}
