// Package gateway assembles the gateway on a set of ports. The local server
// and every Lambda function are built here, so they cannot drift apart.
package gateway

import (
	"context"
	"log/slog"
	"time"

	"go.opentelemetry.io/otel/trace"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/control/approval"
	"github.com/hopgate/hopgate/shared/control/delegation"
	"github.com/hopgate/hopgate/shared/control/push"
	"github.com/hopgate/hopgate/shared/control/replay"
	"github.com/hopgate/hopgate/shared/control/screen"
	"github.com/hopgate/hopgate/shared/hop"
	"github.com/hopgate/hopgate/shared/port/blobs"
	"github.com/hopgate/hopgate/shared/port/egress"
	"github.com/hopgate/hopgate/shared/port/jwks"
	"github.com/hopgate/hopgate/shared/port/keyring"
	"github.com/hopgate/hopgate/shared/port/keys"
	"github.com/hopgate/hopgate/shared/port/parcel"
	"github.com/hopgate/hopgate/shared/port/signing"
	"github.com/hopgate/hopgate/shared/port/store"
	"github.com/hopgate/hopgate/shared/port/timers"
	"github.com/hopgate/hopgate/shared/port/webhook"
	"github.com/hopgate/hopgate/shared/protocol/card"
	"github.com/hopgate/hopgate/shared/protocol/peer"
	"github.com/hopgate/hopgate/shared/serve/api"
	"github.com/hopgate/hopgate/shared/workspace/issuer"
	"github.com/hopgate/hopgate/shared/workspace/registry"
)

// Options are what the deployer decides. No workspace can change them.
type Options struct {
	Store   store.Store
	Wrapper keys.Wrapper
	Blobs   blobs.Blobs
	Timers  timers.Timers
	Egress  *egress.Guard
	Mailer  approval.Mailer // nil if the deployment cannot send mail

	// PublicURL is where callers reach the gateway, with no final slash.
	PublicURL string

	// NoStreaming refuses every stream, whatever its workspace says.
	NoStreaming bool

	// LongestHold shortens synchronous approval, where something in front of
	// the gateway would cut a silent connection first.
	LongestHold time.Duration

	// LargestReply is the most bytes of a reply, or of one event, that the process
	// has memory for. It is zero where a workspace's own limits are the only ones.
	LargestReply int64

	// Started is when this process started, if no other uses the store. Every
	// call from before then has died, so nothing waits for it to lapse.
	Started time.Time

	// Signer signs calls to SIGV4 agents, and Secret resolves an agent's
	// credential-secret. Both are nil outside AWS.
	Signer peer.Signer
	Secret func(ctx context.Context, workspace, reference string) (string, error)

	Tracer trace.Tracer // nil for no tracing

	// Observe hears of every hop as it ends. The default is LogHop.
	Observe func(ctx context.Context, outcome *audit.Event, cause error)
}

// A Gateway is the assembled parts. Building one makes no call.
type Gateway struct {
	Options
	api.Server
}

// New assembles a gateway. It serves no administration until Admin is set.
func New(o Options) *Gateway {
	if o.Observe == nil {
		o.Observe = LogHop
	}
	if o.NoStreaming {
		slog.Warn("streaming is turned off: message/stream and tasks/resubscribe are refused")
	}
	ring, peers := keyring.New(o.Store, o.Wrapper), peer.New(o.Egress, o.Signer)
	peers.Largest = o.LargestReply
	p := &hop.Pipeline{
		Store: o.Store, Keyring: ring, Egress: o.Egress, Registry: registry.New(o.Store, ring), Screen: screen.New(o.Store, ring),
		Peers: peers, Cards: card.NewResolver(peers), Signer: signing.New(ring),
		PublicURL: o.PublicURL, NoStreaming: o.NoStreaming, LongestHold: o.LongestHold,
		Secret: o.Secret, Tracer: o.Tracer, Observe: o.Observe,
	}
	peers.Tokens = peer.NewTokens(p.Signer, o.PublicURL)
	depot, webhooks := parcel.Depot{Keyring: ring, Blobs: o.Blobs}, webhook.New(o.Egress)
	publicKeys := &jwks.Cache{Client: o.Egress.Transport(nil).Client(), Store: o.Store}
	p.Registry.Tokens = issuer.NewVerifier(publicKeys)
	p.Guard = delegation.New(o.Store, ring, p.Signer, publicKeys, p.Screen.Identifier)
	p.Replays = replay.Keeper{Store: o.Store, Depot: depot, DeadBefore: o.Started}
	p.Leases.Started = o.Started
	p.Approvals = &approval.Service{
		Store: o.Store, Depot: depot, Timers: o.Timers, Webhooks: webhooks, Mailer: o.Mailer, PublicURL: o.PublicURL,
		Directory: p.Registry, DeadBefore: o.Started,
	}
	p.Push = &push.Service{
		Store: o.Store, Depot: depot, Timers: o.Timers, Screen: p.Screen, Webhooks: webhooks, Egress: o.Egress.Rules,
		PublicURL: o.PublicURL, Directory: p.Registry, Judge: p.JudgeNotification,
	}
	return &Gateway{Options: o, Server: api.Server{Pipeline: p}}
}

// Steps returns what the timers of each kind run.
func (g *Gateway) Steps() map[timers.Kind]timers.Step {
	return map[timers.Kind]timers.Step{approval.Timer: g.Pipeline.ApprovalStep, push.Timer: g.Pipeline.Push.Step}
}

// LogHop writes one line for a hop. Like the event, it holds no message text,
// secret or PII value.
func LogHop(ctx context.Context, e *audit.Event, cause error) {
	level := slog.LevelInfo
	attrs := append(make([]slog.Attr, 0, 10),
		slog.String("hop", e.HopID), slog.String("trace", e.TraceID), slog.String("workspace", e.Workspace),
		slog.String("agent", e.Target), slog.String("operation", e.Operation),
		slog.Int("status", e.Status), slog.Float64("ms", e.LatencyMillis))
	if code := e.Failure(); code != "" {
		attrs = append(attrs, slog.String("code", code))
	}
	if cause != nil {
		attrs = append(attrs, slog.String("cause", cause.Error()))
	}
	if e.Status >= 500 {
		level = slog.LevelError
	}
	slog.LogAttrs(ctx, level, "hop", attrs...)
}
