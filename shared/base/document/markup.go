package document

import (
	"cmp"
	"encoding/xml"
	"errors"
	"io"
	"net/url"
	"slices"
	"strings"
)

// A markup is one XML part as it is read. Edits replace stretches of its bytes,
// so all that they do not touch stays as its program wrote it.
type markup struct {
	*file
	*office
	role role

	source  string
	open    []tag
	changes []change // to the source, in no order
	err     error

	// A program splits a paragraph into runs wherever it likes, so runs are joined.
	// Deleted text and field codes lie between them, and are joined apart.
	body, deleted, codes flow

	paragraphs int // that are open
	tables     []table
	nextShared int
	field      string // of a pivot table, whose values follow
}

type role int

const (
	ordinary role = iota
	collectShared
	editShared
)

// A tag is an element's start, and where that is in the source.
type tag struct {
	xml.StartElement
	start, end int
	edited     bool // its attributes are to be written again
}

// A change replaces a stretch of a text.
type change struct {
	start, end int
	with       string
}

// longestText is the most of one element or paragraph, which is copied several times.
const longestText = 2 << 20

func (f *file) markup(content string, o *office) (string, error) {
	return f.inUTF8(content, (&markup{file: f, office: o}).read)
}

func (m *markup) read(source string) (string, error) {
	const deepest, mostAttributes = 256, 1 << 12
	for element := range strings.SplitSeq(source, "<") { // the decoder would take memory for each attribute
		if len(element) > longestText || len(element) > mostAttributes && strings.Count(element, "=") > mostAttributes {
			return "", errTooLarge
		}
	}
	m.source = source
	d := xml.NewDecoder(strings.NewReader(source))
	d.CharsetReader = func(_ string, r io.Reader) (io.Reader, error) { return r, nil } // bytes that are not UTF-8 still fail
	for m.err == nil {
		start := int(d.InputOffset())
		token, err := d.RawToken()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return "", errDamaged
		}
		if int(d.InputOffset())-start > longestText {
			return "", errTooLarge
		}
		switch token := token.(type) {
		case xml.StartElement:
			if len(m.open) == deepest {
				return "", errTooDeep
			}
			m.open = append(m.open, tag{StartElement: token, start: start, end: int(d.InputOffset())})
			m.enter(&m.open[len(m.open)-1])
		case xml.EndElement:
			m.leave()
		case xml.CharData:
			m.text(token, start, int(d.InputOffset()))
		case xml.Comment:
			m.editsOf(Text{Value: string(token), Fixed: true})
		}
	}
	for len(m.open) > 0 {
		m.leave()
	}
	if m.flush(); len(m.changes) > 0 {
		m.charge(len(source)) // for the copy
	}
	if m.err != nil {
		return "", m.err
	}
	slices.SortStableFunc(m.changes, func(a, b change) int { return cmp.Compare(a.start, b.start) })
	return apply(source, m.changes), nil
}

// apply returns a text with changes, which are in order.
func apply(text string, changes []change) string {
	if len(changes) == 0 {
		return text
	}
	size, done := len(text), 0
	for _, c := range changes {
		size += len(c.with) - (c.end - c.start)
	}
	var out strings.Builder
	out.Grow(max(size, 0))
	for _, c := range changes {
		if c.start >= done {
			out.WriteString(text[done:c.start])
			out.WriteString(c.with)
			done = c.end
		}
	}
	out.WriteString(text[done:])
	return out.String()
}

// entryCost is about the bytes that it takes to remember a change or a shared text.
const entryCost = 48

func (m *markup) charge(bytes int) { m.err = cmp.Or(m.err, m.spend(bytes)) }

// editsOf returns the visitor's edits of a text.
func (m *markup) editsOf(t Text) (edits []change) {
	if m.role == collectShared { // the part is read again for its edits
		return nil
	}
	m.show(t, func(start, end int, with []byte) {
		m.edits++
		if m.charge(entryCost + len(with)); m.err == nil {
			edits = append(edits, change{start, end, string(with)})
		}
	})
	return edits
}

func (m *markup) enter(t *tag) {
	switch t.Name.Local {
	case "p", "h":
		m.paragraphs++
		m.endLine()
	case "br", "cr", "line-break", "rPh":
		m.body.text = append(m.body.text, '\n')
	case "tab":
		m.body.separate('\t')
	case "s":
		m.body.separate(' ')
	case "noBreakHyphen":
		m.body.separate('-')
	case "cacheField":
		m.field = labelOf(attribute(t.StartElement, "name"))
	}
	m.enterTable(t)
	m.attributes(t)
}

func (m *markup) leave() {
	if len(m.open) == 0 {
		return
	}
	t := &m.open[len(m.open)-1]
	switch t.Name.Local {
	case "p", "h":
		m.paragraphs--
		m.endLine()
	case "si":
		m.leaveShared()
	case "text", "comment", "is":
		m.endLine()
	}
	if m.leaveTable(t); t.edited {
		m.changes = append(m.changes, change{t.start, t.end, t.write(strings.HasSuffix(m.source[:t.end], "/>"))})
	}
	m.open = m.open[:len(m.open)-1]
}

// text takes the characters at [start, end) of the source.
func (m *markup) text(text []byte, start, end int) {
	var parent tag
	if len(m.open) > 0 {
		parent = m.open[len(m.open)-1]
	}
	// Word and Excel drop the spaces at a run's ends unless it says to keep them.
	p := piece{start: start, end: end, trims: parent.end == start && (parent.Name.Space == "w" || parent.Name.Space == "") &&
		attribute(parent.StartElement, "space") == ""}
	switch name := parent.Name.Local; {
	case name == "t":
		m.join(&m.body, text, p)
	case name == "delText":
		m.join(&m.deleted, text, p)
	case name == "instrText", name == "delInstrText":
		m.join(&m.codes, text, p)
	case m.openDocument && m.paragraphs > 0 && name != "creator" && name != "date" && name != "note-citation":
		m.join(&m.body, text, piece{start: start, end: end})
	case name == "v" && m.inSheetCell():
		m.tables[len(m.tables)-1].stored = change{start, end, string(text)}
	case name == "posOffset", name == "colOff", name == "rowOff": // measurements
	default:
		t := Text{Value: string(text), Label: m.propertyName()}
		t.Fixed = name == "f" && !strings.Contains(t.Value, `"`) // a formula can have text only in quotes
		if edits := m.editsOf(t); edits != nil {
			m.changes = append(m.changes, change{start, end, escape(apply(t.Value, edits))})
		}
	}
}

// propertyName returns the name of the open element, or the one that a person gave it.
func (m *markup) propertyName() (name string) {
	for _, t := range m.open[max(0, len(m.open)-2):] {
		if t.Name.Local == "property" || t.Name.Local == "user-defined" {
			return attribute(t.StartElement, "name")
		}
		name = t.Name.Local
	}
	return name
}

// The elements whose value or name a person typed. Formulas refer to the fixed names.
var (
	typedValues = []string{"docVar", "user-field-decl", "filter", "customFilter", "listItem", "listEntry", "default", "alias"}
	typedNames  = []string{"author", "cmAuthor", "docPr", "cNvPr", "section"}
	fixedNames  = []string{"sheet", "table", "tableColumn", "cacheField"}
)

// attributes shows the visitor those that hold what a person wrote. The rest are
// the format's own numbers and names, in which a finding would be false.
func (m *markup) attributes(t *tag) {
	for i, a := range t.Attr {
		if a.Name.Space == "xmlns" {
			continue
		}
		text, isURL := Text{Value: a.Value}, false
		switch element := t.Name.Local; a.Name.Local {
		case "author", "displayName", "userId", "descr", "title", "alt", "tooltip", "display", "instr", "string", "current-value",
			"prompt", "promptTitle", "error", "errorTitle", "displayText", "caption", "comment", "description", "label":
		case "val", "value":
			if !slices.Contains(typedValues, element) && !strings.Contains(a.Value, "@") {
				continue
			}
		case "Target", "href":
			if isURL = true; !strings.Contains(a.Value, ":") { // another part of the file
				continue
			}
		case "v":
			text.Label, text.Fixed = m.field, element != "s"
		case "name":
			if text.Fixed = slices.Contains(fixedNames, element); !text.Fixed && !slices.Contains(typedNames, element) {
				continue
			}
		default:
			if !strings.Contains(a.Value, "@") && element != "user-field-decl" {
				continue
			}
		}
		edits := m.editsOf(text)
		for j := range edits {
			if isURL {
				edits[j].with = url.PathEscape(edits[j].with)
			}
		}
		if edits != nil {
			t.Attr[i].Value, t.edited = apply(a.Value, edits), true
		}
	}
}

func attribute(e xml.StartElement, local string) string {
	if i := slices.IndexFunc(e.Attr, func(a xml.Attr) bool { return a.Name.Local == local }); i >= 0 {
		return e.Attr[i].Value
	}
	return ""
}

func (t *tag) write(empty bool) string {
	qualified := func(n xml.Name) string { return strings.TrimPrefix(n.Space+":"+n.Local, ":") }
	var out strings.Builder
	out.WriteString("<" + qualified(t.Name))
	for _, a := range t.Attr {
		out.WriteString(" " + qualified(a.Name) + `="` + escape(a.Value) + `"`)
	}
	if empty {
		out.WriteByte('/')
	}
	return out.String() + ">"
}

func escape(text string) string {
	var out strings.Builder
	_ = xml.EscapeText(&out, []byte(text)) // a Builder does not fail
	return out.String()
}
