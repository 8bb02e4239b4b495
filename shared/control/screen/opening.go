package screen

import (
	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/protocol/a2a"
)

// An opening is an artifact's first event, when it is not marked as its last.
// It may be the first of many chunks, or the whole artifact, and only the next
// event tells which. A whole artifact must not have its tail held back for a
// later event, because some clients keep only an artifact's last event, or put
// a line break between events. So an opening whose end could start a value
// waits, and later events wait behind it.

// A queued event is an opening, or an event that came after one.
type queued struct {
	event
	whole bool // an opening that no text will be appended to
}

// A queue keeps events in their order while an opening waits.
type queue struct {
	events   []*queued
	bytes    int
	openings map[string]*queued // those that still wait, by their artifact's name
}

// Waits reports whether an opening is waiting for the next event. The stream has no
// clock, so its user calls [Stream.StopWaiting] when that has lasted long enough.
func (st *Stream) Waits() bool { return len(st.queue.events) > 0 }

// StopWaiting takes each waiting opening for a first chunk, and returns the
// envelopes to release now. The next Push or Close reports a failure.
func (st *Stream) StopWaiting() []rawjson.Value {
	st.cutOpenings()
	st.checkBounds()
	released := st.out
	if st.out = nil; st.verdict() != nil {
		return nil
	}
	return released
}

// enqueue takes the next event, and passes on those that need wait no longer.
func (st *Stream) enqueue(e event) {
	q, next := &st.queue, &queued{event: e}
	for _, share := range e.shares {
		if opening := q.openings[share.name]; opening != nil {
			if e.kind == a2a.TaskEvent { // a snapshot may have text that no chunk brought
				opening.whole = share.text == opening.shares[0].text
			} else {
				opening.whole = share.endsTail()
			}
			delete(q.openings, share.name)
		}
	}
	q.events, q.bytes = append(q.events, next), q.bytes+e.envelope.Len()
	if st.isUndecidedOpening(e) {
		if q.openings == nil {
			q.openings = map[string]*queued{}
		}
		q.openings[e.shares[0].name] = next
	}
	switch {
	case e.final:
		st.completeOpenings()
	case q.bytes > st.rules.hold.bytes, len(q.events) > st.rules.hold.events:
		st.cutOpenings()
	default:
		st.dequeue()
	}
}

// isUndecidedOpening reports whether the event is an opening that would lose its tail.
func (st *Stream) isUndecidedOpening(e event) bool {
	if e.kind != a2a.ArtifactEvent || st.rules.OnlyCounts() {
		return false
	}
	share := e.shares[0]
	if _, last := share.edges(); !share.first || share.last || !last.Get("text").IsString() {
		return false
	}
	var probe joinedText
	probe.start(&st.rules.detector, body{}, share.text, true)
	return probe.undecided().Tail != ""
}

// dequeue passes on the events before the first opening that still waits.
func (st *Stream) dequeue() {
	for q := &st.queue; len(q.events) > 0; {
		head := q.events[0]
		if head.kind == a2a.ArtifactEvent && q.openings[head.shares[0].name] == head {
			return
		}
		q.events[0], q.events, q.bytes = nil, q.events[1:], q.bytes-head.envelope.Len()
		st.pass(head.event, head.whole)
	}
}

// cutOpenings passes on every queued event, with each waiting opening as a chunk.
func (st *Stream) cutOpenings() {
	clear(st.queue.openings)
	st.dequeue()
}

// completeOpenings passes on every queued event, when no more text can follow. The
// tails of earlier artifacts go first, so that the peer's last artifact stays last.
func (st *Stream) completeOpenings() {
	if len(st.queue.openings) > 0 {
		queuedFor := map[string]bool{}
		for _, e := range st.queue.events {
			for _, share := range e.shares {
				queuedFor[share.name] = true
			}
		}
		for _, name := range st.texts.names() {
			if !queuedFor[name] {
				st.releaseTail(name)
			}
		}
	}
	for _, opening := range st.queue.openings {
		opening.whole = true
	}
	st.cutOpenings()
}
