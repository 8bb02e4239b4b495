package registry

import (
	"cmp"
	"time"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/field"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/protocol/call"
)

// Limits bound what a caller can send.
type Limits struct {
	MaxMessageLength *int `json:"max-message-length,omitzero"` // zero for no limit
	MaxOpenCalls     int  `json:"max-open-calls,omitzero"`
	MaxPlainCalls    int  `json:"max-plain-calls,omitzero"`
}

// PlainCalls returns the most calls, other than streams and holds, that can be
// in flight at once.
func (l Limits) PlainCalls() int { return cmp.Or(l.MaxPlainCalls, defaults.MaxPlainCalls) }

// OpenCalls returns the most streams and holds that can be open at once.
func (l Limits) OpenCalls() int { return cmp.Or(l.MaxOpenCalls, defaults.MaxOpenCalls) }

// MessageLength returns the most characters of text in a message, or zero.
func (l Limits) MessageLength() int { return field.Or(l.MaxMessageLength, defaults.MaxMessageLength) }

// CheckSize refuses a message that has too much text.
func (l Limits) CheckSize(content call.Content) error {
	limit := l.MessageLength()
	if limit == 0 || content.Size() <= limit { // a character takes at least a byte
		return nil
	}
	if length := content.TextLength(); length > limit {
		return refusal.MessageTooLarge.New("the message has %d characters of text, and the limit is %d", length, limit)
	}
	return nil
}

// ResponseLimits bound what a peer can answer.
type ResponseLimits struct {
	MaxBodyBytes   int64 `json:"max-body-bytes,omitzero"`
	MaxStreamBytes int64 `json:"max-stream-bytes,omitzero"`
}

// Body returns the most bytes in a whole answer.
func (l ResponseLimits) Body() int64 { return cmp.Or(l.MaxBodyBytes, defaults.MaxBodyBytes) }

// Stream returns the most bytes in a stream.
func (l ResponseLimits) Stream() int64 { return cmp.Or(l.MaxStreamBytes, defaults.MaxStreamBytes) }

// Streaming governs streams.
type Streaming struct {
	Enabled            *bool `json:"enabled,omitzero"`
	IdleTimeoutSeconds int   `json:"idle-timeout-seconds,omitzero"`
}

// On reports whether the workspace takes streams.
func (s Streaming) On() bool { return field.Or(s.Enabled, true) }

// IdleTimeout returns how long a peer's stream can be silent.
func (s Streaming) IdleTimeout() time.Duration {
	return cmp.Or(time.Duration(s.IdleTimeoutSeconds)*time.Second, defaults.StreamIdleTimeout)
}
