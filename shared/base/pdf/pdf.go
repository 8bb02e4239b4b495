// Package pdf takes the text out of a PDF, in time and memory that its caller bounds.
//
// It finds objects by reading the file from start to end, and ignores the
// cross-reference table. So it also sees what a later revision has replaced, which
// anyone who has the file can still read.
package pdf

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
)

// The reasons that a file cannot be read. None quotes the file.
var (
	ErrEncrypted = errors.New("it is encrypted")
	ErrDamaged   = errors.New("it is damaged")
	ErrTooLarge  = errors.New("it expands past the limit")
	ErrFilter    = errors.New("it uses a compression that is not supported")
	ErrFonts     = errors.New("its fonts do not say which letters they draw")
)

// Contents are what a PDF holds.
type Contents struct {
	Texts  []Text   // of pages, form fields, notes, links and properties
	Markup []string // XML, of metadata and forms
	Files  []string // attachments
	Images bool
}

// A Text is a page's text, or a value with the name of its field.
type Text struct{ Value, Label string }

// A file is a PDF that is being read. Its first error stops all further work.
type file struct {
	Contents
	room int // bytes of work and memory that are left
	err  error

	objects  []any
	versions map[ref][]any // of each object, oldest first
	trailers []dict
	fonts    map[*entry]*font // by the first entry of their dictionaries

	glyphs, unknown int // drawn; and of those, with no known letter
}

// Read returns a PDF's contents, and takes what that costs from room: the bytes
// that it inflates, interprets or keeps.
func Read(content string, room *int) (Contents, error) {
	f := &file{room: *room, versions: map[ref][]any{}, fonts: map[*entry]*font{}}
	defer func() { *room = f.room }()
	f.findObjects(content)
	if slices.ContainsFunc(f.trailers, func(d dict) bool { return d.get("Encrypt") != nil }) {
		return Contents{}, ErrEncrypted
	}
	if f.readPages() == 0 {
		f.fail(ErrDamaged)
	}
	for _, object := range f.objects {
		f.readStrings(object)
		if s, ok := object.(*stream); ok {
			f.readStream(s)
		}
	}
	f.readProperties()

	// Bullets and mathematical signs often have no letter, so a few are let by.
	const few, share = 8, 20
	if f.unknown > few && f.unknown > f.glyphs/share {
		f.fail(ErrFonts)
	}
	return f.Contents, f.err
}

func (f *file) fail(err error) {
	if f.err == nil {
		f.err = err
	}
}

// spend reports whether reading may go on.
func (f *file) spend(bytes int) bool {
	if f.room -= bytes; f.room < 0 {
		f.fail(ErrTooLarge)
	}
	return f.err == nil
}

// readStream takes what no page has drawn: attachments, metadata, and the
// appearances of notes and fields.
func (f *file) readStream(s *stream) {
	switch kind, subtype := f.name(s.get("Type")), f.name(s.get("Subtype")); {
	case s.read:
	case subtype == "Image":
		f.Images = true
	case kind == "EmbeddedFile":
		f.take(s, &f.Files)
	case kind == "Metadata":
		f.take(s, &f.Markup)
	case subtype == "Form", s.get("PatternType") != nil:
		p := newPainter(f)
		p.form(s, nil, 0)
		p.finish()
	}
}

// take adds v to a list if it is a stream that has not been read.
func (f *file) take(v any, list *[]string) {
	if s, ok := f.resolve(v).(*stream); ok && !s.read {
		s.read, *list = true, append(*list, f.decode(s))
	}
}

// readStrings takes the text that an object holds outside any page's content.
func (f *file) readStrings(object any) {
	switch object := object.(type) {
	case array:
		for _, element := range object {
			f.readStrings(element)
		}
	case dict:
		for _, e := range object {
			f.readEntry(object, e)
			f.readStrings(e.value)
		}
	}
}

func (f *file) readEntry(owner dict, e entry) {
	switch e.key {
	case "V", "DV":
		f.addText(e.value, f.text(owner.get("T")))
	case "Title", "Contents", "RC", "RV", "T", "TU", "Subj", "Opt", "URI", "Alt", "ActualText", "F", "UF", "Desc", "JS",
		"Name", "Reason", "Location", "ContactInfo":
		f.addText(e.value, "")
	case "EF":
		for _, system := range []name{"F", "UF", "DOS", "Mac", "Unix"} {
			f.take(f.dict(e.value).get(system), &f.Files)
		}
	case "XFA":
		for _, packet := range f.list(e.value) {
			f.take(packet, &f.Markup)
		}
	}
}

// readProperties takes the document's title, author and the like.
func (f *file) readProperties() {
	infos := map[ref]bool{}
	for _, trailer := range f.trailers {
		if r, ok := trailer.get("Info").(ref); ok {
			infos[r] = true
		}
	}
	for _, r := range slices.Sorted(maps.Keys(infos)) {
		for _, version := range f.versions[r] {
			for _, e := range f.dict(version) {
				switch e.key {
				case "Title", "Producer", "Creator", "CreationDate", "ModDate": // read already, or the program's own
				default:
					f.addText(e.value, string(e.key))
				}
			}
		}
	}
}

func (f *file) addText(v any, label string) {
	for _, element := range f.list(v) {
		if text := f.text(element); text != "" && f.spend(valueCost+len(label)) {
			f.Texts = append(f.Texts, Text{text, label})
		}
	}
}

// text decodes a string. It returns nothing for binary data, such as a signature.
func (f *file) text(v any) string {
	s, _ := f.resolve(v).(string)
	if !f.spend(len(s)) {
		return ""
	}
	if wide, ok := strings.CutPrefix(s, "\xfe\xff"); ok {
		return fromUTF16(wide)
	}
	if s = strings.TrimRight(s, "\x00"); strings.Contains(s, "\x00") {
		return ""
	}
	if !utf8.ValidString(s) {
		s, _ = charmap.Windows1252.NewDecoder().String(s) // it has a character for every byte
	}
	return strings.TrimPrefix(s, "\ufeff")
}

func fromUTF16(s string) string {
	units := make([]uint16, len(s)/2)
	for i := range units {
		units[i] = uint16(s[2*i])<<8 | uint16(s[2*i+1])
	}
	return string(utf16.Decode(units))
}
