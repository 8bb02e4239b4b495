package integration

import (
	"cmp"
	"fmt"
	"iter"
	"net/http"
	"strings"

	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/base/sse"
)

// Events of a 0.3 stream about the task t.
const (
	working  = `{"kind":"task","id":"t","contextId":"c","status":{"state":"working"}}`
	finished = `{"kind":"status-update","taskId":"t","contextId":"c","status":{"state":"completed"},"final":true}`
)

func chunk(text string) string {
	return `{"kind":"artifact-update","taskId":"t","contextId":"c","append":true,"artifact":{"artifactId":"a","parts":[` + textPart(text) + `]}}`
}

var helloStream = strings.Replace(hello, "message/send", "message/stream", 1)

// emit writes results as events, and returns how many bytes that took.
func (c peerCall) emit(w http.ResponseWriter, results ...string) (size int) {
	w.Header().Set("Content-Type", "text/event-stream")
	for _, result := range results {
		n, _ := fmt.Fprintf(w, "data: {\"jsonrpc\":\"2.0\",\"id\":%s,\"result\":%s}\n\n", c.body.Get("id"), result)
		size += n
	}
	_ = http.NewResponseController(w).Flush()
	return size
}

func (p *peer) streams(results ...string) {
	p.plays(func(w http.ResponseWriter, call peerCall) { call.emit(w, results...) })
}

// hangsAfter streams the results and then says nothing until the gateway hangs up.
func (p *peer) hangsAfter(results ...string) {
	p.plays(func(w http.ResponseWriter, call peerCall) {
		call.emit(w, results...)
		<-call.Context().Done()
	})
}

// A stream is the caller's end of one.
type stream struct {
	*response // the last event; before the first, the headers
	name      string
	next      func() (sse.Event, error, bool)
	close     func() error
}

func (w *world) streamAt(path, body string, options ...option) *stream {
	w.Helper()
	raw, err := w.open(http.MethodPost, path, body, options...)
	if err != nil {
		w.Fatal(err)
	}
	equal(w, "the stream's type", raw.Header.Get("Content-Type"), "text/event-stream")
	next, stop := iter.Pull2(sse.Read(raw.Body))
	w.Cleanup(func() {
		raw.Body.Close()
		stop()
	})
	return &stream{response: &response{t: w, status: raw.StatusCode, header: raw.Header}, next: next, close: raw.Body.Close}
}

func (w *world) stream(options ...option) *stream {
	w.Helper()
	return w.streamAt("/a2a/researcher/message:stream", helloStream, options...)
}

func (w *world) resubscribe(options ...option) *stream {
	w.Helper()
	return w.streamAt("/a2a/researcher/tasks:resubscribe", rpc("tasks/resubscribe", `{"id":"t"}`), options...)
}

// advance reads the next event, and reports whether there was one.
func (s *stream) advance() bool {
	s.t.Helper()
	event, err, ok := s.next()
	if err != nil {
		s.t.Fatalf("reading the stream: %v", err)
	}
	if ok {
		s.name, s.body = event.Name, string(event.Data)
	}
	return ok
}

// rest reads to the end, and returns the text of the artifact's chunks.
func (s *stream) rest() (text string) {
	s.t.Helper()
	for s.advance() {
		for part := range cmp.Or(s.get("result", "artifact", "parts"), s.get("result", "artifactUpdate", "artifact", "parts")).Elements() {
			text += part.Get("text").Text()
		}
	}
	return text
}

// endsIn reads to the end, which must be an error event, and returns the text before it.
func (s *stream) endsIn(code string) string {
	s.t.Helper()
	text := s.rest()
	equal(s.t, "the last event", fmt.Sprint(s.name, " ", s.code(), " ", s.get("id")), fmt.Sprint("error ", code, " ", rawjson.String("call-1")))
	return text
}
