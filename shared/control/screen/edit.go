package screen

import (
	"bufio"
	"encoding/base64"
	"encoding/binary"
	"io"
	"slices"
	"strings"
)

// An edit is a text with some stretches replaced, from left to right. It keeps
// a few bytes for each replacement and builds the result once, at its exact
// size, so a reply with millions of values needs little more than its own copy.
type edit struct {
	text    string
	changed bool
	end     int // of the last stretch replaced
	growth  int

	// A record is three varints: the bytes kept, the bytes cut, and the source
	// of the replacement. The log is in pages, so that it grows without copying.
	pages  [][]byte
	log    []byte // the last page
	common []string
	files  []edit
}

// The sources of a replacement.
const (
	fromLog    = iota // its length and bytes follow
	fromFiles         // the next of files, in base64
	fromCommon        // plus an index into common
)

func (e *edit) replace(start, end int, with []byte) {
	const mostCommon = 24
	index := slices.IndexFunc(e.common, func(s string) bool { return s == string(with) })
	if index < 0 && e.changed && len(e.common) < mostCommon {
		index, e.common = len(e.common), append(e.common, string(with))
	}
	if index >= 0 {
		e.record(start, end, fromCommon+index, len(with))
		return
	}
	e.record(start, end, fromLog, len(with))
	e.log = append(binary.AppendUvarint(e.log, uint64(len(with))), with...)
}

// replaceFile replaces a stretch with the base64 of another edit's result.
func (e *edit) replaceFile(start, end int, file edit) {
	e.record(start, end, fromFiles, base64.StdEncoding.EncodedLen(file.size()))
	e.files = append(e.files, file)
}

func (e *edit) record(start, end, source, length int) {
	const page, slack = 64 << 10, 256
	if len(e.log) > page-slack {
		e.pages, e.log = append(e.pages, e.log), make([]byte, 0, page)
	}
	for _, n := range [...]int{start - e.end, end - start, source} {
		e.log = binary.AppendUvarint(e.log, uint64(n))
	}
	e.changed, e.end, e.growth = true, end, e.growth+length-(end-start)
}

func (e *edit) size() int { return len(e.text) + e.growth }

func (e *edit) String() string {
	if !e.changed {
		return e.text
	}
	var out strings.Builder
	out.Grow(e.size())
	e.writeTo(&out)
	return out.String()
}

// memory is a writer that cannot fail.
type memory interface {
	io.Writer
	io.StringWriter
}

func (e *edit) writeTo(out memory) {
	text, files := e.text, e.files
	for page := range len(e.pages) + 1 {
		log := e.log
		if page < len(e.pages) {
			log = e.pages[page]
		}
		next := func() uint64 {
			n, width := binary.Uvarint(log)
			log = log[width:]
			return n
		}
		for len(log) > 0 {
			kept, cut, source := next(), next(), next()
			_, _ = out.WriteString(text[:kept])
			switch text = text[kept+cut:]; source {
			case fromLog:
				length := next()
				_, _ = out.Write(log[:length])
				log = log[length:]
			case fromFiles:
				files[0].writeBase64(out)
				files = files[1:]
			default:
				_, _ = out.WriteString(e.common[source-fromCommon])
			}
		}
	}
	_, _ = out.WriteString(text)
}

func (e *edit) writeBase64(out memory) {
	encoder := base64.NewEncoder(base64.StdEncoding, out)
	defer encoder.Close()
	buffered := bufio.NewWriterSize(encoder, min(e.size(), 4<<10))
	defer buffered.Flush()
	e.writeTo(buffered)
}
