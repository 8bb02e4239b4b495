// Package mcp knows the wire format of the Model Context Protocol over Streamable
// HTTP: the stateless revision 2026-07-28, and the earlier ones with sessions.
//
// Nothing is translated. This package reads the few fields that governance needs,
// and leaves the rest exactly as it came.
package mcp

import (
	"slices"
	"strings"

	"github.com/hopgate/hopgate/shared/protocol/call"
)

// A Method is what a client's message does, as policies and audit events name it.
type Method string

// The methods that the gateway treats apart.
const (
	CallTool     Method = "tools/call"
	ReadResource Method = "resources/read"
	GetPrompt    Method = "prompts/get"

	ListTools     Method = "tools/list"
	ListResources Method = "resources/list"
	ListTemplates Method = "resources/templates/list"
	ListPrompts   Method = "prompts/list"

	GetTask    Method = "tasks/get"
	TaskResult Method = "tasks/result"
	UpdateTask Method = "tasks/update"
	CancelTask Method = "tasks/cancel"
	ListTasks  Method = "tasks/list"

	Initialize Method = "initialize"
	Discover   Method = "server/discover"
	Complete   Method = "completion/complete"
	Subscribe  Method = "resources/subscribe"
	Listen     Method = "subscriptions/listen"
	Cancelled  Method = "notifications/cancelled"
)

// Names for the messages that have no method, or one that is not known.
const (
	OpenStream   Method = "session/listen" // a GET
	EndSession   Method = "session/end"    // a DELETE
	Response     Method = "response"       // to a request from the server
	Notification Method = "notifications/other"
)

// kinds has every method that a client may name, besides notifications of its own.
// Any other could do anything, so no rule could judge it.
var kinds = map[Method]call.Kind{
	CallTool: call.Send, ReadResource: call.Send, GetPrompt: call.Send,
	GetTask: call.Get, TaskResult: call.Get, UpdateTask: call.Input, CancelTask: call.Cancel, ListTasks: call.List,
	Listen: call.Listen,

	Initialize: call.Support, Discover: call.Support, "ping": call.Support, "logging/setLevel": call.Support,
	ListTools: call.Support, ListResources: call.Support, ListTemplates: call.Support, ListPrompts: call.Support,
	Complete: call.Support, Subscribe: call.Support, "resources/unsubscribe": call.Support,

	Cancelled: call.Support, "notifications/initialized": call.Support, "notifications/progress": call.Support,
	"notifications/roots/list_changed": call.Support, "notifications/tasks/status": call.Support,
}

// Kind returns what a message of the method is for. It is zero for an unknown method.
func (m Method) Kind() call.Kind {
	switch m {
	case OpenStream:
		return call.Listen
	case Response:
		return call.Input
	case EndSession, Notification:
		return call.Support
	default:
		return kinds[m]
	}
}

// Supports reports whether the method only goes with tool calls: it asks for no work, and is not about a task.
func (m Method) Supports() bool {
	return m == Response || m.Kind() == call.Support || m.Kind() == call.Listen
}

func (m Method) isNotification() bool { return strings.HasPrefix(string(m), "notifications/") }

// nameMember returns the parameter that names what the method acts on, or "".
func (m Method) nameMember() string {
	switch m {
	case CallTool, GetPrompt:
		return "name"
	case ReadResource, Subscribe:
		return "uri"
	case GetTask, TaskResult, UpdateTask, CancelTask:
		return "taskId"
	default:
		return ""
	}
}

// Stateless is the first revision that has no sessions.
const Stateless = "2026-07-28"

var revisions = []string{"2025-03-26", "2025-06-18", "2025-11-25", Stateless}

// Protocol begins the name of each revision in audit events.
const Protocol = "mcp"

// IsProtocol reports whether the name of a call's protocol is one of MCP's.
func IsProtocol(name string) bool { return strings.HasPrefix(name, Protocol) }

// protocolOf gives a caller's text no place in the record unless it is a known revision.
func protocolOf(revision string) string {
	if !slices.Contains(revisions, revision) {
		return Protocol
	}
	return Protocol + "/" + revision
}

// The members of _meta that the protocol defines.
const (
	metaRevision     = "io.modelcontextprotocol/protocolVersion"
	metaCapabilities = "io.modelcontextprotocol/clientCapabilities"
	metaClient       = "io.modelcontextprotocol/clientInfo"
	metaRelatedTask  = "io.modelcontextprotocol/related-task"

	tasksExtension = "io.modelcontextprotocol/tasks"
)

// IsOwnMeta reports whether a member of _meta is the protocol's own.
func IsOwnMeta(name string) bool {
	return name == "progressToken" || strings.HasPrefix(name, "io.modelcontextprotocol/")
}
