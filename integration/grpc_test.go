package integration

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	a2agrpc03 "github.com/a2aproject/a2a-go/a2agrpc"
	a2asrv03 "github.com/a2aproject/a2a-go/a2asrv"
	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/protocol/peer/peertest"
)

func grpcWorld(t *testing.T, endpoint, agentSettings, settings string) *world {
	return newWorld(t, fmt.Sprintf("agents: [{id: researcher, endpoint: %q, binding: GRPC, %s}]\n%s", endpoint, agentSettings, settings))
}

func TestAGRPCAgentWithNoCardIsFoundToSpeak03(t *testing.T) {
	server := grpc.NewServer()
	a2agrpc03.NewHandler(a2asrv03.NewHandler(echoAgent{})).RegisterWith(server)
	w := grpcWorld(t, serveGRPC(t, server), "", "")
	file := `{"kind":"file","file":{"bytes":"aGk=","name":"hi.txt"}}`
	contains(t, "the echo", w.send(sendParts("echo", textPart("Hello")+","+file)).ok().get("result", "parts"), "Hello", `"bytes":"aGk="`)
}

func TestAGRPCStatusMeansWhatItsHTTPStatusDoes(t *testing.T) {
	var next atomic.Pointer[status.Status]
	var calls atomic.Int64
	fail := grpc.UnaryInterceptor(func(context.Context, any, *grpc.UnaryServerInfo, grpc.UnaryHandler) (any, error) {
		calls.Add(1)
		return nil, next.Load().Err()
	})
	w := grpcWorld(t, newSDKAgent().serve(t, "GRPC", "1.0", fail), "protocol: '1.0', auth: {scheme: HTTP, credential-env: CREDENTIAL}", "")
	answer := func(s *status.Status) *response {
		next.Store(s)
		return w.send(say("echo", fmt.Sprint("Call ", calls.Load())))
	}

	busy, _ := status.New(codes.ResourceExhausted, "slow down").WithDetails(&errdetails.RetryInfo{
		RetryDelay: durationpb.New(6500 * time.Millisecond),
	})
	equal(t, "the wait", answer(busy).refused(429, "A2A_PEER_BUSY").header.Get("Retry-After"), "7")
	answer(status.New(codes.Unavailable, "")).refused(503, "A2A_PEER_UNAVAILABLE", "gRPC status UNAVAILABLE")
	answer(status.New(codes.Unauthenticated, credential)).refused(502, "A2A_PEER_AUTH_FAILED")
	answer(status.New(codes.PermissionDenied, "")).refused(502, "A2A_PEER_AUTH_FAILED")
	answer(status.New(codes.DeadlineExceeded, "")).refused(504, "A2A_PEER_TIMEOUT")
	answer(status.New(codes.Canceled, "")).refused(502, "A2A_PEER_ERROR")
	answer(status.New(codes.AlreadyExists, "")).refused(502, "A2A_PEER_REJECTED")

	own := answer(status.New(codes.InvalidArgument, "naïve 100% "+credential)).get("error")
	equal(t, "the agent's own error", own.Get("code").String()+own.Get("message").String(), `-32602"naïve 100% [credential]"`)
	equal(t, "the calls at the agent", calls.Load(), 8)
}

func TestAGRPCAgentIsHeldToTheLimits(t *testing.T) {
	endpoint := newSDKAgent().serve(t, "GRPC", "1.0", grpc.MaxRecvMsgSize(20_000))
	w := grpcWorld(t, endpoint, "protocol: '1.0'", "response-limits: {max-body-bytes: 5000}")
	w.send(say("echo", strings.Repeat("a ", 5000))).refused(502, "A2A_RESPONSE_TOO_LARGE")
	w.send(say("echo", strings.Repeat("a ", 15_000))).refused(502, "A2A_PEER_REJECTED", "too large for it")
	unfit := rawjson.MustParse(command10("Hello", `"historyLength":1e30`))
	w.rpc("SendMessage", unfit.String()).refused(200, "A2A_INVALID_PARAMS", "params.configuration.historyLength")

	w.apply(fmt.Sprintf("agents: [{id: slow, endpoint: %q, binding: GRPC, protocol: '1.0', timeout-seconds: 1}]", endpoint))
	w.eventually("the slow agent times out", func() bool {
		return w.post("/a2a/slow/message:send", say("echo", "wait")).code() == "A2A_PEER_TIMEOUT"
	})
}

func TestAGRPCStreamEndsWhenItsAgentDies(t *testing.T) {
	needsStreaming(t)
	server := newSDKAgent().grpcServer("1.0")
	w := grpcWorld(t, serveGRPC(t, server), "protocol: '1.0'", "")
	s := w.streamAt("/a2a/researcher/message:stream", strings.Replace(helloStream, "Hello", "wait", 1))
	s.advance()
	server.Stop()
	s.endsIn("A2A_UPSTREAM_TRUNCATED")
}

func TestEachSchemeAuthenticatesOverGRPC(t *testing.T) {
	t.Parallel()
	w, agent := worldOn(t, deployment), newSDKAgent()
	certificate, key := peertest.SelfSigned(t, "gateway")
	w.env["CERTIFICATE"] = certificate + key
	open, ca := peertest.PrivateServer(t, agent.grpcServer("1.0").ServeHTTP)
	mutual, _ := peertest.PrivateServer(t, agent.grpcServer("1.0").ServeHTTP, certificate)
	w.peer.plays(func(rw http.ResponseWriter, _ peerCall) {
		rw.Header().Set("Content-Type", "application/json")
		fmt.Fprint(rw, `{"access_token":"granted","token_type":"Bearer"}`)
	})
	cases := []struct{ id, endpoint, auth, header, want string }{
		{"key", open, "scheme: API_KEY, credential-env: CREDENTIAL", "X-Api-Key", credential},
		{
			"basic", open, "scheme: HTTP, username: ada, credential-env: CREDENTIAL",
			"Authorization", "Basic YWRhOnN0b3JlZC1jcmVkZW50aWFsLTAxMjM0NTY3ODk=",
		},
		{"grant", open, "scheme: OAUTH2, token-url: $PEER/token, client-id: c, credential-env: CREDENTIAL", "Authorization", "Bearer granted"},
		{"delegated", open, "mode: DELEGATED", "Authorization", "Bearer users-token"},
		{"mutual", mutual, "scheme: MUTUAL_TLS, credential-env: CERTIFICATE", "Authorization", ""},
	}
	settings := fmt.Sprintf("agents:\n  - {id: stranger, endpoint: %q, binding: GRPC, protocol: '1.0', auth: {ca: %q}}", mutual, ca)
	for _, c := range cases {
		settings += fmt.Sprintf("\n  - {id: %s, endpoint: %q, binding: GRPC, protocol: '1.0', auth: {%s, ca: %q}}", c.id, c.endpoint, c.auth, ca)
	}
	w.apply(settings)
	for _, c := range cases {
		w.post("/a2a/"+c.id+"/message:send", hello, header("X-Delegated-Authorization", "Bearer users-token")).ok()
		seen, _ := agent.last()
		equal(t, c.id+": "+c.header, seen.Get(c.header), c.want)
	}
	equal(t, "the status with no certificate", w.post("/a2a/stranger/message:send", hello).status, 502)
}
