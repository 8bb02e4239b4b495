// Package document reads and edits the text in a file, whatever its format.
//
// A file is known by its bytes, since a name or a media type is only its sender's
// word. The package knows nothing of what the text is searched for.
package document

import (
	"cmp"
	"errors"
	"iter"
	"strings"

	"github.com/hopgate/hopgate/shared/base/defaults"
)

// A Text is a stretch of a file that reads as one.
type Text struct {
	Value  string
	Label  string // its column's header, or its field's name
	Beside string // the cell before it, if that could be its label
	Fixed  bool   // the format does not let it be changed

	// Cells yields, in order, the cells of a Value that is a table. Otherwise it is nil.
	Cells iter.Seq[Cell]
}

// A Cell is a stretch of a table's text, with its column's header.
type Cell struct {
	Start, End int
	Label      string
}

// A Visitor is shown each text of a file. Unless the text is fixed, it may replace
// stretches of it, from left to right.
type Visitor func(t Text, replace func(start, end int, with []byte))

// A Result is a file that has been visited.
type Result struct {
	Content string // the very bytes that were given, unless Changed
	Changed bool
	Opaque  bool // it is or holds an image, sound, or data of an unknown kind
	Lost    bool // the visitor made edits, and the error kept them from being written
}

// A Reader reads the files of one message or stream, which share a limit on what
// they expand to. The zero value is ready.
type Reader struct{ spent int }

var (
	errDamaged   = errors.New("it is damaged")
	errEncrypted = errors.New("it is encrypted")
	errTooLarge  = errors.New("it expands past the limit")
	errTooDeep   = errors.New("it is nested too deeply")
	errTooMany   = errors.New("it holds too many files")
	errFormat    = errors.New("it is or holds a format that is not supported")
	errPDF       = errors.New("it is or holds a PDF, which is not supported")
)

// expanding is a semaphore over the files that are being expanded. A small file
// can expand to a great deal, so this is what bounds a process's memory.
var expanding = make(chan struct{}, defaults.FilesExpanding)

// Visit shows a file's texts to the visitor, and returns the file with its edits. An
// error means that not all of it can be read. It says why, and quotes nothing. If the
// fault is only in a file inside it, the rest is still visited and edited.
func (r *Reader) Visit(content string, visit Visitor) (Result, error) {
	room := min(defaults.MaxExpandedFileBytes, defaults.MaxExpandedBytes-r.spent)
	f := &file{visit: visit, room: room}
	if formatOf(content) > opaque {
		expanding <- struct{}{}
		defer func() { <-expanding }()
	}
	edited, err := f.read(content)
	err = cmp.Or(err, f.spend(0))
	if r.spent += room - max(f.room, 0); err != nil {
		return Result{Content: content, Lost: f.edits > 0}, err
	}
	return Result{Content: edited, Changed: edited != content, Opaque: f.opaque}, f.unread
}

// A file is the state of one visit.
type file struct {
	visit   Visitor
	room    int // bytes that it may still expand to
	depth   int
	entries int
	fixed   bool // the visit is inside something that cannot be written
	opaque  bool
	edits   int   // that the visitor has made
	unread  error // why the first file inside it that was passed over cannot be read
}

func (f *file) spend(bytes int) error {
	if f.room -= bytes; f.room < 0 {
		return errTooLarge
	}
	return nil
}

// readInner is read for a file inside another. If the inner file cannot be read
// it is skipped, so that the files beside it are still visited. It is an error
// only if skipping it would drop an edit.
func (f *file) readInner(content string) (string, error) {
	before := f.edits
	edited, err := f.read(content)
	if err == nil || f.edits > before {
		return edited, err
	}
	f.unread = cmp.Or(f.unread, err)
	return content, nil
}

// read returns a file with the visitor's edits.
func (f *file) read(content string) (string, error) {
	kind := formatOf(content)
	if kind > opaque {
		if f.depth++; f.depth > defaults.MaxFileDepth {
			return "", errTooDeep
		}
		defer func() { f.depth-- }()
	}
	switch kind {
	case plain:
		return f.edit(textOf(content)), nil
	case wide:
		return f.inUTF8(content, func(text string) (string, error) { return f.edit(textOf(text)), nil })
	case unsupported:
		if strings.Contains(content, encryptedOffice) {
			return "", errEncrypted
		}
		return "", errFormat
	case pdfFile:
		return "", errPDF
	case zipFile:
		return f.zip(content)
	case gzipFile:
		return f.gzip(content)
	case bzip2File:
		return content, f.bzip2(content)
	case tarFile:
		return f.tar(content)
	default:
		f.opaque = true
		return content, nil
	}
}

// readOnly makes the texts that follow fixed, until undo is called.
func (f *file) readOnly() (undo func()) {
	was := f.fixed
	f.fixed = true
	return func() { f.fixed = was }
}

// show shows a text to the visitor.
func (f *file) show(t Text, replace func(start, end int, with []byte)) {
	if t.Fixed = t.Fixed || f.fixed; t.Fixed {
		replace = func(int, int, []byte) {}
	}
	if strings.TrimSpace(t.Value) != "" {
		f.visit(t, replace)
	}
}

// edit returns a text with the visitor's edits.
func (f *file) edit(t Text) string {
	var out strings.Builder
	done := 0
	f.show(t, func(start, end int, with []byte) {
		cost := len(with)
		if done == 0 {
			cost += len(t.Value) // for the copy
		}
		if f.edits++; f.spend(cost) != nil { // Visit reports it
			return
		}
		if done == 0 {
			out.Grow(cost + min(len(t.Value), f.room)) // growing later would hold a third copy
		}
		out.WriteString(t.Value[done:start])
		out.Write(with)
		done = end
	})
	if done == 0 {
		return t.Value
	}
	out.WriteString(t.Value[done:])
	return out.String()
}
