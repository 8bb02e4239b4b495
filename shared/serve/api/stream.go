package api

import (
	"iter"
	"maps"
	"net/http"
	"sync"
	"time"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/memory"
	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/base/sse"
	"github.com/hopgate/hopgate/shared/hop"
)

const errorEvent = "error"

func (x exchange) stream(admitted hop.Response, events iter.Seq[hop.Response], claim *memory.Claim) {
	if nameHop(x.w, admitted); admitted.Refusal != nil {
		x.refuseStream(admitted)
		return
	}
	out := newOutlet(x.w)
	defer out.close()
	for event := range events {
		name := ""
		if event.Refusal != nil || !event.Reply.Error.IsZero() {
			name = errorEvent
			if x.failsByStatus() && out.forgo() {
				x.write(event)
				return
			}
		}
		if _, body := x.word(event); out.send(name, body, event.Header) != nil {
			return
		}
		claim.Release()
	}
}

func (x exchange) refuseStream(response hop.Response) {
	if x.failsByStatus() || response.Refusal.Kind == refusal.Unauthenticated {
		x.write(response)
		return
	}
	status, body := x.word(response)
	maps.Copy(x.w.Header(), response.Header)
	setRefusalHeaders(x.w, response.Refusal, status)
	if events, err := sse.Start(x.w, status); err == nil {
		_ = events.Event(errorEvent, body) // a caller that has left is told nothing
	}
}

// An outlet is the caller's end of a stream. It starts with the first event, so
// that the peer's headers can go with it, or else with an early heartbeat.
type outlet struct {
	w http.ResponseWriter

	mu     sync.Mutex
	events *sse.Writer // nil until it has started
	beat   *time.Timer
	closed bool
}

func newOutlet(w http.ResponseWriter) *outlet {
	o := &outlet{w: w}
	o.mu.Lock()
	defer o.mu.Unlock()
	o.beat = time.AfterFunc(defaults.FirstHeartbeat, func() {
		_ = o.write(nil, (*sse.Writer).Heartbeat) // the next event finds a caller that has left
	})
	return o
}

func (o *outlet) send(name string, data rawjson.Value, header http.Header) error {
	return o.write(header, func(events *sse.Writer) error { return events.Event(name, data) })
}

func (o *outlet) write(header http.Header, frame func(*sse.Writer) error) (err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.closed {
		return nil
	}
	limitWrite(o.w)
	if o.events == nil {
		maps.Copy(o.w.Header(), header)
		if o.events, err = sse.Start(o.w, http.StatusOK); err != nil {
			return err
		}
	}
	o.beat.Reset(defaults.StreamHeartbeat)
	return frame(o.events)
}

// forgo closes an outlet that has not started, and reports whether it did.
func (o *outlet) forgo() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.closed = o.events == nil
	return o.closed
}

// close starts a stream that had no events, so that it is still a stream.
func (o *outlet) close() {
	_ = o.write(nil, func(*sse.Writer) error { return nil })
	o.mu.Lock()
	defer o.mu.Unlock()
	o.closed = true
	o.beat.Stop()
}
