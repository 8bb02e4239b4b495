package pdf

import (
	"compress/zlib"
	"encoding/ascii85"
	"errors"
	"io"
	"strconv"
	"strings"
)

// A stream is a dictionary with data, which is still encoded.
type stream struct {
	dict
	data string
	read bool
}

// findObjects parses every object and trailer in the file.
func (f *file) findObjects(content string) {
	var packs []*stream
	for rest := content; f.err == nil; {
		gap, number, after, found := nextObject(rest)
		for trailer := range strings.SplitSeq(gap, "trailer") {
			if strings.HasPrefix(strings.TrimLeft(trailer, spaces), "<<") {
				f.trailers = append(f.trailers, f.dict(f.parse(&lexer{text: trailer})))
			}
		}
		if !found {
			break
		}
		l := &lexer{text: after}
		object := f.parse(l)
		if d, ok := object.(dict); ok && l.accept("stream") {
			s := &stream{dict: d, data: f.streamData(l, d)}
			switch object = s; d.get("Type") {
			case name("XRef"):
				f.trailers = append(f.trailers, d)
			case name("ObjStm"):
				packs = append(packs, s)
			}
		}
		f.add(number, object)
		rest = after[l.at:]
	}
	for _, pack := range packs {
		f.unpack(pack)
	}
}

// nextObject cuts text around the next header, such as "12 0 obj".
func nextObject(text string) (before string, number ref, after string, found bool) {
	const digits = "0123456789"
	for from := 0; ; {
		i := strings.Index(text[from:], "obj")
		if i < 0 {
			return text, 0, "", false
		}
		generation := strings.TrimRight(text[from:from+i], spaces)
		head := strings.TrimRight(strings.TrimRight(generation, digits), spaces)
		start := len(strings.TrimRight(head, digits))
		if n, err := strconv.Atoi(head[start:]); err == nil {
			return text[:from+start], ref(n), text[from+i+len("obj"):], true
		}
		from += i + len("obj")
	}
}

func (f *file) add(number ref, object any) {
	if f.spend(2 * valueCost) {
		f.objects, f.versions[number] = append(f.objects, object), append(f.versions[number], object)
	}
}

// parse reads one value that is kept.
func (f *file) parse(l *lexer) any {
	most := f.room / valueCost
	l.values = most
	v := l.value(0)
	if f.spend((most-l.values)*valueCost) && l.broken {
		f.fail(ErrDamaged)
	}
	return v
}

// streamData passes and returns the data that follows the keyword "stream".
func (f *file) streamData(l *lexer, d dict) string {
	const end, slack = "endstream", 4
	rest := strings.TrimPrefix(strings.TrimPrefix(strings.TrimLeft(l.text[l.at:], " "), "\r"), "\n")
	stated, _ := d.get("Length").(float64)
	length := int(stated)
	if length <= 0 || length > len(rest) || !strings.Contains(rest[length:min(length+slack+len(end), len(rest))], end) {
		length = strings.Index(rest, end)
	}
	if length < 0 {
		f.fail(ErrDamaged)
		return ""
	}
	l.at = len(l.text) - len(rest) + length
	return rest[:length]
}

// unpack parses the objects that a stream holds.
func (f *file) unpack(s *stream) {
	data, first := f.decode(s), int(f.number(s.get("First")))
	if first < 0 || first > len(data) {
		f.fail(ErrDamaged)
		return
	}
	for index := (&lexer{text: data[:first]}); index.more() && f.err == nil; {
		number, offset := f.number(f.parse(index)), int(f.number(f.parse(index)))
		if offset < 0 || offset > len(data)-first {
			f.fail(ErrDamaged)
			return
		}
		l := &lexer{text: data[first+offset:]}
		f.add(ref(number), f.parse(l))
		f.spend(l.at) // since offsets could all name one long value
	}
}

// decode returns a stream's data.
func (f *file) decode(s *stream) string {
	const filterCost = 512 // for setting one up
	data := s.data
	if !f.spend(valueCost) {
		return ""
	}
	for _, parameters := range f.list(s.get("DecodeParms")) {
		if f.number(f.dict(parameters).get("Predictor")) > 1 { // only images and cross-references have a use for one
			f.fail(ErrFilter)
		}
	}
	for _, filter := range f.list(s.get("Filter")) {
		if !f.spend(filterCost+len(data)) || strings.Trim(data, spaces) == "" {
			return ""
		}
		switch f.name(filter) {
		case "FlateDecode", "Fl":
			inflated, err := zlib.NewReader(strings.NewReader(data))
			if err != nil {
				f.fail(ErrDamaged)
				return ""
			}
			data = f.readAll(inflated)
		case "ASCII85Decode", "A85":
			data, _, _ = strings.Cut(strings.TrimPrefix(data, "<~"), "~")
			data = f.readAll(ascii85.NewDecoder(strings.NewReader(data)))
		case "ASCIIHexDecode", "AHx":
			data = fromHex(data)
		default:
			f.fail(ErrFilter)
		}
	}
	if !f.spend(len(data)) {
		return ""
	}
	return data
}

// readAll forgives a missing or wrong checksum, as viewers do.
func (f *file) readAll(r io.Reader) string {
	var out strings.Builder
	_, err := io.Copy(&out, io.LimitReader(r, int64(f.room)+1))
	if err != nil && !errors.Is(err, io.ErrUnexpectedEOF) && !errors.Is(err, zlib.ErrChecksum) {
		f.fail(ErrDamaged)
	}
	return out.String()
}

// resolve follows a reference to the latest version of its object.
func (f *file) resolve(v any) any {
	r, ok := v.(ref)
	if !ok {
		return v
	}
	if versions := f.versions[r]; len(versions) > 0 {
		return versions[len(versions)-1]
	}
	return nil
}

func (f *file) dict(v any) dict {
	d, _ := f.resolve(v).(dict)
	return d
}

func (f *file) name(v any) name {
	n, _ := f.resolve(v).(name)
	return n
}

func (f *file) number(v any) float64 {
	n, _ := f.resolve(v).(float64)
	return n
}

// list returns an array, or a value that stands for an array of one. Any number of
// objects can share an array, so each use of it is paid for.
func (f *file) list(v any) array {
	switch resolved := f.resolve(v).(type) {
	case nil:
		return nil
	case array:
		if !f.spend(len(resolved)) {
			return nil
		}
		return resolved
	default:
		return array{v}
	}
}
