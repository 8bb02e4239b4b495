package hop

import (
	"cmp"
	"net/http"
	"strings"
	"time"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/control/approval"
	"github.com/hopgate/hopgate/shared/control/delegation"
	"github.com/hopgate/hopgate/shared/protocol/a2a"
	"github.com/hopgate/hopgate/shared/protocol/call"
	"github.com/hopgate/hopgate/shared/protocol/jsonrpc"
	"github.com/hopgate/hopgate/shared/protocol/peer"
	"github.com/hopgate/hopgate/shared/workspace/registry"
	"github.com/hopgate/hopgate/shared/workspace/trial"
)

// A Request is a call as it arrived.
type Request struct {
	Agent   string
	Header  http.Header
	Body    call.Request
	Refresh bool // for a card: do not use the cached one

	// Interim, if it is set, takes each message that an MCP caller gets before its answer,
	// and reports whether the caller is still there. One with no reply only opens the stream.
	Interim func(Response) bool

	// Malformed is why the request could not be read. The pipeline refuses it,
	// so that the refusal is audited under the caller's name.
	Malformed error
}

// An arrival is a request that has been given its place in the record.
type arrival struct {
	Request
	heading call.Heading
	kind    call.Kind
	id      string
	traceID string
	time    time.Time
	trace   hopTrace

	// What comes with some kinds of call.
	admission *delegation.AdmitRequest // Admission
	approval  *approval.Record         // Deferred and Handover
	held      *deferredMessage         // Deferred
	cleanup   cleanup                  // Cleanup
	supposed  *trial.Supposed          // a trial, of any kind
}

func (p *Pipeline) arrive(r Request, kind call.Kind) *arrival {
	now, r := time.Now(), r.lifted()
	in := &arrival{Request: r, heading: r.Body.Heading(), kind: kind, id: audit.NewID(now), time: now}
	in.trace = startTrace(p.Tracer, r.Header, in.heading.Operation)
	in.traceID = traceID(r.Header, in.trace)
	return in
}

func (in *arrival) respond(header http.Header, reply jsonrpc.Reply, refused *refusal.Error) Response {
	if refused != nil {
		return Response{HopID: in.id, TraceID: in.traceID, Refusal: refused}
	}
	return Response{HopID: in.id, TraceID: in.traceID, Header: header, Reply: reply}
}

func (r *Request) key() string { return Bearer(r.Header.Get("Authorization")) }

func (r *Request) delegatedToken() string {
	return Bearer(cmp.Or(r.Header.Get(DelegatedHeader), r.Header.Get(dvaraDelegatedHeader)))
}

// holdsKey reports whether text holds a credential that is for the gateway alone.
func (r *Request) holdsKey(text string) bool {
	return holdsSecret(text, r.key()) || holdsSecret(text, Bearer(r.Header.Get(UserHeader)))
}

// holdsSecret looks inside text only for a secret too long to be there by chance.
func holdsSecret(text, secret string) bool {
	return len(secret) >= 16 && strings.Contains(text, secret)
}

func errKeyInCall() error {
	return refusal.InvalidRequest.New(
		"the call would pass its gateway key or its user's token on to the agent; send each only in its own header")
}

// check refuses a request that cannot be read, or that the caller may not make
// of any agent.
func (in *arrival) check(caller registry.Caller) error {
	if in.Malformed != nil {
		return in.Malformed
	}
	if err := checkHeaders(in.Header); err != nil {
		return err
	}
	for _, scope := range in.scopes() {
		if scope != "" && !caller.Key.Allows(scope) {
			return refusal.ScopeDenied.New("%s needs the scope %s", in.heading.Operation, scope)
		}
	}
	if in.holdsKey(in.heading.Body.String()) || in.holdsKey(in.Header.Get(SessionHeader)) || in.holdsKey(in.traceID) {
		return errKeyInCall()
	}
	if in.kind.Streams() && !caller.Streaming.On() || in.kind == call.Listen && in.Interim == nil {
		return errNoStreaming()
	}
	return nil
}

// scopes returns what a key needs in order to make the call. Either can be "".
func (in *arrival) scopes() (needed [2]registry.Scope) {
	switch op := a2a.Operation(in.heading.Operation); {
	case in.heading.Kind.In(call.Get | call.List | call.Subscribe), op == a2a.GetPush, op == a2a.ListPush:
		needed[0] = registry.ScopeRead
	case in.heading.Kind.In(call.Support | call.Listen): // the scopes of what it names
		if len(in.Body.Skills()) > 0 {
			needed[0] = registry.ScopeSend
		}
		if in.heading.Kind == call.Listen && len(in.Body.TaskIDs()) > 0 {
			needed[1] = registry.ScopeRead
		}
	case in.heading.Kind != call.Card:
		needed[0] = registry.ScopeSend
	}
	return needed
}

func errNoStreaming() error { return refusal.StreamingDisabled.New("streaming is turned off") }

// checkFor refuses a request that lacks the token the agent needs, or that would
// give the agent the caller's gateway key.
func (in *arrival) checkFor(agent *registry.Agent) error {
	for _, name := range agent.ForwardHeaders {
		if in.holdsKey(strings.Join(in.Header.Values(name), ",")) {
			return errKeyInCall()
		}
	}
	if agent.Auth.Mode != peer.Delegated || in.supposed != nil {
		return nil
	}
	switch token := in.delegatedToken(); {
	case token == "" && in.kind != call.Card: // the public card needs none
		return refusal.DelegatedTokenRequired.New("the agent %s acts with the calling user's own permissions", agent.ID)
	case token != "" && token == in.key(), holdsSecret(token, in.key()):
		return errKeyInCall()
	}
	return nil
}
