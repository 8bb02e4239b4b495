package pdf

import (
	"math"
	"strings"
)

// readPages takes the text of every page, and returns how many there are.
func (f *file) readPages() (pages int) {
	for _, object := range f.objects {
		page, _ := object.(dict)
		if f.name(page.get("Type")) != "Page" && (page.get("Contents") == nil || page.get("MediaBox") == nil) {
			continue
		}
		pages++
		var content []string
		var replaced []*stream
		for _, part := range f.list(page.get("Contents")) {
			if s, ok := f.resolve(part).(*stream); ok && f.err == nil {
				s.read, content = true, append(content, f.decode(s))
			}
			replaced = append(replaced, f.unread(part)...)
		}
		p, resources := newPainter(f), f.resources(page)
		p.run(strings.Join(content, "\n"), resources, 0)
		for _, s := range replaced {
			p.form(s, resources, 0)
		}
		p.finish()
	}
	return pages
}

// unread returns the versions of a stream that have not been read.
func (f *file) unread(v any) (streams []*stream) {
	if r, ok := v.(ref); ok && f.spend(valueCost*len(f.versions[r])) {
		for _, version := range f.versions[r] {
			if s, ok := version.(*stream); ok && !s.read {
				streams = append(streams, s)
			}
		}
	}
	return streams
}

// resources returns a page's own, or those that it inherits.
func (f *file) resources(page dict) dict {
	for range deepest {
		if own := f.dict(page.get("Resources")); own != nil || page == nil {
			return own
		}
		page = f.dict(page.get("Parent"))
	}
	return nil
}

// A matrix maps one space of coordinates to another.
type matrix [6]float64

var identity = matrix{1, 0, 0, 1, 0, 0}

func (m matrix) then(n matrix) matrix {
	return matrix{
		m[0]*n[0] + m[1]*n[2], m[0]*n[1] + m[1]*n[3], m[2]*n[0] + m[3]*n[2], m[2]*n[1] + m[3]*n[3],
		m[4]*n[0] + m[5]*n[2] + n[4], m[4]*n[1] + m[5]*n[3] + n[5],
	}
}

func (m matrix) moved(x, y float64) matrix { return matrix{1, 0, 0, 1, x, y}.then(m) }

// A style is the part of the graphics state that places text.
type style struct {
	page                                           matrix
	font                                           *font
	size, letterSpace, wordSpace, stretch, leading float64
}

// A painter follows a page's content. A PDF has no words or lines, only glyphs
// at places, so it puts in a space, a tab or a line break where it finds a gap.
type painter struct {
	*file
	style
	saved     []style
	line, pen matrix

	out        strings.Builder
	endX, endY float64 // of the last string drawn
	slack      float64 // how far off that may be
}

func newPainter(f *file) *painter {
	return &painter{file: f, style: style{page: identity, font: &plainFont, size: 1, stretch: 1}, line: identity, pen: identity}
}

func (p *painter) finish() {
	if p.out.Len() > 0 {
		p.Texts = append(p.Texts, Text{Value: p.out.String()})
	}
}

// form draws a stream that stands alone. Drawing it again would add no text.
func (p *painter) form(s *stream, resources dict, depth int) {
	if s.read || depth > deepest {
		return
	}
	s.read = true
	if own := p.dict(s.get("Resources")); own != nil {
		resources = own
	}
	style, saved := p.style, p.saved
	p.saved = nil
	p.run(p.decode(s), resources, depth+1)
	p.style, p.saved = style, saved
}

func (p *painter) run(content string, resources dict, depth int) {
	const mostOperands = 1 << 16
	var operands array
	l := &lexer{text: content, values: mostOperands}
	for l.more() && p.err == nil {
		v := l.value(0)
		operator, ok := v.(keyword)
		switch {
		case !ok:
			operands = append(operands, v)
			continue
		case operator == "ID":
			p.Images = true
			l.passImage()
		case operator == "Do" && len(operands) > 0:
			s, ok := p.resolve(p.dict(resources.get("XObject")).get(p.name(operands[0]))).(*stream)
			if ok && p.name(s.get("Subtype")) == "Form" {
				p.form(s, resources, depth)
			}
		case operator == "Tf" && len(operands) == 2:
			p.style.font, p.size = p.file.font(p.dict(p.dict(resources.get("Font")).get(p.name(operands[0])))), p.number(operands[1])
		default:
			p.operate(operator, operands)
		}
		operands, l.values = operands[:0], mostOperands
	}
	if l.broken {
		p.fail(ErrDamaged)
	}
}

// passImage passes an inline image, which has no length. It ends at an "EI" that text follows.
func (l *lexer) passImage() {
	for {
		i := strings.Index(l.text[l.at:], "EI")
		if l.broken = i < 0; l.broken {
			return
		}
		l.at += i + len("EI")
		next := l.text[l.at:min(l.at+10, len(l.text))]
		if next == "" || isSpace(next[0]) && !strings.ContainsFunc(next, func(r rune) bool { return r > '~' || r < '\t' }) {
			return
		}
	}
}

func (p *painter) operate(operator keyword, operands array) {
	var n matrix
	var last any
	for i, operand := range operands {
		if last = operand; i < len(n) {
			n[i], _ = operand.(float64)
		}
	}
	switch operator {
	case "q":
		if len(p.saved) < deepest {
			p.saved = append(p.saved, p.style)
		}
	case "Q":
		if top := len(p.saved) - 1; top >= 0 {
			p.style, p.saved = p.saved[top], p.saved[:top]
		}
	case "cm":
		p.page = n.then(p.page)
	case "BT":
		p.startLine(identity)
	case "Tm":
		p.startLine(n)
	case "TD":
		p.leading = -n[1]
		fallthrough
	case "Td":
		p.startLine(p.line.moved(n[0], n[1]))
	case "TL":
		p.leading = n[0]
	case "Tc":
		p.letterSpace = n[0]
	case "Tw":
		p.wordSpace = n[0]
	case "Tz":
		p.stretch = n[0] / 100
	case "T*", "'", `"`:
		p.startLine(p.line.moved(0, -p.leading))
		fallthrough
	case "Tj":
		p.show(last)
	case "TJ":
		elements, _ := last.(array)
		for _, element := range elements {
			p.show(element)
		}
	}
}

func (p *painter) startLine(at matrix) { p.line, p.pen = at, at }

// show draws a string, or moves back by a number.
func (p *painter) show(v any) {
	codes, _ := v.(string)
	if back, ok := v.(float64); ok {
		p.pen = p.pen.moved(-back/1000*p.size*p.stretch, 0)
	}
	if codes == "" {
		return
	}
	t, em := p.style.font, p.separate()
	var advance float64
	for i := 0; i+t.codeBytes <= len(codes) && p.err == nil; i += t.codeBytes {
		code := int(codes[i])
		if t.codeBytes == 2 {
			code = code<<8 | int(codes[i+1])
		}
		text := t.text(code)
		if p.glyphs++; text == "" {
			p.unknown, text = p.unknown+1, " "
		}
		p.spend(len(text))
		p.out.WriteString(text)
		if advance += t.width(code)/1000*p.size + p.letterSpace; code == ' ' && t.codeBytes == 1 {
			advance += p.wordSpace
		}
	}
	p.pen = p.pen.moved(advance*p.stretch, 0)
	end := p.pen.then(p.page)
	if p.endX, p.endY, p.slack = end[4], end[5], 0; t.guessed && len(codes) == 1 {
		p.slack = em / 2
	}
}

// separate writes what the gap before the pen stands for. It returns the font's size on the page.
func (p *painter) separate() (em float64) {
	at := p.pen.then(p.page)
	scale := math.Hypot(at[0], at[1])
	em = math.Abs(p.size) * scale
	x, y := at[4]-p.endX, at[5]-p.endY
	along, across := (x*at[0]+y*at[1])/scale, (y*at[0]-x*at[1])/scale
	switch text := p.out.String(); {
	case text == "":
	case math.Abs(across) > em/2:
		p.out.WriteByte('\n')
	case along > em && !strings.HasSuffix(text, ":"): // another column
		p.out.WriteByte('\t')
	case (along > em/6+p.slack || along < -em/2) && !strings.HasSuffix(text, " "):
		p.out.WriteByte(' ')
	}
	return em
}
