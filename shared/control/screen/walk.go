package screen

import (
	"bytes"
	"sync"

	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/control/pii"
)

// A walker goes once through a document's text, from left to right, and edits
// it on the way. It builds no tree, so its memory is the edited copy.
type walker struct {
	*judge
	own judge // for a walk that stands alone

	doc     edit
	cursor  rawjson.Cursor // in doc
	alone   pii.Scanner    // for a string on its own
	whole   joinedText     // for the parts of one message or artifact
	cell    pii.Scanner    // for a cell of the table that alone is in
	joined  *joinedText    // that of the parts being walked, if any
	bound   []binding      // a stream's joined texts, in the document's order
	scratch []byte         // for a replacement
	keyLog  []byte         // for the edit of a key
	name    bytes.Buffer   // for its result
}

var walkers = sync.Pool{New: func() any { return new(walker) }}

func newWalker() *walker { return walkers.Get().(*walker) }

// free returns the walker to the pool, with no hold on what it has read.
func (w *walker) free() {
	w.alone.Reset(&builtIn, "")
	w.cell.Reset(&builtIn, "")
	if w.whole.text != "" {
		w.whole.start(&builtIn, body{}, "", false)
	}
	w.judge, w.own, w.doc, w.cursor, w.bound = nil, judge{}, edit{}, rawjson.Cursor{}, nil
	walkers.Put(w)
}

func (w *walker) rewrite(j *judge, doc rawjson.Value, root place) rawjson.Value {
	w.judge, w.doc, w.cursor = j, edit{text: doc.String()}, doc.Cursor()
	w.value(root, labels{})
	edited, err := w.doc.applyTo(doc)
	if err != nil {
		w.fail(refusal.PIIEnforcementFailed.New("a value could not be replaced").Because(err))
	}
	return edited
}

// labels are the two nearest keys above a value in user data.
type labels struct{ outer, inner string }

// value screens and passes the value at the cursor. It returns the value,
// unless that is an object or an array.
func (w *walker) value(at place, under labels) rawjson.Value {
	start, first := w.cursor.Offset(), w.cursor.Peek()
	switch first {
	case '{':
		w.object(at, under)
		return rawjson.Value{}
	case '[':
		w.array(at, under)
		return rawjson.Value{}
	}
	v := w.cursor.Next()
	switch end := start + v.Len(); {
	case first == '"':
		w.string(start+1, end-1, at, under)
	case v.IsNumber() && at != inID && at != unscanned && !at.describes():
		w.number(start, end, under)
	}
	return v
}

func (w *walker) array(at place, under labels) {
	if at.joins() {
		w.joined = w.joinedOf(w.cursor)
	}
	element := at.element()
	for w.cursor.Next(); w.cursor.Peek() != ']'; {
		w.value(element, under)
	}
	w.cursor.Next()
	if at.joins() {
		w.joined = nil
	}
}

func (w *walker) object(at place, under labels) {
	o := object{start: w.cursor, at: at, under: under}
	for w.cursor.Next(); w.cursor.Peek() != '}'; {
		start := w.cursor.Offset()
		name, end := w.cursor.Name()
		child, below := o.member(name)
		if child == inData || at == inCard || at.describes() {
			w.key(start, end, &o)
		} else if at == inInputs {
			w.identifier(name)
		}
		o.note(name, w.value(child, below))
	}
	w.cursor.Next()
}

// string screens the inside of a JSON string.
func (w *walker) string(start, end int, at place, under labels) {
	switch text := w.doc.text[start:end]; {
	case at == unscanned:
	case at == inID:
		w.identifier(text)
	case at == inText && w.joined != nil:
		w.piece(start, end)
	case at == inFile:
		w.file(start, end, rawjson.Unescape(text))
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
	w.alone.Reset(&w.rules.detector, e.text[start:end], under.outer, under.inner)
	w.replaceFound(e, start, in)
}

// replaceFound takes out the values of the scan that starts at an offset of e's text.
func (w *walker) replaceFound(e *edit, start int, in syntax) {
	text := e.text[start:]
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
		w.doc.replaceNumber(start, end, e.String())
	}
}
