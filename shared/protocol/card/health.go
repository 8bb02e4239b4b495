package card

import (
	"context"
	"errors"
	"time"

	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/protocol/a2a"
	"github.com/hopgate/hopgate/shared/protocol/peer"
)

// Health is the outcome of a check, for an operator.
type Health struct {
	Healthy       bool      `json:"healthy"`
	Problem       string    `json:"problem,omitzero"`
	LatencyMillis float64   `json:"latency-ms"`
	Interface     Interface `json:"interface,omitzero"`
	Protocol      string    `json:"protocol,omitzero"` // of a tool server, which has no interface and no card

	Trust       Trust  `json:"trust,omitzero"`
	CardProblem string `json:"card-problem,omitzero"` // an agent can take calls without a card
	AuthFinding string `json:"auth-finding,omitzero"`
}

// Check fetches the agent's card afresh, then asks it for a task that does not
// exist, as a hop would. Any A2A answer shows that the address, the protocol
// and the credential work. A delegated agent has only its card to show.
func (r *Resolver) Check(ctx context.Context, a Agent) (h Health) {
	start := time.Now()
	e := r.lookUp(ctx, &a, true)
	err := e.err
	if err == nil {
		h.Trust, h.AuthFinding = e.card.Trust, e.card.Finding(a)
		_, err = a.accept(e)
	}
	if err != nil {
		h.CardProblem = err.Error()
	}
	if !errors.Is(err, refusal.CardNotTrusted) {
		cardErr := err
		if h.Interface, err = r.Interface(ctx, a, a2a.V10); err == nil && a.Auth.Mode == peer.Delegated {
			err = cardErr
		} else if err == nil {
			h.Interface, err = verdict(r.probe(ctx, &a, h.Interface, ""))
		}
	}
	if h.Healthy = err == nil; !h.Healthy {
		h.Problem = err.Error()
	}
	h.LatencyMillis = float64(time.Since(start).Microseconds()) / 1000
	return h
}

// verdict returns the interface that answered a probe, and what is wrong with the answer.
func verdict(answer Search) (Interface, error) {
	switch code, _ := answer.Reply.Error.Get("code").Int(); int(code) {
	case refusal.MethodNotFound.RPC, refusal.VersionUnsupported.RPC:
		return answer.To, refusal.PeerInvalidReply.New("the agent does not know A2A %s's call to get a task", answer.To.Version)
	case refusal.Unauthenticated.RPC:
		return answer.To, refusal.PeerAuthFailed.New("the agent refused the credential")
	}
	return answer.To, answer.Err
}
