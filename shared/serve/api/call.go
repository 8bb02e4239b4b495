package api

import (
	"cmp"
	"maps"
	"net/http"

	"github.com/hopgate/hopgate/shared/base/memory"
	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/hop"
	"github.com/hopgate/hopgate/shared/protocol/a2a"
	"github.com/hopgate/hopgate/shared/protocol/a2a/translate"
	"github.com/hopgate/hopgate/shared/protocol/jsonrpc"
	"github.com/hopgate/hopgate/shared/workspace/registry"
)

// A binding is how one family of routes words its answers.
type binding interface {
	reply(jsonrpc.Reply) (status int, body rawjson.Value)
	refuse(_ a2a.Request, _ *refusal.Error, traceID string) (status int, body rawjson.Value)
	// failsByStatus reports whether a stream that fails before its first event
	// says so in a whole response, rather than in an event.
	failsByStatus() bool
}

// An exchange is one request on its way to an answer.
type exchange struct {
	binding
	w       http.ResponseWriter
	request a2a.Request
}

// serve runs a call through the pipeline and writes its answer.
func (s *Server) serve(w http.ResponseWriter, r *http.Request, b binding, body a2a.Request, malformed error) {
	x, request := exchange{b, w, body}, newRequest(r, body, malformed)
	if body.Op.Streams() {
		admitted, events := s.Pipeline.Stream(r.Context(), request)
		x.stream(admitted, events, memory.Reply(r.Context()))
	} else {
		x.write(s.Pipeline.Call(r.Context(), request))
	}
}

func newRequest(r *http.Request, body a2a.Request, malformed error) hop.Request {
	query := r.URL.Query()
	return hop.Request{
		Agent: r.PathValue("agent"), Header: r.Header, Body: body, Refresh: query.Get("refresh") == "true",
		Malformed: cmp.Or(checkHeaderSize(r.Header), malformed, translate.CheckVersion(r.Header, query)),
	}
}

// nameHop sets the headers by which the caller can find its hop.
func nameHop(w http.ResponseWriter, response hop.Response) {
	w.Header()[hop.TraceHeader] = []string{response.TraceID}
	w.Header()[hop.HopHeader] = []string{response.HopID}
}

// word returns a reply or a refusal in the caller's binding.
func (x exchange) word(response hop.Response) (status int, body rawjson.Value) {
	if response.Refusal != nil {
		return x.refuse(x.request, response.Refusal, response.TraceID)
	}
	return x.reply(response.Reply)
}

func (x exchange) write(response hop.Response) {
	nameHop(x.w, response)
	maps.Copy(x.w.Header(), response.Header)
	status, body := x.word(response)
	if response.Refusal != nil {
		setRefusalHeaders(x.w, response.Refusal, status)
	}
	writeJSON(x.w, status, body)
}

// forCaller serves an operation that needs a key with the scope, and answers JSON.
func forCaller[Out any](scope registry.Scope, run func(*Server, http.ResponseWriter, *http.Request, hop.Caller) (Out, error)) handler {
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
