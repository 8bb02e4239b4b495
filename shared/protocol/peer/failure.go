package peer

import (
	"compress/flate"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"net"
	"strings"
	"syscall"

	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/port/egress"
)

// ErrNotSent is among the causes of a refusal that came before any attempt to
// connect to the agent.
var ErrNotSent = errors.New("the call was not sent")

// NotSent returns the refusal in err with [ErrNotSent] among its causes.
func NotSent(err error) error {
	refused := *refusal.From(err) // a signer's may be shared
	return refused.Because(errors.Join(ErrNotSent, refused.Cause))
}

var errIdle = errors.New("idle timeout")

// A party is the far end of a connection, as a refusal names it.
type party string

const (
	theAgent  party = "agent"
	theIssuer party = "token issuer"
)

// failure turns an error of the network into a refusal.
func failure(ctx context.Context, err error, who party) *refusal.Error {
	switch {
	case errors.Is(err, egress.ErrNotHTTPS):
		return refusal.EndpointNotHTTPS.New("%v", err)
	case errors.Is(err, egress.ErrAddress), errors.Is(err, egress.ErrURL):
		return refusal.EgressDenied.New("%v", err)
	case ctx.Err() != nil:
		return interruption(ctx, who)
	case errors.Is(err, egress.ErrUnreachable):
		return refusal.PeerUnreachable.New("%v", err)
	case refusesCertificate(err):
		return refusal.PeerAuthFailed.New("the %s wants a client certificate that it trusts", who)
	case errors.Is(err, io.ErrUnexpectedEOF):
		return refusal.PeerFailed.New("the %s's answer was cut short", who).Because(io.ErrUnexpectedEOF)
	case errors.Is(err, io.EOF), errors.Is(err, syscall.ECONNRESET), errors.Is(err, syscall.EPIPE):
		return refusal.PeerFailed.New("the %s closed the connection", who)
	case errors.Is(err, gzip.ErrHeader), errors.Is(err, gzip.ErrChecksum), errors.As(err, new(flate.CorruptInputError)):
		return refusal.PeerFailed.New("the %s's answer is not valid gzip", who)
	}
	return refusal.PeerFailed.New("the connection broke, or the answer was not HTTP with headers of a usual size")
}

// interruption returns why ctx ended, or nil if it has not.
func interruption(ctx context.Context, who party) *refusal.Error {
	switch {
	case ctx.Err() == nil:
		return nil
	case errors.Is(context.Cause(ctx), errIdle):
		return refusal.PeerTimeout.New("the %s went silent for too long", who)
	case errors.Is(ctx.Err(), context.DeadlineExceeded), errors.Is(context.Cause(ctx), context.DeadlineExceeded):
		return refusal.PeerTimeout.New("the %s did not finish answering in time", who)
	}
	return refusal.CallerGone.New("the call was cancelled")
}

// refusesCertificate recognises the alerts of TLS 1.3, where a server judges
// the client after the client's side of the handshake is over. crypto/tls
// gives received alerts no exported type.
func refusesCertificate(err error) bool {
	op, ok := errors.AsType[*net.OpError](err)
	return ok && op.Op == "remote error" && strings.Contains(op.Err.Error(), "certificate")
}
