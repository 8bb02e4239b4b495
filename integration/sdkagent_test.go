package integration

import (
	"context"
	"iter"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2acompat/a2av0"
	grpc03 "github.com/a2aproject/a2a-go/v2/a2agrpc/v0"
	grpc10 "github.com/a2aproject/a2a-go/v2/a2agrpc/v1"
	"github.com/a2aproject/a2a-go/v2/a2asrv"
	"github.com/a2aproject/a2a-go/v2/a2asrv/push"
	"github.com/a2aproject/a2a-go/v2/a2asrv/taskstore"
	"google.golang.org/grpc"
)

// An sdkAgent is an agent on the official Go SDK. It echoes a message as an
// artifact, unless the first part is one of the commands in Execute.
type sdkAgent struct {
	a2asrv.PassthroughCallInterceptor
	handler a2asrv.RequestHandler
	configs push.ConfigStore
	release chan struct{} // lets a task that waits go on

	mu      sync.Mutex
	header  http.Header  // of the last call
	message *a2a.Message // the last
}

const testExtension = "https://ext.example.com/v1"

func newSDKAgent() *sdkAgent {
	a := &sdkAgent{configs: push.NewInMemoryStore(), release: make(chan struct{})}
	a.handler = a2asrv.NewHandler(a,
		a2asrv.WithLogger(slog.New(slog.DiscardHandler)), a2asrv.WithCallInterceptors(a), a2asrv.WithPushNotifications(a.configs, a),
		a2asrv.WithTaskStore(taskstore.NewInMemory(&taskstore.InMemoryStoreConfig{
			Authenticator: func(context.Context) (string, error) { return "gateway", nil }, // listing wants a user
		})),
		a2asrv.WithExtendedAgentCard(&a2a.AgentCard{
			Name: "Echo", Skills: []a2a.AgentSkill{{ID: "members-only"}},
			SupportedInterfaces: []*a2a.AgentInterface{
				{URL: "http://localhost", ProtocolBinding: a2a.TransportProtocolJSONRPC, ProtocolVersion: a2av0.Version},
			},
		}))
	return a
}

func (a *sdkAgent) Before(ctx context.Context, call *a2asrv.CallContext, _ *a2asrv.Request) (context.Context, any, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.header = http.Header{}
	for name, values := range call.ServiceParams().List() {
		a.header[http.CanonicalHeaderKey(name)] = values
	}
	if extension := (&a2a.AgentExtension{URI: testExtension}); call.Extensions().Requested(extension) {
		call.Extensions().Activate(extension)
	}
	return ctx, nil, nil
}

func (a *sdkAgent) last() (http.Header, *a2a.Message) {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.header, a.message
}

func (*sdkAgent) SendPush(context.Context, *a2a.PushConfig, a2a.Event) error { return nil }

func (a *sdkAgent) Execute(ctx context.Context, call *a2asrv.ExecutorContext) iter.Seq2[a2a.Event, error] {
	a.mu.Lock()
	a.message = call.Message
	a.mu.Unlock()
	return func(yield func(a2a.Event, error) bool) {
		command := call.Message.Parts[0].Text()
		if command == "reply" {
			yield(a2a.NewMessage(a2a.MessageRoleAgent, call.Message.Parts...), nil)
			return
		}
		if call.StoredTask == nil && !yield(a2a.NewSubmittedTask(call, call.Message), nil) {
			return
		}
		switch command {
		case "ask":
			yield(a2a.NewStatusUpdateEvent(call, a2a.TaskStateInputRequired, a2a.NewMessage(a2a.MessageRoleAgent, a2a.NewTextPart("Which?"))), nil)
			return
		case "wait":
			select {
			case <-a.release:
			case <-ctx.Done():
				return
			}
		}
		if yield(a2a.NewArtifactEvent(call, call.Message.Parts...), nil) {
			yield(a2a.NewStatusUpdateEvent(call, a2a.TaskStateCompleted, nil), nil)
		}
	}
}

func (*sdkAgent) Cancel(_ context.Context, call *a2asrv.ExecutorContext) iter.Seq2[a2a.Event, error] {
	return func(yield func(a2a.Event, error) bool) {
		yield(a2a.NewStatusUpdateEvent(call, a2a.TaskStateCanceled, nil), nil)
	}
}

func (a *sdkAgent) grpcServer(version string, options ...grpc.ServerOption) *grpc.Server {
	server := grpc.NewServer(options...)
	if version == "0.3" {
		grpc03.NewHandler(a.handler).RegisterWith(server)
	} else {
		grpc10.NewHandler(a.handler).RegisterWith(server)
	}
	return server
}

// serve starts the SDK's server for one binding, and returns its URL.
func (a *sdkAgent) serve(t *testing.T, binding, version string, options ...grpc.ServerOption) string {
	if binding == "GRPC" {
		return serveGRPC(t, a.grpcServer(version, options...))
	}
	handler := a2asrv.NewRESTHandler(a.handler)
	if version == "0.3" {
		handler = a2av0.NewRESTHandler(a.handler)
	}
	server := newServer(t, handler)
	return server.URL
}

func serveGRPC(t *testing.T, server *grpc.Server) string {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	go server.Serve(listener) //nolint:errcheck // it ends with the test
	t.Cleanup(server.Stop)
	return "http://" + listener.Addr().String()
}
