package screen

import (
	"bufio"
	"encoding/base64"
	"encoding/binary"
	"io"
	"slices"
	"strings"

	"github.com/hopgate/hopgate/shared/base/rawjson"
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

// replaceNumber replaces a number in a document with a string.
func (e *edit) replaceNumber(start, end int, with string) {
	e.replace(start, end, []byte(with))
	e.growth += len(`""`) // which the splice adds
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

// applyTo returns the result as JSON. The edit's text must be doc's.
func (e *edit) applyTo(doc rawjson.Value) (rawjson.Value, error) {
	if !e.changed {
		return doc, nil
	}
	out := doc.Splice(e.size())
	e.replay(out, out.Cut)
	return out.Value()
}

// bufferWriter is a writer whose errors need no check: it has none, or reports them at the end.
type bufferWriter interface {
	io.Writer
	io.StringWriter
}

func (e *edit) writeTo(out bufferWriter) {
	text := e.text
	e.replay(out, func(kept, cut int) {
		_, _ = out.WriteString(text[:kept])
		text = text[kept+cut:]
	})
	_, _ = out.WriteString(text)
}

// replay calls pass with the bytes kept and cut before each replacement, and
// then writes the replacement to out.
func (e *edit) replay(out bufferWriter, pass func(kept, cut int)) {
	files := e.files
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
			pass(int(kept), int(cut))
			switch source {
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
}

func (e *edit) writeBase64(out bufferWriter) {
	encoder := base64.NewEncoder(base64.StdEncoding, out)
	defer encoder.Close()
	buffered := bufio.NewWriterSize(encoder, min(e.size(), 4<<10))
	defer buffered.Flush()
	e.writeTo(buffered)
}
