package screen

import (
	"bytes"
	"hash/maphash"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/hopgate/hopgate/shared/base/rawjson"
)

// An object is what a walk remembers about the JSON object that it is in.
type object struct {
	start rawjson.Cursor // at its brace
	at    place
	under labels

	push    *place // of the members that a push configuration has, once known
	media   *place // of a block's data, once known
	subject string // what a "value" is of, as in {"type": "phone", "value": …}
	keys    keySet
}

// member returns the place of a member's value, and the labels that it is under.
func (o *object) member(name string) (place, labels) {
	at := o.at.child(name)
	switch {
	case at == inPush:
		if o.push == nil {
			if o.push = new(inData); isPushConfig(o.start) {
				*o.push = unscanned
			}
		}
		at = *o.push
	case at == inMedia:
		if o.media == nil {
			if o.media = new(inData); isMedia(o.start) {
				*o.media = inFile
			}
		}
		at = *o.media
	case (at == inPart || at == inText) && o.under.inner != "":
		at = inData // a part's file has no text or file of its own
	}
	switch {
	case at != inData && at != inPart:
		return at, labels{}
	case name == "value" && o.subject != "":
		return at, labels{o.under.inner, o.subject}
	}
	return at, labels{o.under.inner, name}
}

func (o *object) note(name string, value rawjson.Value) {
	switch name {
	case "type", "kind", "name", "key", "label", "field", "system":
		if value.IsString() {
			o.subject = inside(value)
		}
	}
}

// key screens the quoted key at [start, end) of an object.
func (w *walker) key(start, end int, o *object) {
	e := edit{text: w.doc.text[start:end], log: w.keyLog[:0]}
	rules := w.rules
	if !strings.Contains(e.text, " ") { // one word, such as "Max" or "Jan", names a field
		rules = rules.literal
	}
	w.alone.Reset(&rules.detector, e.text[1:len(e.text)-1])
	if w.replaceFound(&e, 1, jsonText); !e.changed {
		return
	}
	w.keyLog = e.log
	w.name.Reset()
	e.writeTo(&w.name)
	name := w.name.Bytes()
	if o.keys.taken == nil {
		o.keys.fill(o.start, w.restores())
	}
	w.doc.replace(start+1, end-1, name[1:len(name)-1])
	w.scratch, _ = jsontext.AppendUnquote(w.scratch[:0], name) // still a JSON string
	length := len(w.scratch)
	if w.scratch = o.keys.claim(w.scratch); len(w.scratch) > length {
		w.doc.replace(end-1, end-1, w.scratch[length:])
	}
}

// A keySet keeps an object's keys distinct as they are rewritten. It holds
// hashes to stay small; a chance clash only costs a needless suffix.
type keySet struct {
	taken    map[uint64]bool
	suffixes int
}

var keySeed = maphash.MakeSeed()

// fill takes the keys that a rewritten one could equal. A mark or a token has a
// bracket, but a restored value can be anything.
func (k *keySet) fill(object rawjson.Cursor, all bool) {
	k.taken = map[uint64]bool{}
	for key := range object.Members() {
		if all || strings.Contains(key, "[") {
			k.taken[maphash.String(keySeed, key)] = true
		}
	}
}

// claim appends to name the suffix, such as "#2", that it needs in order to be
// unique. No number is given twice, and only a suffix makes a rewritten key end
// in one, so suffixed keys need not be remembered.
func (k *keySet) claim(name []byte) []byte {
	if hash := maphash.Bytes(keySeed, name); !k.taken[hash] && !bytes.Contains(name, []byte("#")) {
		k.taken[hash] = true
		return name
	}
	for {
		k.suffixes++
		suffixed := strconv.AppendInt(append(name, '#'), int64(k.suffixes+1), 10)
		if !k.taken[maphash.Bytes(keySeed, suffixed)] {
			return suffixed
		}
	}
}
