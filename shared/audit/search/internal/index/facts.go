// Package index holds the formats that make a chain searchable and countable.
// Everything in it is a function of the chain's lines, and it does no I/O.
package index

import (
	"bytes"
	"strconv"
	"time"

	"github.com/hopgate/hopgate/shared/audit"
)

// A Field is something that events can be found by. The numbers are part of the stored format.
type Field uint8

// The fields.
const (
	Type Field = iota
	Hop
	Session
	Trace
	Source
	Target
	Key
	Operator
	Code
	Decision // only of an event that ends a hop
	Ending   // [Yes] for an event that ends a hop
	fields
)

// Agent stands for either of Source and Target in a [Query].
const Agent = fields

// The values of Decision and Ending.
const (
	Allowed = "allowed"
	Held    = "held"
	Denied  = "denied"
	Failed  = "failed"
	Yes     = "yes"
)

var allowed, held, denied, failed, yes = []byte(Allowed), []byte(Held), []byte(Denied), []byte(Failed), []byte(Yes)

var agentError = []byte(audit.AgentError)

// Facts are what the index needs of an event. They point into its line, and
// strings stay as JSON spells them.
type Facts struct {
	Values [fields][]byte
	Time   time.Time

	status, latency, operation, approval, peerError []byte
	user, tokens, money, replayOf, peerStatus       []byte
}

// Read replaces the facts with those of an exported line. Decoding the line
// would cost more than sealing it. Of a malformed one it takes what it can.
func (f *Facts) Read(line []byte) {
	*f = Facts{}
	for len(line) > 2 && line[1] == '"' { // after a brace or a comma
		end := 2 + bytes.IndexByte(line[2:], '"')
		if end < 2 || end+2 >= len(line) || line[end+1] != ':' {
			break
		}
		name := line[2:end]
		var value []byte
		value, line = cutValue(line[end+2:])
		f.set(name, value)
	}
	if len(f.Values[Code]) == 0 && len(f.peerError) > 0 {
		f.Values[Code] = agentError
	}
	if decision := f.decide(); decision != nil {
		f.Values[Decision], f.Values[Ending] = decision, yes
	}
}

func (f *Facts) set(name, value []byte) {
	switch string(name) {
	case "type":
		f.Values[Type] = value
	case "hop_id":
		f.Values[Hop] = value
	case "session_id":
		f.Values[Session] = value
	case "trace_id":
		f.Values[Trace] = value
	case "source_agent":
		f.Values[Source] = value
	case "target_agent":
		f.Values[Target] = value
	case "key_id":
		f.Values[Key] = value
	case "operator":
		f.Values[Operator] = value
	case "error_code":
		f.Values[Code] = value
	case "time":
		_ = f.Time.UnmarshalText(value) // an event with no time is in no range
	case "status":
		f.status = value
	case "latency_ms":
		f.latency = value
	case "operation":
		f.operation = value
	case "approval_state":
		f.approval = value
	case "user":
		f.user = value
	case "tokens":
		f.tokens = value
	case "money_usd":
		f.money = value
	case "replay_of":
		f.replayOf = value
	case "peer_status":
		f.peerStatus = value
	case "peer_error_code":
		f.peerError = value
	}
}

func (f *Facts) decide() []byte {
	switch {
	case f.Is(audit.HopDenied):
		return denied
	case !f.Is(audit.HopResult) && !f.Is(audit.PushNotification):
		return nil
	case len(f.Values[Code]) == 0:
		return f.answered()
	case f.Is(audit.HopResult) || bytes.HasPrefix(f.status, []byte("5")):
		return failed
	}
	return denied
}

// answered returns the decision of a hop that ended with no error code. The
// caller of a message that stayed behind for approval is given a task, whatever
// becomes of the message.
func (f *Facts) answered() []byte {
	if len(f.approval) == 0 || !f.sendsWork() {
		return allowed
	}
	switch string(f.approval) {
	case "pending":
		return held
	case "refused", "cancelled":
		return denied
	}
	return allowed
}

// Is reports whether the event has the given type.
func (f *Facts) Is(kind audit.Type) bool { return string(f.Values[Type]) == string(kind) }

// Outcome reports whether the event answers an intent.
func (f *Facts) Outcome() bool { return f.Is(audit.HopResult) || f.Is(audit.HopDenied) }

// AsksForWork reports whether the event is of a message, a tool call or an admission.
func (f *Facts) AsksForWork() bool { return f.sendsWork() || string(f.operation) == "delegation/admit" }

func (f *Facts) sendsWork() bool {
	switch string(f.operation) {
	case "message/send", "message/stream", "tools/call", "resources/read", "prompts/get":
		return true
	}
	return false
}

// Supports reports whether the event is of a call that only goes with others: a request
// for an agent's card, or MCP's handshake, lists, pings, notifications and listening.
func (f *Facts) Supports() bool {
	switch string(f.operation) {
	case "agent/getAuthenticatedExtendedCard", "initialize", "server/discover", "ping", "logging/setLevel", "completion/complete",
		"tools/list", "prompts/list", "resources/list", "resources/templates/list", "resources/subscribe", "resources/unsubscribe",
		"subscriptions/listen", "session/listen", "session/end", "response":
		return true
	}
	return bytes.HasPrefix(f.operation, []byte("notifications/"))
}

// Routine reports whether the event ends a supporting call that went well. A client
// that tries the newest revision of MCP on an older server expects to be turned down.
func (f *Facts) Routine() bool {
	if string(f.operation) == "server/discover" && (len(f.peerError) > 0 || string(f.peerStatus) == "400") {
		return true
	}
	return string(f.Values[Decision]) == Allowed && f.Supports()
}

// Unknown reports whether the event is the outcome that upkeep gave a dead hop.
func (f *Facts) Unknown() bool {
	return f.Is(audit.HopResult) && string(f.Values[Code]) == audit.OutcomeUnknown
}

func (f *Facts) latencyMillis() float64 {
	millis, _ := strconv.ParseFloat(string(f.latency), 64) // zero is left out
	return millis
}

// cutValue splits off the JSON value that text starts with, without a string's quotation marks.
func cutValue(text []byte) (value, rest []byte) {
	if text[0] == '"' {
		return cutString(text)
	}
	depth := 0
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '"':
			_, rest := cutString(text[i:])
			i = len(text) - len(rest) - 1
		case '{', '[':
			depth++
		case '}', ']':
			if depth--; depth < 0 {
				return text[:i], nil
			}
		case ',':
			if depth == 0 {
				return text[:i], text[i:]
			}
		}
	}
	return nil, nil
}

func cutString(text []byte) (value, rest []byte) {
	for end := 0; ; {
		next := bytes.IndexByte(text[end+1:], '"')
		if next < 0 {
			return nil, nil
		}
		end += 1 + next
		escapes := 0
		for text[end-1-escapes] == '\\' {
			escapes++
		}
		if escapes%2 == 0 {
			return text[1:end], text[end+1:]
		}
	}
}
