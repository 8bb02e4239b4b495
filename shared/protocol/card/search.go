package card

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/protocol/a2a"
	"github.com/hopgate/hopgate/shared/protocol/jsonrpc"
	"github.com/hopgate/hopgate/shared/protocol/peer"
)

// A wrongInterface is one that an agent's card declares, or that was assumed
// for it, but that the agent does not serve.
type wrongInterface struct {
	key
	declared Interface
}

// A correction is the interface to use in place of a wrong one.
type correction struct {
	works Interface
	at    time.Time
}

// A Search finds the interface that an agent really serves, in the course of
// one call, since cards are often wrong or silent about their version and
// address. The call is sent again only after an answer that says it was not
// understood, and only to the endpoint or to a URL that the card may lead to.
//
// An agent that has already acted can give such an answer too, by passing on
// the failure of a call of its own. So a call that must not run twice is sent
// again only after a probe has shown that the interface is wrong.
type Search struct {
	To Interface // where to send the call next; at the end, where the answer came from

	// The answer to give, once Again has returned false.
	Status int
	Reply  jsonrpc.Reply
	Err    error

	resolver    *Resolver
	agent       *Agent
	op          a2a.Operation
	token       string      // the user's, for a probe
	own         bool        // the gateway wrote the call, so no caller can be at fault
	tried       []Interface // each met a misfit
	firstMisfit misfit      // the first of them
	keptMisfit  misfit      // of the answer to give
	keptFrom    Interface
	doubtful    bool // a misfit may have been this request's own fault
}

// Search starts a call of op at the interface that [Resolver.Interface] gave. The
// token is the caller's delegated one, if any.
func (r *Resolver) Search(a *Agent, op a2a.Operation, first Interface, token string) Search {
	if a.Auth.Mode != peer.Delegated {
		token = ""
	}
	return Search{To: first, resolver: r, agent: a, op: op, token: token}
}

// A misfit is the way in which an answer says that a call was not understood.
type misfit int

const (
	fits misfit = iota
	wrongAddress
	malformed // to the agent, as a call in another version can be
	wrongVersion
)

func misfitOf(status int, reply jsonrpc.Reply, err error) misfit {
	code, hasCode := reply.Error.Get("code").Int()
	switch {
	case isRedirect(err), !hasCode && (status == http.StatusNotFound || status == http.StatusMethodNotAllowed):
		return wrongAddress
	case !hasCode && (status == http.StatusBadRequest || status == http.StatusUnprocessableEntity), int(code) == refusal.InvalidRequest.RPC:
		return malformed
	case int(code) == refusal.MethodNotFound.RPC, int(code) == refusal.VersionUnsupported.RPC:
		return wrongVersion
	}
	return fits
}

// isRedirect reports whether the agent asked for the call to be sent elsewhere.
func isRedirect(err error) bool {
	return errors.Is(err, refusal.PeerRedirect) && errors.Is(err, peer.ErrNotTaken)
}

// Again takes the answer from s.To, or the first event of it, and reports
// whether to send the call again. The status is zero if there was no response.
func (s *Search) Again(ctx context.Context, status int, reply jsonrpc.Reply, err error) bool {
	how := misfitOf(status, reply, err)
	if len(s.tried) > 0 && errors.Is(err, refusal.InvalidParams) { // the call has no form in this version
		s.To = s.keptFrom
		return false
	}
	if how == fits {
		if s.Status, s.Reply, s.Err = status, reply, err; len(s.tried) > 0 && err == nil {
			s.remember(ctx)
		}
		return false
	}
	if s.keptMisfit == fits || s.keptMisfit == wrongAddress && how != wrongAddress {
		// Of several misfits, the first from the right address says most.
		s.Status, s.Reply, s.Err, s.keptMisfit, s.keptFrom = status, reply, err, how, s.To
	}
	s.tried, s.firstMisfit = append(s.tried, s.To), cmp.Or(s.firstMisfit, how)
	next := s.next(ctx, how)
	if repeatable := !s.op.CarriesMessage() && s.op != a2a.SetPush; repeatable {
		s.doubtful = s.doubtful || how == malformed && !s.own
	} else if s.mayTry(next) && !isRedirect(err) {
		next = s.prove(ctx, how)
	}
	if !s.mayTry(next) {
		s.To = s.keptFrom
		return false
	}
	s.To = next
	return true
}

func (s *Search) mayTry(to Interface) bool {
	return len(s.tried) < mostTries && !slices.Contains(s.tried, to)
}

// prove sends a probe, which can start no work. If the probe meets the same
// misfit at s.To and then succeeds at another interface, prove returns that
// one. Otherwise it returns s.To: the misfit was the agent's own answer, and
// for a while further ones are believed without a probe.
func (s *Search) prove(ctx context.Context, how misfit) Interface {
	suspected := wrongInterface{s.agent.key(), s.To}
	if at, ok := s.resolver.unproven.Get(suspected); ok && time.Since(at) < defaults.CardRetry {
		return s.To
	}
	probe := s.resolver.probe(ctx, s.agent, s.To, s.token)
	switch {
	case probe.To != s.To && probe.Err == nil && probe.firstMisfit == how:
		return probe.To
	case probe.To == s.To && (probe.Err == nil || probe.firstMisfit != fits): // a brief outage, or one user's bad token, proves nothing
		s.resolver.unproven.Add(suspected, time.Now().Round(0))
	}
	return s.To
}

// probe asks the agent for a task that does not exist.
func (r *Resolver) probe(ctx context.Context, a *Agent, to Interface, token string) Search {
	ctx, cancel := context.WithTimeout(ctx, defaults.CardTimeout)
	defer cancel()
	return r.call(ctx, a, to, a2a.GetTask, "00000000-0000-4000-8000-000000000000", token)
}

// mostTries allows for a wrong address and a wrong version.
const mostTries = 3

// next returns the interface to try after a misfit, or s.To if there is none.
func (s *Search) next(ctx context.Context, how misfit) Interface {
	a, to := s.agent, s.To
	if to.Binding == a2a.REST || to.Binding == a2a.GRPC && how != wrongVersion {
		return to
	}
	var offered routes
	if card, err := s.resolver.Public(ctx, *a, false); err == nil {
		offered = card.routes
	}
	other := a2a.V03
	if to.Version == a2a.V03 {
		other = a2a.V10
	}
	switch {
	case how == wrongAddress && to.URL != a.Endpoint:
		to.URL = a.Endpoint
	case how == wrongAddress:
		to.URL = cmp.Or(offered.to(to.Announced()).listed, to.URL)
	case to.Revision != "" && how == wrongVersion:
		to.Revision = ""
	case a.Protocol != "": // the settings leave no choice
	case offered.to(other).Version == other:
		to = offered.to(other).Interface
	case to.Tenant == "": // 0.3 has none, so the call would reach another tenant
		to.Version, to.Revision = other, ""
	}
	return to
}

// remember makes later calls start where this one ended, if its answer proves
// that they should. One caller must not be able to move the others to another
// version, and an agent may have its optional operations in only one.
func (s *Search) remember(ctx context.Context) {
	code, _ := s.Reply.Error.Get("code").Int()
	understood := s.Reply.Error.IsZero() || int(code) == refusal.TaskNotFound.RPC
	optional := !s.op.CarriesMessage() && s.op != a2a.GetTask
	if !understood || s.doubtful || optional && s.To.Announced() != s.tried[0].Announced() {
		return
	}
	for _, caller := range [...]a2a.Version{a2a.V03, a2a.V10, a2a.V11} {
		if declared, err := s.resolver.declared(ctx, *s.agent, caller); err == nil &&
			(declared == s.To || slices.Contains(s.tried, declared)) {
			s.resolver.corrections.Add(wrongInterface{s.agent.key(), declared}, correction{s.To, time.Now().Round(0)})
		}
	}
}
