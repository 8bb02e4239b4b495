package screen

import (
	"bytes"
	"strings"
	"sync"

	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/control/pii"
)

// A walker goes once through a document's text, from left to right, and edits
// it on the way. It builds no tree, so its memory is the edited copy.
type walker struct {
	*judge
	own judge // for a walk that stands alone

	doc     edit
	alone   pii.Scanner  // for a string on its own
	joined  passage      // for the parts of one message or artifact
	passage *passage     // that of the parts being walked, if any
	bound   []binding    // a stream's passages, in the document's order
	scratch []byte       // for a replacement
	keyLog  []byte       // for the edit of a key
	name    bytes.Buffer // for its result
}

var walkers = sync.Pool{New: func() any { return new(walker) }}

func newWalker() *walker { return walkers.Get().(*walker) }

// free returns the walker to the pool, with no hold on what it has read.
func (w *walker) free() {
	w.alone.Reset(&builtIn, "")
	if w.joined.text != "" {
		w.joined.start(&builtIn, body{}, "", false)
	}
	w.judge, w.own, w.doc, w.bound = nil, judge{}, edit{}, nil
	walkers.Put(w)
}

func (w *walker) rewrite(j *judge, doc rawjson.Value, root place) rawjson.Value {
	w.judge, w.doc = j, edit{text: string(doc)}
	if doc != "" {
		w.value(0, root, labels{})
	}
	return rawjson.Value(w.doc.String())
}

// labels are the two nearest keys above a value in user data.
type labels struct{ outer, inner string }

// value screens the value at offset i, and returns its end.
func (w *walker) value(i int, at place, under labels) int {
	doc := w.doc.text
	switch doc[i] {
	case '{':
		return w.object(i, at, under)
	case '[':
		if at == inParts {
			w.passage = w.passageOf(rawjson.Value(doc[i:]))
		}
		for i = nextToken(doc, i+1); doc[i] != ']'; {
			i = nextToken(doc, w.value(i, at.element(), under))
		}
		if at == inParts {
			w.passage = nil
		}
		return i + 1
	case '"':
		end := stringEnd(doc, i)
		w.string(i+1, end-1, at, under)
		return end
	}
	end := i + 1
	for end < len(doc) && !endsLiteral(doc[end]) {
		end++
	}
	if at != inID && at != unscanned && doc[i] <= '9' {
		w.number(i, end, under)
	}
	return end
}

func (w *walker) object(start int, at place, under labels) int {
	doc := w.doc.text
	o := object{text: rawjson.Value(doc[start:]), at: at, under: under}
	i := nextToken(doc, start+1)
	for doc[i] != '}' {
		name, end := nameAt(doc, i)
		child, below := o.member(name)
		if child == inData || at == inCard {
			w.key(i, end, &o)
		}
		i = nextToken(doc, end)
		end = w.value(i, child, below)
		o.note(name, rawjson.Value(doc[i:end]))
		i = nextToken(doc, end)
	}
	return i + 1
}

// string screens the inside of a JSON string.
func (w *walker) string(start, end int, at place, under labels) {
	switch text := w.doc.text[start:end]; {
	case at == unscanned:
	case at == inID:
		w.identifier(text)
	case at == inText && w.passage != nil:
		w.piece(start, end)
	case at == inFile:
		w.file(start, end, rawjson.Value(w.doc.text[start-1:end+1]).Text())
	case isDataURI(text):
		w.dataURI(start, end, at)
	case at == inURL:
		w.scan(&w.doc, start, end, urlText, under)
	default:
		w.scan(&w.doc, start, end, jsonText, under)
	}
}

// scan screens a stretch of e's text on its own.
func (w *walker) scan(e *edit, start, end int, in syntax, under labels) {
	text := e.text[start:end]
	w.alone.Reset(&w.rules.detector, text, under.outer, under.inner)
	for span, ok := w.alone.Next(); ok; span, ok = w.alone.Next() {
		var replaced bool
		if w.scratch, replaced = w.replace(w.scratch[:0], span.Type, text[span.Start:span.End], in); replaced {
			e.replace(start+span.Start, start+span.End, w.scratch)
		}
	}
}

// number screens a number, which becomes a string if it has to change.
func (w *walker) number(start, end int, under labels) {
	const shortest = 4 // of any built-in type
	if end-start < shortest && !w.rules.custom {
		return
	}
	e := edit{text: w.doc.text[start:end]}
	if w.scan(&e, 0, len(e.text), jsonText, under); e.changed {
		w.doc.replace(start, end, []byte(quoted(e.String())))
	}
}

// nextToken passes over white space and separators.
func nextToken(doc string, i int) int {
	for doc[i] <= ' ' || doc[i] == ',' || doc[i] == ':' {
		i++
	}
	return i
}

func endsLiteral(c byte) bool { return c <= ' ' || c == ',' || c == ']' || c == '}' }

// nameAt returns the key that starts at i, and its end. Keys are short, so one
// plain loop beats a search for the quote and another for escapes.
func nameAt(doc string, i int) (name string, end int) {
	for end = i + 1; doc[end] != '"'; end++ {
		if doc[end] == '\\' {
			end = stringEnd(doc, i)
			return rawjson.Value(doc[i:end]).Text(), end
		}
	}
	return doc[i+1 : end], end + 1
}

// stringEnd returns the offset just past the string that starts at i.
func stringEnd(doc string, i int) int {
	for {
		i += 1 + strings.IndexByte(doc[i+1:], '"')
		escaped := false
		for k := i - 1; doc[k] == '\\'; k-- {
			escaped = !escaped
		}
		if !escaped {
			return i + 1
		}
	}
}
