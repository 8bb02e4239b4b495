package sse

import (
	"io"
	"net/http"
	"strings"
	"sync"

	"github.com/hopgate/hopgate/shared/base/rawjson"
)

// A Writer sends events to a caller, each in one flushed frame. It is safe for
// concurrent use, so heartbeats can come from a goroutine of their own.
type Writer struct {
	mu       sync.Mutex
	response http.ResponseWriter
	control  *http.ResponseController
	frame    []byte
}

// Start answers with a status and the headers of a stream, and sends them at
// once, so that the caller's clock does not run while the peer thinks.
func Start(w http.ResponseWriter, status int) (*Writer, error) {
	header := w.Header()
	header.Set("Content-Type", ContentType)
	header.Set("Cache-Control", "no-store")
	header.Set("X-Accel-Buffering", "no")
	w.WriteHeader(status)
	control := http.NewResponseController(w)
	return &Writer{response: w, control: control}, control.Flush()
}

// Event sends data as one event. The name may be empty.
func (w *Writer) Event(name string, data rawjson.Value) error {
	if name == "" {
		return w.send("data: ", oneLine(data.String()), "\n\n")
	}
	return w.send("event: ", oneLine(name), "\ndata: ", oneLine(data.String()), "\n\n")
}

// ID sends an event's ID, with no event.
func (w *Writer) ID(id string) error { return w.send("id: ", oneLine(id), "\n\n") }

// Heartbeat sends a comment, which clients ignore and idle timers do not.
func (w *Writer) Heartbeat() error { return w.send(": keep-alive\n\n") }

func (w *Writer) send(pieces ...string) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.frame = w.frame[:0]
	for _, piece := range pieces {
		if len(piece) <= bufferSize {
			w.frame = append(w.frame, piece...)
			continue
		}
		// A copy would double the memory of a large event while a slow caller reads it.
		if _, err := w.response.Write(w.frame); err != nil {
			return err
		}
		if _, err := io.WriteString(w.response, piece); err != nil {
			return err
		}
		w.frame = w.frame[:0]
	}
	if _, err := w.response.Write(w.frame); err != nil {
		return err
	}
	return w.control.Flush()
}

// oneLine returns the same JSON without line breaks, because the 0.3 clients
// do not join an event's data lines. CR and LF can only be white space. The
// others can only be in strings, and Python's HTTP client splits lines at them.
func oneLine(json string) string {
	for _, r := range [...]struct{ lineBreak, replacement string }{
		{"\n", " "}, {"\r", " "}, {"\u0085", `\u0085`}, {"\u2028", `\u2028`}, {"\u2029", `\u2029`},
	} {
		json = strings.ReplaceAll(json, r.lineBreak, r.replacement)
	}
	return json
}
