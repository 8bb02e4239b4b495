package function

import (
	"context"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/deploy/aws/emf"
	"github.com/hopgate/hopgate/shared/deploy/gateway"
)

// Observe publishes a hop's metrics in its one log line.
func Observe(ctx context.Context, outcome *audit.Event, cause error) {
	samples := []emf.Sample{emf.Latency.Of(outcome.LatencyMillis)}
	switch code := outcome.Failure(); {
	case code == "":
	case code == refusal.StoreUnavailable.Code, code == refusal.OutcomeLost.Code, code == refusal.Internal.Code:
		samples = append(samples, emf.Faults.Of(1))
	case code == audit.AgentError, outcome.Status == refusal.PeerFailed.Status, outcome.Status == refusal.PeerTimeout.Status:
		samples = append(samples, emf.PeerFailures.Of(1))
	default:
		samples = append(samples, emf.Denied.Of(1))
	}
	gateway.LogHop(emf.With(ctx, samples...), outcome, cause)
}
