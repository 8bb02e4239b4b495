package api

import (
	"cmp"
	"net/http"
	"runtime"

	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/hop"
	"github.com/hopgate/hopgate/shared/protocol/a2a"
	"github.com/hopgate/hopgate/shared/protocol/a2a/translate"
	"github.com/hopgate/hopgate/shared/workspace/registry"
)

// A binding is how one family of routes words its answers.
type binding interface {
	reply(a2a.Reply) (status int, body rawjson.Value)
	refuse(_ a2a.Request, _ *refusal.Error, traceID string) (status int, body rawjson.Value)
	// failsByStatus reports whether a stream that fails before its first event
	// says so in a whole response, rather than in an event.
	failsByStatus() bool
}

// An exchange is one request on its way to an answer.
type exchange struct {
	binding
	w       http.ResponseWriter
	hop     *hop.Hop
	request a2a.Request
}

// serve runs a call through the pipeline and writes its answer.
func (s *Server) serve(w http.ResponseWriter, r *http.Request, b binding, request a2a.Request, malformed error) {
	if x := s.begin(w, r, b, r.PathValue("agent"), request, malformed); request.Op.Streams() {
		x.stream(r.Context())
	} else if written := x.write(x.hop.Call(r.Context())); written >= largeReply {
		runtime.GC()
	}
}

// largeReply is the size from which a reply is collected at once. A collection
// that found it in use lets the heap grow to twice that, and the next large
// reply would be read beside this one's remains.
const largeReply = 4 << 20

func (s *Server) begin(w http.ResponseWriter, r *http.Request, b binding, agent string, request a2a.Request, malformed error) exchange {
	query := r.URL.Query()
	h := s.Pipeline.Begin(hop.Call{
		Agent: agent, Header: r.Header, Request: request, Refresh: query.Get("refresh") == "true",
		Malformed: cmp.Or(checkHeaderSize(r.Header), malformed, translate.CheckVersion(r.Header, query)),
	})
	w.Header()[hop.TraceHeader] = []string{h.TraceID}
	w.Header()[hop.HopHeader] = []string{h.ID}
	return exchange{b, w, h, request}
}

func (x exchange) write(reply a2a.Reply, refused *refusal.Error) (replyBytes int) {
	if refused != nil {
		x.writeRefusal(refused)
		return 0
	}
	x.hop.ReplyHeader(x.w.Header())
	status, body := x.reply(reply)
	writeJSON(x.w, status, body)
	return body.Len()
}

func (x exchange) writeRefusal(refused *refusal.Error) {
	status, body := x.refuse(x.request, refused, x.hop.TraceID)
	setRefusalHeaders(x.w, refused, status)
	writeJSON(x.w, status, body)
}

// forCaller serves an operation that needs a key with the scope, and answers JSON.
func forCaller[Out any](scope registry.Scope, run func(*Server, http.ResponseWriter, *http.Request, registry.Caller) (Out, error)) handler {
	return func(s *Server, w http.ResponseWriter, r *http.Request) {
		caller, err := s.Pipeline.Caller(r.Context(), r.Header, scope)
		var out Out
		if err == nil {
			out, err = run(s, w, r, caller)
		}
		if err != nil {
			writeError(w, r, err)
			return
		}
		w.Header().Set("Cache-Control", "private, no-cache")
		writeJSON(w, http.StatusOK, rawjson.Marshal(out))
	}
}
