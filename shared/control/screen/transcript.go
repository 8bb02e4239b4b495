package screen

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/document"
	"github.com/hopgate/hopgate/shared/base/rawjson"
)

// Text returns all that a screened document says, as plain text: its text parts,
// its data and metadata, and the text of its files. A value that was restored from
// a token is that token again. An error says why some of that is missing.
func (r Result) Text() (string, error) {
	t := r.transcript
	passages, err := t.read(r.Body, nil)
	texts := make([]string, len(passages))
	for i, p := range passages {
		texts[i] = p.Text
	}
	return strings.Join(texts, "\n"), err
}

// A Passage is some of what an event says.
type Passage struct {
	Of   string // names the text that it goes on from, such as an artifact; empty if it stands alone
	Text string
}

// Passages is [Result.Text] for an envelope that the stream has released.
func (st *Stream) Passages(envelope rawjson.Value) ([]Passage, error) {
	if st.transcript.root, st.transcript.rules = inReply, st.rules; st.restores() {
		st.transcript.restored = [2]Tokens{st.scope.Issued, {st.known}}
	}
	return st.transcript.read(envelope, new(origin).read(envelope).shares)
}

// A transcript turns screened documents into plain text.
type transcript struct {
	root     place
	rules    *Rules
	files    document.Reader
	restored [2]Tokens
	conceal  *strings.Replacer // of restored values
	known    int               // how many tokens it was made from
}

// A transcriber goes once through a document, as a walker does.
type transcriber struct {
	*transcript
	source   string
	cursor   rawjson.Cursor
	shares   []share
	parts    []string // the texts of the parts that are being read
	passages []Passage
	rest     strings.Builder // lines of everything else
	err      error
}

func (t *transcript) read(doc rawjson.Value, shares []share) ([]Passage, error) {
	r := transcriber{transcript: t, source: doc.String(), cursor: doc.Cursor(), shares: shares}
	if !doc.IsZero() {
		r.value(t.root, "", false)
	}
	if r.rest.Len() > 0 {
		r.passages = append(r.passages, Passage{Text: strings.TrimSuffix(r.rest.String(), "\n")})
	}
	if conceal := t.concealer(); conceal != nil {
		for i, p := range r.passages {
			r.passages[i].Text = conceal.Replace(p.Text)
		}
	}
	return r.passages, r.err
}

// concealer returns nil if no value has been restored.
func (t *transcript) concealer() *strings.Replacer {
	known := len(t.restored[0].values) + len(t.restored[1].values)
	if known == t.known {
		return t.conceal
	}
	tokens := map[string]string{} // by value
	for _, restored := range t.restored {
		for token, value := range restored.values {
			tokens[value] = token
		}
	}
	delete(tokens, "")
	var pairs []string
	for _, value := range slices.SortedFunc(maps.Keys(tokens), func(a, b string) int { return cmp.Compare(len(b), len(a)) }) {
		pairs = append(pairs, value, tokens[value])
	}
	t.conceal, t.known = strings.NewReplacer(pairs...), known
	return t.conceal
}

// value reads the value at the cursor. It is own if it is inside the sender's own data.
func (r *transcriber) value(at place, name string, own bool) {
	switch r.cursor.Peek() {
	case '{':
		r.object(at, name, own)
	case '[':
		r.array(at, name, own)
	default:
		if v := r.cursor.Next(); v.IsString() {
			r.string(at, name, v, own)
		} else if own {
			r.line(name, v.String())
		} else if isProse(name) {
			r.line("", name)
		}
	}
}

func (r *transcriber) object(at place, name string, own bool) {
	if own || isProse(name) {
		r.line(name, "")
	}
	o := object{start: r.cursor, at: at}
	for r.cursor.Next(); r.cursor.Peek() != '}'; {
		name, _ := r.cursor.Name()
		child, _ := o.member(name)
		r.value(child, name, at == inData)
	}
	r.cursor.Next()
}

func (r *transcriber) array(at place, name string, own bool) {
	var of string
	if at == inParts && len(r.shares) > 0 && strings.HasPrefix(r.source[r.cursor.Offset():], r.shares[0].parts.String()) {
		of, r.shares = r.shares[0].name, r.shares[1:]
	}
	if own || isProse(name) {
		r.line(name, "")
		name = ""
	}
	for r.cursor.Next(); r.cursor.Peek() != ']'; {
		r.value(at.element(), name, own)
	}
	if r.cursor.Next(); at.joins() {
		r.endParts(of)
	}
}

// endParts adds the text parts of a message or an artifact. A reader may join them
// with nothing between, or with a line break. If that makes different words, they
// are given both ways.
func (r *transcriber) endParts(of string) {
	parts := r.parts
	if r.parts = nil; len(parts) == 0 {
		return
	}
	r.passages = append(r.passages, Passage{of, strings.Join(parts, "")})
	for i := 1; i < len(parts); i++ {
		last, _ := utf8.DecodeLastRuneInString(parts[i-1])
		if first, _ := utf8.DecodeRuneInString(parts[i]); unicode.IsLetter(last) && unicode.IsLetter(first) {
			r.passages = append(r.passages, Passage{Text: strings.Join(parts, "\n")})
			return
		}
	}
}

func (r *transcriber) string(at place, name string, v rawjson.Value, own bool) {
	text := v.Text()
	if !own && !isProse(name) {
		if at != inText && at != inFile && (at == inID || isBookkeeping(name)) && !isProse(text) {
			return
		}
		name = ""
	}
	switch {
	case at == unscanned, text == "" && name == "":
	case at == inText:
		r.parts = append(r.parts, text)
	case at == inFile:
		r.file(text)
	case isDataURI(text):
		header, payload, _ := strings.Cut(text, ",")
		var rest string
		if n := strings.IndexAny(payload, " ."); n >= 0 && at != inURL {
			payload, rest = payload[:n], payload[n:]
		}
		r.line(name, header+rest)
		r.file(unescapeURL(payload))
	case at == inURL:
		r.line(name, unescapeURL(text))
	default:
		r.line(name, text)
	}
}

// isBookkeeping knows the members whose values are the protocol's own words.
func isBookkeeping(name string) bool {
	switch rawjson.FoldName(name) {
	case "jsonrpc", "method", "kind", "role", "state", "timestamp", "mimetype", "mediatype", "acceptedoutputmodes",
		"type", "resulttype", "status", "cachescope", "createdat", "lastupdatedat", "level", "mode", "action":
		return true
	}
	return false
}

// isProse reports whether a name or an identifier could be words for a model to read.
func isProse(text string) bool {
	const longestID = 128
	return len(text) > longestID || strings.ContainsFunc(text, func(r rune) bool { return r <= ' ' || r > '~' })
}

func (r *transcriber) line(name, text string) {
	if r.rest.Len()+len(text) > defaults.MaxGuardrailText { // files can expand to far more
		r.err = errTooLong
		return
	}
	if name != "" {
		r.rest.WriteString(name)
		r.rest.WriteString(": ")
	}
	if name != "" || text != "" {
		r.rest.WriteString(text)
		r.rest.WriteByte('\n')
	}
}

var (
	errBase64  = errors.New("a file is not valid base64")
	errTooLong = fmt.Errorf("it has more than %d bytes of text", defaults.MaxGuardrailText)
)

func (r *transcriber) file(encoded string) {
	content, ok := decodeBase64(encoded)
	if !ok {
		r.err = errBase64
		return
	}
	_, err := r.files.Visit(content, func(t document.Text, _ func(int, int, []byte)) { r.line("", t.Value) })
	if err != nil && !r.rules.allowUnreadable {
		r.err = unreadable(err)
	}
}
