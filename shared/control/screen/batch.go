package screen

import (
	"strings"

	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/protocol/a2a"
)

// A batch is a run of events that are screened together, so that a value can
// span them.
type batch struct {
	events   []event
	withhold bool   // keep back what is undecided
	ahead    string // text that follows the last share, in events not yet released
}

// A stretch is what a batch adds to one text.
type stretch struct {
	name   string
	before body
	texts  []string
	ended  bool
	joined joinedText
}

// screen returns a batch's envelopes, screened, and moves their texts on.
func (st *Stream) screen(b batch) []rawjson.Value {
	stretches, bindings := st.gather(b.events)
	for _, s := range stretches {
		s.joined.start(&st.rules.detector, s.before, strings.Join(s.texts, "")+b.ahead, b.withhold && !s.ended || b.ahead != "")
	}
	w := newWalker()
	defer w.free()
	for _, e := range b.events {
		st.prefetch(e.envelope.String())
	}
	screened := make([]rawjson.Value, len(b.events))
	for i, e := range b.events {
		w.bound = bindings[i]
		if screened[i] = w.rewrite(&st.judge, e.envelope, inReply); len(w.bound) > 0 {
			st.fail(refusal.PIIEnforcementFailed.New("an event of the stream has a shape that cannot be scanned"))
			return nil
		}
	}
	for _, s := range stretches {
		st.settle(s, b.withhold)
	}
	return screened
}

// gather joins what the events add to each text, and binds each event's parts
// to their place in it.
func (st *Stream) gather(events []event) (stretches []*stretch, bindings [][]binding) {
	current := map[string]*stretch{}
	bindings = make([][]binding, len(events))
	for i, e := range events {
		for _, share := range e.shares {
			s := current[share.name]
			if s == nil || s.ended || share.first {
				fresh := &stretch{name: share.name}
				if s == nil && !share.first {
					fresh.before = st.texts.get(share.name).body
				}
				s, current[share.name], stretches = fresh, fresh, append(stretches, fresh)
			}
			s.texts = append(s.texts, share.text)
			s.ended = share.last
			if share.n > 0 {
				bindings[i] = append(bindings[i], binding{share.parts, &s.joined, share.n > 1 || e.kind != a2a.ArtifactEvent})
			}
		}
	}
	return stretches, bindings
}

// settle keeps what the next stretch of a text must be scanned with.
func (st *Stream) settle(s *stretch, withheld bool) {
	if s.ended {
		st.texts.remove(s.name)
		return
	}
	p := &s.joined
	if !withheld { // it was scanned as if it ended here, but it may go on
		p.text = p.text[:p.end]
		p.scanner.Resume(&st.rules.detector, string(s.before.Context), p.text, true)
		p.advance()
	}
	text := st.texts.get(s.name)
	text.body = p.undecided()
	st.texts.put(s.name, text)
}
