// Package hop is the pipeline that every call passes, whatever its route,
// version or binding. It has four stages.
//
//   - Resolve builds the call's facts. It only reads.
//   - Decide has the controls judge those facts. It writes nothing.
//   - Reserve writes the intent, with what the stateful controls ask for, in one
//     round trip. Approval and the peer come after it.
//   - Finish records the outcome, in a second round trip.
//
// The table in controls.go says which controls govern which kind of call.
package hop

import (
	"context"
	"errors"
	"net/http"
	"time"

	"go.opentelemetry.io/otel/trace"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/control/approval"
	"github.com/hopgate/hopgate/shared/control/delegation"
	"github.com/hopgate/hopgate/shared/control/lease"
	"github.com/hopgate/hopgate/shared/control/push"
	"github.com/hopgate/hopgate/shared/control/quota"
	"github.com/hopgate/hopgate/shared/control/replay"
	"github.com/hopgate/hopgate/shared/control/screen"
	"github.com/hopgate/hopgate/shared/control/task"
	"github.com/hopgate/hopgate/shared/port/egress"
	"github.com/hopgate/hopgate/shared/port/keyring"
	"github.com/hopgate/hopgate/shared/port/signing"
	"github.com/hopgate/hopgate/shared/port/store"
	"github.com/hopgate/hopgate/shared/protocol/card"
	"github.com/hopgate/hopgate/shared/protocol/jsonrpc"
	"github.com/hopgate/hopgate/shared/protocol/peer"
	"github.com/hopgate/hopgate/shared/workspace/registry"
)

// A Pipeline holds what hops share.
type Pipeline struct {
	Store     store.Store
	Keyring   *keyring.Keyring
	Egress    *egress.Guard
	Registry  *registry.Registry
	Screen    *screen.Screen
	Guard     *delegation.Guard
	Replays   replay.Keeper
	Leases    lease.Limiter
	Approvals *approval.Service
	Push      *push.Service
	Peers     *peer.Client
	Cards     *card.Resolver
	Signer    *signing.Signer

	// What the deployer decides; see gateway.Options.
	PublicURL   string
	NoStreaming bool
	LongestHold time.Duration
	Secret      func(ctx context.Context, workspace, reference string) (string, error)
	Tracer      trace.Tracer
	Observe     func(ctx context.Context, outcome *audit.Event, cause error)

	Shutdown Shutdown

	taken    task.Taken
	meter    quota.Meter
	listings keptListings
}

// A Response is the answer to a call, or one event of a stream.
type Response struct {
	HopID   string
	TraceID string
	Header  http.Header // what the caller is told of the peer's headers

	Status  int            // the HTTP status of an MCP server's that its client acts on, if any
	Reply   jsonrpc.Reply  // the peer's result or error
	Refusal *refusal.Error // why there is no reply
}

// A hop is what each stage has returned for one call. A stage that refuses the
// call still returns what it has learnt, for Finish to record.
type hop struct {
	call     *resolved
	decision decision
	reserved reserved
	route    route
	consent  consent
	result   result
}

// Call takes a request that is answered whole through the pipeline.
func (p *Pipeline) Call(ctx context.Context, r Request) Response {
	response, _ := p.run(ctx, p.arrive(r, r.Body.Heading().Kind))
	return response
}

func (p *Pipeline) run(ctx context.Context, in *arrival) (Response, *hop) {
	var reply jsonrpc.Reply
	h, err := p.admit(ctx, in)
	if err == nil {
		err = p.clear(ctx, h)
	}
	if err == nil {
		reply, h.result, err = p.exchange(ctx, h)
	}

	refused := p.finish(ctx, h, err)
	if question, ok := h.call.step.InputRequired(refused); ok {
		reply, refused = question, nil
	}
	return h.respond(in, reply, refused), h
}

// admit runs the first three stages. The first to refuse the call ends it.
func (p *Pipeline) admit(ctx context.Context, in *arrival) (h *hop, err error) {
	const most = 3 // decisions, however often the configuration changes
	for range most {
		if h, err = p.resolveAndDecide(ctx, in); !errors.Is(err, errStale) {
			break
		}
	}
	if errors.Is(err, errStale) {
		return h, refusal.StoreUnavailable.New("the configuration keeps changing")
	} else if err != nil {
		return h, err
	}
	h.reserved, err = p.reserve(ctx, h.call, &h.decision)
	return h, p.blameKill(ctx, h.call, err)
}

// resolveAndDecide returns errStale if the configuration changed while the call was
// decided, which a guardrail or a large document can make last for seconds.
func (p *Pipeline) resolveAndDecide(ctx context.Context, in *arrival) (h *hop, err error) {
	h = new(hop)
	if h.call, err = p.resolve(ctx, in); err != nil {
		return h, err
	}
	if h.decision, err = p.decide(ctx, h.call, h.call.Kind); err != nil || !h.call.caller.Overdue(time.Now()) {
		return h, err
	}
	return h, p.confirm(ctx, h.call.caller.View, nil)
}

// clear does what stands between an admitted call and its peer. It can take
// minutes, and it can find that the gateway is to answer in the peer's place.
func (p *Pipeline) clear(ctx context.Context, h *hop) (err error) {
	if h.route, err = p.findRoute(ctx, h.call, h.decision.request, h.reserved.prior); err != nil {
		return err
	}
	return h.call.trace.span("approval").end(p.awaitConsent(ctx, h))
}
