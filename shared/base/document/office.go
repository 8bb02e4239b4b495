package document

import (
	"archive/zip"
	"encoding/xml"
	"math"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"
)

// An office is what the parts of a Word, Excel, PowerPoint or OpenDocument file
// must know of one another.
type office struct {
	openDocument bool

	// Excel keeps each text once, in a part of its own, and cells name it by number.
	sharedPart *zip.File
	shared     []sharedText
	formats    []string // of numbers, by a cell's style
}

type sharedText struct {
	value string
	edits []change
	shown bool // as a cell's text
}

// openOffice returns nil for an archive that is no document.
func (f *file) openOffice(r *zip.Reader) (o *office, err error) {
	parts := map[string]*zip.File{}
	for _, entry := range r.File {
		parts[strings.ToLower(entry.Name)] = entry
	}
	read := func(name string) (content string) {
		if entry := parts[name]; entry != nil && err == nil {
			content, err = f.unzip(entry)
		}
		return content
	}
	switch manifest := read("meta-inf/manifest.xml"); {
	case strings.Contains(manifest, "encryption-data"):
		return nil, errEncrypted
	case strings.Contains(manifest+read("mimetype"), "opendocument"):
		return &office{openDocument: true}, err
	case parts["xl/workbook.bin"] != nil:
		return nil, errFormat
	case parts["[content_types].xml"] == nil && parts["word/document.xml"] == nil &&
		parts["xl/workbook.xml"] == nil && parts["ppt/presentation.xml"] == nil:
		return nil, err
	}
	o = &office{sharedPart: parts["xl/sharedstrings.xml"], formats: numberFormats(read("xl/styles.xml"))}
	if shared := read("xl/sharedstrings.xml"); err == nil {
		_, err = f.inUTF8(shared, (&markup{file: f, office: o, role: collectShared}).read)
	}
	return o, err
}

// inOrder puts the shared texts last, since cells decide their edits.
func (o *office) inOrder(entries []*zip.File) []*zip.File {
	if o == nil || o.sharedPart == nil {
		return entries
	}
	return append(slices.DeleteFunc(slices.Clone(entries), func(e *zip.File) bool { return e == o.sharedPart }), o.sharedPart)
}

// readPart returns an archive's entry with the visitor's edits.
func (f *file) readPart(entry *zip.File, content string, o *office) (string, error) {
	switch extension := strings.ToLower(path.Ext(entry.Name)); {
	case o == nil:
	case entry == o.sharedPart:
		return f.inUTF8(content, (&markup{file: f, office: o, role: editShared}).read)
	case entry.Name == "mimetype":
		return content, nil
	case slices.Contains([]string{".xml", ".rels", ".vml", ".rdf", ".svg"}, extension):
		return f.markup(content, o)
	}
	return f.readInner(content)
}

// numberFormats reads how each of a workbook's styles shows a number, in lower case.
func numberFormats(styles string) (formats []string) {
	codes := map[string]string{"14": "mm-dd-yy", "15": "d-mmm-yy", "22": "m/d/yy h:mm"} // Excel's own, for days
	inCells := false
	for d := xml.NewDecoder(strings.NewReader(styles)); ; {
		token, err := d.RawToken()
		if err != nil { // if it is a fault, reading the part for its text reports it
			return formats
		}
		switch e, _ := token.(xml.StartElement); e.Name.Local {
		case "numFmt":
			if code := attribute(e, "formatCode"); len(code) <= longestFormat {
				codes[attribute(e, "numFmtId")] = strings.ToLower(code)
			}
		case "cellXfs", "cellStyleXfs":
			inCells = e.Name.Local == "cellXfs"
		case "xf":
			if inCells && len(formats) < mostStyles {
				formats = append(formats, codes[attribute(e, "numFmtId")])
			}
		}
	}
}

// These limits are Excel's.
const mostStyles, longestFormat = 1 << 16, 255

// shownNumber returns a cell's number as a person would read it.
func (o *office) shownNumber(stored, style string) string {
	const lastDay, wholeDigits = 2958465, 1e20 // the year 9999; more than any identifier has
	n, err := strconv.ParseFloat(stored, 64)
	var format string
	if i, _ := strconv.Atoi(style); 0 <= i && i < len(o.formats) {
		format = o.formats[i]
	}
	switch {
	case err != nil:
	case strings.Contains(format, "yy") && strings.Contains(format, "d") && 0 < n && n <= lastDay:
		return time.Date(1899, time.December, 30+int(n), 0, 0, 0, 0, time.UTC).Format(time.DateOnly)
	case n == math.Trunc(n) && 0 <= n && n < wholeDigits:
		if strings.ContainsAny(stored, ".eE") {
			stored = strconv.FormatFloat(n, 'f', 0, 64)
		}
		return grouped(stored, format)
	}
	return stored
}

// grouped writes digits in a format such as Excel's for an SSN, 000\-00\-0000, or for
// a phone number. In any other format they stay as they are.
func grouped(digits, format string) string {
	mask := strings.ReplaceAll(format[strings.LastIndexByte(format, ';')+1:], `\`, "")
	if strings.Trim(mask, "0#-() ") != "" || len(digits) > strings.Count(mask, "0")+strings.Count(mask, "#") {
		return digits
	}
	shown, left := []byte(mask), len(digits)
	for i, c := range slices.Backward(shown) {
		switch {
		case (c == '0' || c == '#') && left > 0:
			left--
			shown[i] = digits[left]
		case c == '#':
			return digits
		}
	}
	return string(shown)
}
