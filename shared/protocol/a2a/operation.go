// Package a2a knows the wire formats of the Agent2Agent protocol.
//
// Inside the gateway every call is a JSON-RPC envelope of one protocol
// version, held as text. This package reads the few fields that governance
// needs and leaves the rest exactly as it came.
package a2a

import (
	"cmp"
	"strings"

	"github.com/hopgate/hopgate/shared/base/field"
)

// A Version is a wire format of the protocol. Revisions of 1.0 only add fields,
// which pass through as they are, so V10 stands for those too.
type Version string

// The versions that the gateway speaks.
const (
	V03 Version = "0.3"
	V10 Version = "1.0"
)

// V11 is the revision of 1.0 that a caller can ask for and a card can offer. It
// serves only to agree on a version; no Request has it.
const V11 Version = "1.1"

// Values implements [field.Enum].
func (Version) Values() []Version { return []Version{V03, V10} }

// UnmarshalText reads a version, with or without a patch number.
func (v *Version) UnmarshalText(text []byte) error {
	named := Named(string(text))
	if named == V11 {
		named = V10
	}
	return field.Choose(v, []byte(named))
}

// Named returns the major and minor numbers of a version as it is written, such
// as "v1" or "0.3.0". The result need not be one that the gateway speaks.
func Named(text string) Version {
	major, rest, _ := strings.Cut(strings.TrimPrefix(strings.TrimSpace(text), "v"), ".")
	minor, _, _ := strings.Cut(rest, ".")
	if major == "1" {
		minor = cmp.Or(minor, "0")
	}
	return Version(strings.TrimSuffix(major+"."+minor, "."))
}

// A Binding is a way of carrying the protocol over HTTP.
type Binding string

// The bindings, as Agent Cards name them.
const (
	JSONRPC Binding = "JSONRPC"
	REST    Binding = "HTTP+JSON"
	GRPC    Binding = "GRPC"
)

// Values implements [field.Enum].
func (Binding) Values() []Binding { return []Binding{JSONRPC, REST, GRPC} }

// UnmarshalText reads a binding.
func (b *Binding) UnmarshalText(text []byte) error { return field.Choose(b, text) }

// An Operation is one call of the protocol, in whichever version. Its value is
// the 0.3 method name, which policies and audit events use too.
type Operation string

// The operations.
const (
	Send         Operation = "message/send"
	Stream       Operation = "message/stream"
	GetTask      Operation = "tasks/get"
	ListTasks    Operation = "tasks/list"
	CancelTask   Operation = "tasks/cancel"
	Resubscribe  Operation = "tasks/resubscribe"
	SetPush      Operation = "tasks/pushNotificationConfig/set"
	GetPush      Operation = "tasks/pushNotificationConfig/get"
	ListPush     Operation = "tasks/pushNotificationConfig/list"
	DeletePush   Operation = "tasks/pushNotificationConfig/delete"
	ExtendedCard Operation = "agent/getAuthenticatedExtendedCard"
)

var methods10 = map[Operation]string{
	Send:         "SendMessage",
	Stream:       "SendStreamingMessage",
	GetTask:      "GetTask",
	ListTasks:    "ListTasks",
	CancelTask:   "CancelTask",
	Resubscribe:  "SubscribeToTask",
	SetPush:      "CreateTaskPushNotificationConfig",
	GetPush:      "GetTaskPushNotificationConfig",
	ListPush:     "ListTaskPushNotificationConfigs",
	DeletePush:   "DeleteTaskPushNotificationConfig",
	ExtendedCard: "GetExtendedAgentCard",
}

// Method returns the operation's JSON-RPC method in version v.
func (op Operation) Method(v Version) string {
	if v == V10 {
		return methods10[op]
	}
	return string(op)
}

// CarriesMessage reports whether the operation hands the peer new work.
func (op Operation) CarriesMessage() bool { return op == Send || op == Stream }

// Streams reports whether the operation is answered by a stream of events.
func (op Operation) Streams() bool { return op == Stream || op == Resubscribe }

// ConfiguresPush reports whether the operation is one of the four push calls.
func (op Operation) ConfiguresPush() bool {
	return op == SetPush || op == GetPush || op == ListPush || op == DeletePush
}

func lookUpMethod(method string) (op Operation, v Version, ok bool) {
	if _, ok := methods10[Operation(method)]; ok {
		return Operation(method), V03, true
	}
	for op, name := range methods10 {
		if name == method {
			return op, V10, true
		}
	}
	return "", "", false
}
