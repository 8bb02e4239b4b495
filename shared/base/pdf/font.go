package pdf

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/unicode/norm"
)

// A font turns the codes in a string into letters, and says how wide each is.
type font struct {
	codeBytes int
	letters   spans[string]    // from its ToUnicode map; each span counts up from its text
	names     map[int]name     // of glyphs, where they differ from the base encoding
	base      *charmap.Charmap // nil if codes have two bytes
	unicode   bool             // its codes are UTF-16

	widths  spans[float64] // in thousandths of its size
	missing float64        // the width of any other code
	guessed bool           // the file gives no widths
}

// A span gives a value to a range of codes.
type span[V any] struct {
	low, high int
	value     V
}

type spans[V any] []span[V]

func (s spans[V]) sort() {
	slices.SortStableFunc(s, func(a, b span[V]) int { return cmp.Compare(a.low, b.low) })
}

func (s spans[V]) find(code int) (found span[V], ok bool) {
	i, _ := slices.BinarySearchFunc(s, code+1, func(s span[V], code int) int { return cmp.Compare(s.low, code) })
	if i == 0 || s[i-1].high < code {
		return found, false
	}
	return s[i-1], true
}

// plainFont stands in for one that a page uses and does not define.
var plainFont = font{codeBytes: 1, base: charmap.Windows1252, missing: 500, guessed: true}

func (f *file) font(d dict) *font {
	if len(d) == 0 {
		return &plainFont
	}
	if known := f.fonts[&d[0]]; known != nil {
		return known
	}
	t := new(plainFont)
	if f.fonts[&d[0]] = t; f.name(d.get("Subtype")) == "Type0" {
		f.readComposite(t, d)
	} else {
		f.readSimple(t, d)
	}
	if s, ok := f.resolve(d.get("ToUnicode")).(*stream); ok {
		t.letters = f.readLetters(f.decode(s))
	}
	t.letters.sort()
	t.widths.sort()
	return t
}

func (f *file) readSimple(t *font, d dict) {
	encoding := f.dict(d.get("Encoding"))
	if cmp.Or(f.name(d.get("Encoding")), f.name(encoding.get("BaseEncoding"))) == "MacRomanEncoding" {
		t.base = charmap.Macintosh
	}
	t.names = map[int]name{}
	code := 0
	for _, v := range f.list(encoding.get("Differences")) {
		if glyph := f.name(v); glyph == "" {
			code = int(f.number(v))
		} else if f.spend(valueCost) {
			t.names[code] = glyph
			code++
		}
	}
	scale := 1.0
	if matrix := f.list(d.get("FontMatrix")); len(matrix) > 0 {
		scale = 1000 * f.number(matrix[0])
	}
	f.addWidths(t, int(f.number(d.get("FirstChar"))), f.list(d.get("Widths")), scale)
	t.guessed = len(t.widths) == 0
}

func (f *file) readComposite(t *font, d dict) {
	encoding := string(f.name(d.get("Encoding")))
	*t = font{codeBytes: 2, unicode: strings.Contains(encoding, "UCS2") || strings.Contains(encoding, "UTF16") || f.name(d.get("ToUnicode")) != ""}
	for _, descendant := range f.list(d.get("DescendantFonts")) {
		t.missing = cmp.Or(f.number(f.dict(descendant).get("DW")), 1000)
		for w := f.list(f.dict(descendant).get("W")); len(w) >= 2 && f.spend(valueCost); w = w[2:] {
			first := int(f.number(w[0]))
			if each, ok := f.resolve(w[1]).(array); ok {
				f.addWidths(t, first, each, 1)
			} else if len(w) >= 3 {
				t.widths, w = append(t.widths, span[float64]{first, int(f.number(w[1])), f.number(w[2])}), w[1:]
			}
		}
	}
}

func (f *file) addWidths(t *font, first int, widths array, scale float64) {
	if !f.spend(len(widths) * valueCost) {
		return
	}
	for i, width := range widths {
		t.widths = append(t.widths, span[float64]{first + i, first + i, scale * f.number(width)})
	}
}

// readLetters reads a ToUnicode map.
func (f *file) readLetters(text string) (letters spans[string]) {
	add := func(low, high int, to any) {
		if s, ok := to.(string); ok && len(s) <= 64 {
			letters = append(letters, span[string]{low, high, fromUTF16(strings.Repeat("\x00", len(s)%2) + s)})
		}
	}
	var operands array
	for l := (&lexer{text: text}); l.more() && f.err == nil; {
		v := f.parse(l)
		word, isKeyword := v.(keyword)
		if !isKeyword {
			operands = append(operands, v)
			continue
		}
		for ; word == "endbfchar" && len(operands) >= 2; operands = operands[2:] {
			add(codeOf(operands[0]), codeOf(operands[0]), operands[1])
		}
		for ; word == "endbfrange" && len(operands) >= 3; operands = operands[3:] {
			low := codeOf(operands[0])
			add(low, codeOf(operands[1]), operands[2])
			each, _ := operands[2].(array)
			for i, to := range each {
				add(low+i, low+i, to)
			}
		}
		operands = nil
	}
	return letters
}

func codeOf(v any) (code int) {
	s, _ := v.(string)
	for i := range min(len(s), 4) {
		code = code<<8 | int(s[i])
	}
	return code
}

func (t *font) width(code int) float64 {
	if s, ok := t.widths.find(code); ok {
		return s.value
	}
	return t.missing
}

// text returns the letters that a code stands for, or nothing if that is unknown.
func (t *font) text(code int) string {
	if s, ok := t.letters.find(code); ok && s.value != "" && s.value != "\x00" {
		text := s.value
		if code > s.low {
			runes := []rune(text)
			runes[len(runes)-1] += rune(code - s.low)
			text = string(runes)
		}
		if "\ufb00" <= text && text <= "\ufb06" { // a ligature
			return norm.NFKC.String(text)
		}
		return text
	}
	switch glyph, named := t.names[code]; {
	case named:
		return glyphText(string(glyph), code)
	case t.unicode:
		return string(rune(code))
	case t.base != nil && (code >= ' ' || code == '\t' || code == '\n' || code == '\r'):
		return string(t.base.DecodeByte(byte(code)))
	}
	return ""
}

// asciiNames are the names of the glyphs of ascii, in its order.
const (
	ascii      = " !\"#$%&'()*+,-./0123456789:;<=>?@[\\]^_`{|}~''\"\"---* "
	asciiNames = "space exclam quotedbl numbersign dollar percent ampersand quotesingle parenleft parenright asterisk plus comma " +
		"hyphen period slash zero one two three four five six seven eight nine colon semicolon less equal greater question at " +
		"bracketleft backslash bracketright asciicircum underscore grave braceleft bar braceright asciitilde " +
		"quoteleft quoteright quotedblleft quotedblright endash emdash minus bullet nbspace"
)

var (
	glyphNames = strings.Fields(asciiNames)
	accents    = map[string]string{
		"grave": "\u0300", "acute": "\u0301", "circumflex": "\u0302", "tilde": "\u0303", "dieresis": "\u0308", "ring": "\u030a",
		"caron": "\u030c", "cedilla": "\u0327", "slash": "",
	}
)

// glyphText reads the names that Latin text has for its glyphs.
func glyphText(glyph string, code int) string {
	const longest = 32
	if glyph, _, _ = strings.Cut(glyph[:min(len(glyph), longest)], "."); len(glyph) <= 1 {
		return glyph
	}
	if i := slices.Index(glyphNames, glyph); i >= 0 {
		return ascii[i : i+1]
	}
	if accent, ok := accents[glyph[1:]]; ok {
		return norm.NFC.String(glyph[:1] + accent)
	}
	if r, err := strconv.ParseUint(strings.TrimPrefix(glyph[1:], "ni"), 16, 21); err == nil && glyph[0] == 'u' {
		return string(rune(r))
	}
	switch joined := strings.ReplaceAll(glyph, "_", ""); joined {
	case "ff", "fi", "fl", "ffi", "ffl":
		return joined
	case "a" + strconv.Itoa(code): // as TeX names the glyphs of a bitmap font
		return string(rune(code))
	}
	return ""
}
