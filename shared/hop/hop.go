package hop

import (
	"context"
	"net/http"
	"time"

	"go.opentelemetry.io/otel/trace"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/control/approval"
	"github.com/hopgate/hopgate/shared/control/delegation"
	"github.com/hopgate/hopgate/shared/control/lease"
	"github.com/hopgate/hopgate/shared/control/push"
	"github.com/hopgate/hopgate/shared/control/quota"
	"github.com/hopgate/hopgate/shared/control/replay"
	"github.com/hopgate/hopgate/shared/control/screen"
	"github.com/hopgate/hopgate/shared/control/session"
	"github.com/hopgate/hopgate/shared/control/task"
	"github.com/hopgate/hopgate/shared/port/egress"
	"github.com/hopgate/hopgate/shared/port/keyring"
	"github.com/hopgate/hopgate/shared/port/signing"
	"github.com/hopgate/hopgate/shared/port/store"
	"github.com/hopgate/hopgate/shared/protocol/a2a"
	"github.com/hopgate/hopgate/shared/protocol/card"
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

	meter   quota.Meter
	sampler lease.Sampler
}

// A Call is a request as it arrived.
type Call struct {
	Agent   string
	Header  http.Header
	Request a2a.Request
	Refresh bool // for a card: do not use the cached one
	// Malformed is why the request could not be read. It is still refused
	// here, so that the refusal is audited under the caller's name.
	Malformed error
}

// A Hop is one call's passage through the pipeline.
type Hop struct {
	ID      string
	TraceID string

	*Pipeline
	call  Call
	skill string // as the caller named it
	began time.Time
	trace context.Context // holds the hop's span, if it is traced

	// At most one of these is set, for a hop that is not a caller's own call.
	deferred  *deferred
	errand    *errand
	admission *delegation.AdmitRequest

	intended bool          // the intent is durable
	claim    *replay.Claim // on the call's idempotency key

	pass
	passage
}

// A pass is what the controls have worked out under one version of the
// workspace's configuration.
type pass struct {
	caller  registry.Caller
	agent   registry.Agent
	request a2a.Request // as it will be forwarded
	event   audit.Event // the outcome so far

	origin  task.Origin       // of the task that the call is about
	aliases map[string]string // the peer's names for the gateway's own tasks
	tokens  screen.Tokens     // that stand for the request's PII
	resume  *store.Get        // where the task's last stream left off
	hold    *hold             // if the message needs approval
	step    *delegation.Step  // nil for all but a message
	waived  bool              // as a retry that rejoins an approval, it has passed neither its tree's limits nor the call cap
	prior   *replay.Prior     // what an earlier hop with the same key came to
	turn    *session.Turn     // nil outside a session
	slot    lease.Slot        // among the workspace's calls in flight

	intends  bool           // the trip carries the intent
	trip     []store.Op     // sent before the peer is called
	verdicts []func() error // run in order when the trip returns

	undo   []store.Op              // sent with the outcome if the peer never got the call
	after  []store.Op              // sent with the outcome
	notes  []audit.Type            // further events to record beside the outcome
	lastly []func(context.Context) // run once the outcome has been sent
}

// A passage is what happens to a hop once it is admitted.
type passage struct {
	answer     a2a.Reply        // given in the peer's place
	pending    *approval.Record // that a resubscription is waiting for
	approved   *approval.Record // whose one dispatch this hop is
	handedOver bool             // the message now waits in an approval
	exchanged  *push.Exchange   // if the call deals with push configurations
	committed  bool             // the peer call must finish even if the caller leaves

	reached    bool              // the peer may have the call
	peerHeader http.Header       // of the peer's answer
	last       a2a.Reply         // that answer, or its latest event, unscreened
	claimed    []string          // the tasks that it began
	report     delegation.Report // what it said of its work
}

// Begin starts a hop.
func (p *Pipeline) Begin(call Call) *Hop {
	now := time.Now()
	h := &Hop{ID: audit.NewID(now), TraceID: traceID(call.Header), Pipeline: p, call: call, skill: call.Request.Skill(), began: now}
	h.startTrace()
	return h
}
