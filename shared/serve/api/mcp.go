package api

import (
	"cmp"
	"maps"
	"net/http"
	"strings"

	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/base/sse"
	"github.com/hopgate/hopgate/shared/hop"
	"github.com/hopgate/hopgate/shared/protocol/mcp"
)

// serveMCP is the one endpoint of Streamable HTTP. The answer is plain JSON unless
// something has to reach the client before it.
func (s *Server) serveMCP(w http.ResponseWriter, r *http.Request) {
	data, readErr := ReadBody(w, r)
	body, parseErr := mcp.ParseRequest(r.Method, r.Header, data)
	request := hop.Request{
		Agent: r.PathValue("server"), Header: r.Header, Body: body, Malformed: cmp.Or(checkHeaderSize(r.Header), readErr, parseErr),
	}

	var stream *outlet
	if strings.Contains(strings.ToLower(strings.Join(r.Header["Accept"], ",")), sse.ContentType) {
		request.Interim = func(message hop.Response) bool {
			if stream == nil {
				nameHop(w, message)
				stream = newOutlet(w)
			}
			switch {
			case !message.Reply.Body.IsZero():
				return stream.send("message", message.Reply.Body, message.Header) == nil
			case body.Method == mcp.OpenStream && body.TakesEmptyEvents():
				// Nothing resumes from this ID, but Go's client gives up its session after six streams with no new one.
				return stream.write(nil, func(events *sse.Writer) error { return events.ID(message.HopID) }) == nil
			default:
				return stream.write(nil, (*sse.Writer).Heartbeat) == nil
			}
		}
	}
	response := s.Pipeline.Call(r.Context(), request)
	if failure, ok := body.InPlace(response.Refusal); ok {
		request.Body = failure
		if told := s.Pipeline.Call(r.Context(), request); told.Refusal == nil {
			response = told
		}
	}

	status, answer := wordMCP(body, response)
	if stream != nil {
		defer stream.close()
		if body.IsAnswered() && !answer.IsZero() {
			_ = stream.send("message", answer, nil) // the outcome is recorded; a caller that has left is told nothing
		}
		return
	}
	nameHop(w, response)
	if maps.Copy(w.Header(), response.Header); response.Refusal != nil {
		setRefusalHeaders(w, response.Refusal, status)
	}
	if status == http.StatusUnauthorized {
		s.pointToSignIn(w, r)
	}
	if answer.IsZero() {
		w.WriteHeader(status)
		return
	}
	writeJSON(w, status, answer)
}

func wordMCP(request mcp.Request, response hop.Response) (status int, body rawjson.Value) {
	switch status, body = http.StatusOK, response.Reply.Body; {
	case response.Refusal != nil:
		status, body = request.Refuse(response.Refusal, response.TraceID, response.Status)
	case response.Status != 0:
		status = response.Status
	case body.IsZero() && request.Method != mcp.EndSession:
		status = http.StatusAccepted
	}
	return status, body
}
