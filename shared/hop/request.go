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
	"github.com/hopgate/hopgate/shared/protocol/peer"
	"github.com/hopgate/hopgate/shared/workspace/registry"
	"github.com/hopgate/hopgate/shared/workspace/trial"
)

// A Request is a call as it arrived.
type Request struct {
	Agent   string
	Header  http.Header
	Body    a2a.Request
	Refresh bool // for a card: do not use the cached one

	// Malformed is why the request could not be read. The pipeline refuses it,
	// so that the refusal is audited under the caller's name.
	Malformed error
}

// An arrival is a request that has been given its place in the record.
type arrival struct {
	Request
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
	now := time.Now()
	in := &arrival{Request: r, kind: kind, id: audit.NewID(now), time: now, trace: startTrace(p.Tracer, r)}
	in.traceID = traceID(r.Header, in.trace)
	return in
}

func (in *arrival) respond(header http.Header, reply a2a.Reply, refused *refusal.Error) Response {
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
	return refusal.InvalidRequest.New("the call would pass its gateway key or its user's token on to the agent; send each only in its own header")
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
	if scope, scoped := scopes[in.Body.Op]; scoped && !caller.Key.Allows(scope) {
		return refusal.ScopeDenied.New("%s needs the scope %s", in.Body.Op, scope)
	}
	if in.holdsKey(in.Body.Body.String()) || in.holdsKey(in.Header.Get(SessionHeader)) || in.holdsKey(in.traceID) {
		return errKeyInCall()
	}
	if in.kind.Streams() && !caller.Streaming.On() {
		return errNoStreaming()
	}
	return nil
}

var scopes = map[a2a.Operation]registry.Scope{
	a2a.Send: registry.ScopeSend, a2a.Stream: registry.ScopeSend, a2a.CancelTask: registry.ScopeSend,
	a2a.SetPush: registry.ScopeSend, a2a.DeletePush: registry.ScopeSend,
	a2a.GetTask: registry.ScopeRead, a2a.ListTasks: registry.ScopeRead, a2a.Resubscribe: registry.ScopeRead,
	a2a.GetPush: registry.ScopeRead, a2a.ListPush: registry.ScopeRead,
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
