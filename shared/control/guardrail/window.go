package guardrail

import (
	"cmp"
	"math"
	"strings"

	"github.com/hopgate/hopgate/shared/base/defaults"
)

// A Window gathers a stream's text until it is judged. A stream can interleave
// several texts, such as artifacts, so each is gathered separately, and begins
// with the end of what the last window had of it. A Window has no clock, and is
// for one goroutine.
type Window struct {
	size  int // at which it is full
	fresh int // bytes that have not been judged

	texts  []*strings.Builder          // in the order that they began
	byName map[string]*strings.Builder // those of them that can go on
	ends   map[string]string           // of the texts that have been judged
	unread error
}

// NewWindow returns a window that suits all the guardrails. A shadow delays nothing,
// so it does not hold a stream.
func NewWindow(guardrails Set) *Window {
	w := &Window{size: math.MaxInt, byName: map[string]*strings.Builder{}, ends: map[string]string{}}
	for _, g := range guardrails {
		if g.Stream == Hold && !g.Shadow {
			w.size = math.MaxInt
			break
		}
		w.size = min(w.size, cmp.Or(g.WindowBytes, defaults.GuardrailWindow))
	}
	return w
}

// Holds reports whether the stream is to be judged once, at its end.
func (w *Window) Holds() bool { return w.size == math.MaxInt }

// Add takes more of the named text or, with no name, a text that stands alone.
func (w *Window) Add(name, text string) {
	if text == "" {
		return
	}
	b := w.byName[name]
	if b == nil {
		b = new(strings.Builder)
		b.WriteString(w.ends[name])
		if w.texts = append(w.texts, b); name != "" {
			w.byName[name] = b
		}
	}
	b.WriteString(text)
	w.fresh += len(text)
}

// Lacks notes that some of the stream could not be read.
func (w *Window) Lacks(why error) { w.unread = cmp.Or(w.unread, why) }

// Empty reports whether there is nothing to judge.
func (w *Window) Empty() bool { return w.fresh == 0 && w.unread == nil }

// Full reports whether the window should be judged now. One that holds a stream is
// full only when its text is sure to be refused.
func (w *Window) Full() bool {
	return w.fresh >= w.size || w.fresh > defaults.MaxGuardrailText || w.unread != nil && !w.Holds()
}

// Take returns the text to judge, and starts the next window.
func (w *Window) Take() Text {
	const mostEnds = 4096 // so that a peer that names a new text in every event takes no more memory
	texts := make([]string, len(w.texts))
	for i, b := range w.texts {
		texts[i] = b.String()
	}
	for name, b := range w.byName {
		if text := b.String(); len(w.ends) < mostEnds || w.ends[name] != "" {
			w.ends[name] = strings.Clone(text[runeStart(text, max(0, len(text)-defaults.GuardrailOverlap)):])
		}
	}
	taken := Text{strings.Join(texts, "\n"), w.unread}
	w.texts, w.fresh, w.unread = nil, 0, nil
	clear(w.byName)
	return taken
}
