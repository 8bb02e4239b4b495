package screen

import (
	"github.com/hopgate/hopgate/shared/protocol/a2a"
)

// pass releases the part of an event that can no longer turn out to be PII. The
// chunks of an artifact are one text, so an undecided tail moves to the next
// chunk, unless the event is known to be the whole artifact.
func (st *Stream) pass(e event, whole bool) {
	switch {
	case e.kind == a2a.TaskEvent:
		st.releaseHeld(len(st.held), "")
		for _, share := range e.shares {
			st.texts.remove(share.name) // the snapshot has its tail
		}
		if e.final {
			st.releaseTails()
		}
		st.release(batch{events: []event{e}})
	case e.final:
		st.releaseTails()
		st.hold(e)
		st.releaseHeld(len(st.held), "")
	case e.kind == a2a.ArtifactEvent:
		if !st.messageStyle.inPieces { // else the chunk overtakes a piece that waits for the next
			st.releaseHeld(len(st.held), "")
		}
		st.passChunk(e, whole)
	default:
		st.passMessage(e)
	}
}

func (st *Stream) release(b batch) { st.out = append(st.out, st.screen(b)...) }

func (st *Stream) passChunk(e event, whole bool) {
	share := e.shares[0]
	_, last := share.edges()
	if share.endsTail() {
		st.releaseTail(share.name)
	}
	st.release(batch{events: []event{e}, withhold: !whole && (last.IsZero() || last.Get("text").IsString())})
	if text := st.texts.get(share.name); text.withheld() && !last.IsZero() {
		text.part = last.With(noText, "text")
		st.texts.put(share.name, text)
	}
}

// releaseHeld releases the first n held events.
func (st *Stream) releaseHeld(n int, ahead string) {
	if n == 0 {
		return
	}
	held := st.held
	st.held, st.heldSize = nil, size{}
	st.release(batch{events: held[:n], ahead: ahead})
	for _, e := range held[n:] {
		st.hold(e)
	}
}

// releaseTail sends what is withheld of an artifact, in a chunk of its own.
func (st *Stream) releaseTail(name string) {
	if text := st.texts.get(name); text.withheld() && name != messages && st.origin.known {
		st.release(batch{events: []event{st.origin.chunk(name, text.part)}})
	}
}

func (st *Stream) releaseTails() {
	for _, name := range st.texts.names() {
		st.releaseTail(name)
	}
}

// flush releases everything that is held back.
func (st *Stream) flush() {
	st.completeOpenings()
	st.releaseHeld(len(st.held), "")
	st.releaseTails()
}
