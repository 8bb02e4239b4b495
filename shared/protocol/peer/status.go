package peer

import (
	"errors"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/port/webhook"
)

// ErrNotTaken is the cause of a refusal whose HTTP status says that the agent
// did not act on the call.
var ErrNotTaken = errors.New("the agent did not take the call")

// A statusMeaning is what an HTTP status says of a call. Its kind says whether a retry can help.
type statusMeaning struct {
	kind  *refusal.Kind
	taken bool   // the agent may have acted
	note  string // what follows the status in the refusal
}

const (
	notTaken   = false
	maybeTaken = true

	noRedirects   = ", and redirects are not followed"
	badCredential = " to the credential presented"

	hopHeader = "X-Hopgate-Hop-Id" // in every answer of another Hopgate

	statusOverloaded = 529 // in no standard, but some model providers and hosts send it
)

// statuses is the one table of what a peer's HTTP status means. A status that it
// lacks means what the first of its class does, as RFC 9110 has it.
var statuses = map[int]statusMeaning{
	http.StatusMultipleChoices: {refusal.PeerRedirect, notTaken, noRedirects},
	http.StatusFound:           {refusal.PeerRedirect, maybeTaken, noRedirects}, // these two can point to a POST's result
	http.StatusSeeOther:        {refusal.PeerRedirect, maybeTaken, noRedirects},

	http.StatusBadRequest:            {refusal.PeerRejected, notTaken, ""},
	http.StatusUnauthorized:          {refusal.PeerAuthFailed, notTaken, badCredential},
	http.StatusForbidden:             {refusal.PeerAuthFailed, notTaken, badCredential},
	http.StatusNotFound:              {refusal.PeerRejected, notTaken, ", so its endpoint may be wrong"},
	http.StatusMethodNotAllowed:      {refusal.PeerRejected, notTaken, ", so its endpoint may be wrong"},
	http.StatusProxyAuthRequired:     {refusal.PeerAuthFailed, notTaken, badCredential},
	http.StatusRequestTimeout:        {refusal.PeerUnavailable, notTaken, ""},
	http.StatusRequestEntityTooLarge: {refusal.PeerRejected, notTaken, ", so the call is too large for it"},
	http.StatusMisdirectedRequest:    {refusal.PeerUnavailable, notTaken, ""},
	http.StatusLocked:                {refusal.PeerUnavailable, notTaken, ""},
	http.StatusFailedDependency:      {refusal.PeerFailed, maybeTaken, ""}, // AgentCore's answer when the agent itself fails
	http.StatusTooEarly:              {refusal.PeerUnavailable, notTaken, ""},
	http.StatusTooManyRequests:       {refusal.PeerBusy, notTaken, ""},

	http.StatusInternalServerError:           {refusal.PeerFailed, maybeTaken, ""},
	http.StatusNotImplemented:                {refusal.PeerRejected, notTaken, ""},
	http.StatusServiceUnavailable:            {refusal.PeerUnavailable, notTaken, ""},
	http.StatusGatewayTimeout:                {refusal.PeerTimeout, maybeTaken, ""},
	http.StatusHTTPVersionNotSupported:       {refusal.PeerRejected, notTaken, ""},
	http.StatusNetworkAuthenticationRequired: {refusal.PeerAuthFailed, notTaken, badCredential},
	statusOverloaded:                         {refusal.PeerUnavailable, notTaken, ""},
}

// Refusal is [StatusRefusal] in the words of the response's binding.
func (r *Response) Refusal(now time.Time) *refusal.Error {
	refused := StatusRefusal(r.Status, r.Header, now)
	if r.GRPCStatus != "" {
		refused.Detail = strings.Replace(refused.Detail, "HTTP "+strconv.Itoa(r.Status), "gRPC status "+r.GRPCStatus, 1)
	}
	return refused
}

// StatusRefusal returns what a status other than 2xx means, with the wait that
// the header asks for if a retry can help.
func StatusRefusal(status int, header http.Header, now time.Time) *refusal.Error {
	m, listed := statuses[status]
	if !listed {
		m, listed = statuses[status/100*100]
	}
	if !listed {
		m = statuses[http.StatusInternalServerError]
	}
	if status == http.StatusForbidden && header.Get(hopHeader) != "" {
		// Another Hopgate also answers 403 when its agent has acted and it withholds the reply.
		m.taken, m.note = maybeTaken, " from its own gateway, which refused the call or withheld the reply"
	}
	wait := min(webhook.RetryAfter(header.Get("Retry-After"), now), defaults.LongestPeerWait)
	if m.kind == refusal.PeerRejected && wait > 0 && (status == http.StatusConflict || status == http.StatusRequestEntityTooLarge) {
		m = statuses[http.StatusServiceUnavailable] // the wait says that the condition will pass
	}
	refused := m.kind.New("the agent answered HTTP %d%s", status, m.note)
	if refused.Retryable {
		refused.RetryAfter = wait
	}
	if !m.taken {
		refused.Cause = ErrNotTaken
	}
	return refused
}
