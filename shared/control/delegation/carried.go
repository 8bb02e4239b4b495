package delegation

import (
	"context"
	"errors"

	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/control/delegation/chain"
)

// chainInBaggage returns the token in the call's baggage that was sent to the
// caller, or "". Instrumentation passes baggage on everywhere, so one that was meant
// for another agent is no fault. One that has expired, or whose key cannot be read
// now, is returned, so that the call is refused as it would be with the header.
func (s *Step) chainInBaggage(ctx context.Context) string {
	for _, token := range chain.InBaggage(s.call.Header) {
		_, err := s.guard.mint.Decrypt(ctx, token, s.Workspace, s.call.caller().Agent, s.call.Time)
		if !errors.Is(err, refusal.ChainInvalid) {
			return token
		}
	}
	return ""
}

// Trace returns the trace ID of the chain that the call came with, or "".
func (s *Step) Trace() string {
	if s == nil {
		return ""
	}
	return s.Chain.Trace
}

// SetTrace sets the trace ID that the hop's own chain will carry.
func (s *Step) SetTrace(id string) {
	if s != nil {
		s.Chain.Trace = id
	}
}
