package hop

import (
	"net/http"
	"strconv"

	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/protocol/jsonrpc"
	"github.com/hopgate/hopgate/shared/protocol/peer"
)

// statusHeader carries the 429 or 503 of a call that was turned away for now. JSON-RPC
// and streams answer that with HTTP 200, and a calling gateway cannot go by the
// body: an agent that has acted may be quoting the refusal of a call of its own.
const statusHeader = "X-Hopgate-Status"

func isWait(status int) bool {
	return status == http.StatusTooManyRequests || status == http.StatusServiceUnavailable
}

// respond returns the response that ends a hop.
func (h *hop) respond(in *arrival, reply jsonrpc.Reply, refused *refusal.Error) Response {
	response := in.respond(h.result.header, reply, refused)
	response.Status = h.result.status
	if refused != nil && refused.Retryable && isWait(refused.Status) && !h.outcome(nil).Counts() {
		response.Header = http.Header{statusHeader: {strconv.Itoa(refused.Status)}}
		if refused.RetryAfter > 0 {
			response.Header.Set("Retry-After", strconv.Itoa(refused.RetrySeconds()))
		}
	}
	return response
}

// statusOf returns the status that a peer's response has, or stands for.
func statusOf(response *peer.Response) int {
	if header := response.Header.Get(statusHeader); header != "" && response.Status == http.StatusOK {
		if meant, _ := strconv.Atoi(header); isWait(meant) {
			return meant
		}
	}
	return response.Status
}
