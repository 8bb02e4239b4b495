package mcp

import (
	"cmp"
	"net/http"
	"strings"
	"unicode"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/protocol/call"
	"github.com/hopgate/hopgate/shared/protocol/jsonrpc"
)

// A Request is one message from a client, or the GET or DELETE of a session.
type Request struct {
	Method   Method
	Revision string        // that the client names; it can be empty
	Body     rawjson.Value // the whole JSON-RPC envelope

	// Members of Body, found once.
	ID, Params      rawjson.Value
	Name            string // of the tool, prompt, resource or task
	Arguments, Meta rawjson.Value
	State           rawjson.Value // that the server gave out with a request for input
	inputs          rawjson.Value // the answers to that request
	asTask          bool          // in 2025-11-25, the client asks for a task
}

var (
	ofEnvelope = []string{"jsonrpc", "id", "method", "params", "result", "error"}
	ofParams   = []string{"name", "uri", "taskId", "arguments", "_meta", "requestState", "inputResponses", "task"}
)

// NewRequest returns a request of the gateway's own.
func NewRequest(method Method, revision string, id, params rawjson.Value) Request {
	if revision >= Stateless {
		capabilities := rawjson.EmptyObject.With(rawjson.EmptyObject, "extensions", tasksExtension)
		params = params.With(rawjson.String(revision), "_meta", metaRevision).With(capabilities, "_meta", metaCapabilities)
	}
	return Request{Method: method, Revision: revision}.WithBody(jsonrpc.NewRequest(id, string(method), params))
}

// WithBody returns the request with an edited envelope.
func (r Request) WithBody(body rawjson.Value) Request {
	r.Body = body
	r.setParams(body.Get("params"))
	r.ID = body.Get("id")
	return r
}

// WithParam returns the request with the parameter at path set, or removed if
// value is absent.
func (r Request) WithParam(value rawjson.Value, path ...string) Request {
	r.setParams(r.Params.With(value, path...))
	r.Body = r.Body.With(r.Params, "params")
	return r
}

func (r *Request) setParams(object rawjson.Value) rawjson.Picked {
	params := rawjson.Pick(object, ofParams)
	r.Params, r.Arguments, r.Meta = object, params.Get("arguments"), params.Get("_meta")
	r.State, r.inputs, r.asTask = params.Get("requestState"), params.Get("inputResponses"), params.Get("task").IsSet()
	if member := r.Method.nameMember(); member != "" {
		r.Name = params.Get(member).Text()
	}
	return params
}

// ParseRequest reads an HTTP request to an MCP endpoint. It keeps data. With an
// error, the Request holds whatever could be learnt, so that the refusal can suit the caller.
func ParseRequest(httpMethod string, header http.Header, data []byte) (r Request, err error) {
	r.Revision = header.Get(RevisionHeader)
	switch httpMethod {
	case http.MethodGet, http.MethodHead:
		r.Method = OpenStream
	case http.MethodDelete:
		r.Method = EndSession
	default:
		err = r.parse(data)
	}
	if err == nil {
		err = r.checkHeader(header)
	}
	return r, err
}

func (r *Request) parse(data []byte) (err error) {
	if r.Body, err = jsonrpc.ParseOne(data); err != nil {
		return err
	}
	envelope := rawjson.Pick(r.Body, ofEnvelope)
	id, method := envelope.Get("id"), envelope.Get("method")
	if id.IsString() || id.IsNumber() {
		r.ID = id
	}
	named, responds := Method(method.Text()), !envelope.Get("result").IsZero() || !envelope.Get("error").IsZero()
	switch {
	case envelope.Get("jsonrpc") != jsonrpc.Version:
		return refusal.InvalidRequest.New(`jsonrpc must be "2.0"`)
	case envelope.Twice != "":
		return jsonrpc.Unambiguous(&envelope, "the request")
	case responds && method.IsZero() && envelope.Get("params").IsZero():
		r.Method = Response
		return nil
	case responds, named == "":
		return refusal.InvalidRequest.New("a message must have either a method or an answer")
	case kinds[named] != 0:
		r.Method = named
	case named.isNotification() && id.IsZero():
		r.Method = Notification
	default:
		r.readRevision(envelope.Get("params").Get("_meta"))
		return refusal.MethodNotFound.New("the method is not one of MCP's that the gateway can govern")
	}

	params := r.setParams(envelope.Get("params"))
	r.readRevision(r.Meta)
	switch {
	case r.Method.isNotification() && !id.IsZero():
		return refusal.InvalidRequest.New("a notification has no id")
	case !r.Method.isNotification() && r.ID.IsZero(): // a server might act on it, and nobody would hear
		return refusal.InvalidRequest.New("id must be a string or a number")
	case r.IsStateless() && (r.Method == Subscribe || r.Method == TaskResult || r.Method == ListTasks): // whatever they name
		return refusal.MethodNotFound.New("the method was removed in revision %s", Stateless)
	case params.Twice != "":
		return jsonrpc.Unambiguous(&params, "params")
	}
	return r.validate()
}

// readRevision takes the revision from _meta. A server with sessions reads only the header.
// Without one it never sees what _meta names, and might refuse that from the gateway later.
func (r *Request) readRevision(meta rawjson.Value) {
	if named := meta.Get(metaRevision).Text(); named == Stateless || named != "" && r.Revision != "" {
		r.Revision = named
	}
}

// validate checks the parameters that the gateway decides on. Each must have the
// right type and one spelling: otherwise the gateway could check one value and the
// server act on another. The rest is the server's to judge.
func (r *Request) validate() error {
	for _, member := range [...]struct {
		path  string
		value rawjson.Value
	}{{"params", r.Params}, {"params.arguments", r.Arguments}, {"params._meta", r.Meta}} {
		if member.value.IsSet() && !member.value.IsObject() {
			return refusal.InvalidParams.New("%s must be an object", member.path)
		}
	}
	if twice := r.ambiguous(); twice != "" {
		return refusal.InvalidJSON.New("params has a duplicate key: %q under two spellings", twice)
	}
	switch member := r.Method.nameMember(); {
	case member == "":
	case strings.TrimSpace(r.Name) == "" || strings.ContainsFunc(r.Name, unicode.IsControl):
		return refusal.InvalidParams.New("params.%s must be a string, without control characters", member)
	case member != "uri" && !call.IsIdentifier(r.Name):
		return refusal.InvalidParams.New("params.%s must be at most %d bytes", member, defaults.MaxIdentifierBytes)
	}
	if len(r.TaskIDs()) > defaults.MaxTaskReferences {
		return refusal.InvalidParams.New("a request can name at most %d tasks", defaults.MaxTaskReferences)
	}
	return nil
}

// ambiguous returns a member below the parameters that servers could read in two ways, or "".
func (r *Request) ambiguous() string {
	twice := cmp.Or(r.Meta.Ambiguous("delegation", "baggage", metaRevision, metaRelatedTask),
		r.Meta.Get(metaRelatedTask).Ambiguous("taskId"))
	if r.Method.Kind() == call.Send {
		return twice
	}
	return cmp.Or(twice, r.Params.Ambiguous("ref", "notifications", "cursor", "requestId"),
		r.Params.Get("ref").Ambiguous("type", "name", "uri"), r.Params.Get("notifications").Ambiguous("taskIds", "resourceSubscriptions"))
}

// IsStateless reports whether the client speaks a revision without sessions.
func (r Request) IsStateless() bool { return r.Revision >= Stateless }

// TakesEmptyEvents reports whether the client's revision has events that only carry an ID.
func (r Request) TakesEmptyEvents() bool { return r.Revision >= "2025-11-25" }

// IsAnswered reports whether the request gets a JSON-RPC response, and not only an HTTP status.
func (r Request) IsAnswered() bool { return r.Method != Response && !r.ID.IsZero() }

// HTTPMethod returns how the request is sent.
func (r Request) HTTPMethod() string {
	switch r.Method {
	case OpenStream:
		return http.MethodGet
	case EndSession:
		return http.MethodDelete
	default:
		return http.MethodPost
	}
}
