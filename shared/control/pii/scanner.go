package pii

const (
	// reach is how far back a rule may look, in folded bytes.
	reach = 96
	// longest is the most that a rule may look ahead, for a private key or a JWT.
	longest = 16 << 10
	// window is how much text is folded at a time.
	window = 4 * longest
)

// A Scanner yields the values of one text at a time, in constant memory. It
// keeps its buffers from one text to the next.
type Scanner struct {
	detector *Detector
	text     string
	more     bool // text may go on
	read     int  // how much of text has been folded

	buf    []byte  // some of what came before, then a window of folded text
	shifts []shift // where buf's offsets part from text's
	pos    int     // everything in buf before it is decided
	hitEnd bool    // a rule has looked past the end of buf

	identifier bool // see [Scanner.ResetIdentifier]
	rulesOnly  bool // see [Scanner.Suspect]
	guessed    bool // see [Scanner.Guessed]

	labelled int // where in buf a text starts that is one field's whole value
	cursor   cursor
	table    table
	cell     *Scanner // for one of the table's cells

	// What is known of buf, so as not to work it out again.
	proseEnd int      // of the last run that pastProse read
	plainEnd int      // the last answer of pastPlain
	wordsEnd int      // the last answer of nextUnlabelled
	ahead    verdict  // what it found there
	atSign   int      // the next "@", or the end
	recent   struct { // the last answer of [Scanner.contextOf]
		at int
		context
	}
}

// Reset starts on a whole text. Labels are what it stands under, such as JSON
// keys, outermost first.
func (s *Scanner) Reset(d *Detector, text string, labels ...string) {
	s.detector, s.text, s.more, s.identifier, s.buf = d, text, false, false, s.buf[:0]
	for _, label := range labels {
		if label != "" {
			s.buf = append(append(s.buf, '.'), label[max(0, len(label)-reach):]...)
		}
	}
	if len(s.buf) > 0 {
		s.buf[0] = '"'
		s.buf = append(s.buf, `":"`...)
	} else if len(d.patterns) == 0 && holdsNothing(text) && (d.OnlyLabelledNames || !hasCapitalizedWord(text)) {
		s.text, s.read, s.pos = "", 0, 0
		return
	}
	s.table.restore("")
	s.fill(0)
	s.labelled = s.pos
}

// Resume starts on a piece of a longer text, from where [Scanner.Rest] left
// the piece before. If more may follow, the scan stops short of any value that
// could still change.
func (s *Scanner) Resume(d *Detector, context, text string, more bool) {
	s.detector, s.text, s.more, s.identifier = d, text, more, false
	// A context is the text before, or if that is long, the table's state and then its end.
	state := context
	if len(context) > reach {
		state, context = context[:len(context)-reach], context[len(context)-reach:]
	}
	s.table.restore(state)
	s.buf = append(s.buf[:0], context...)
	s.fill(0)
}

// Rest returns, once Next has reported the end, the offset of the text that is
// still undecided and the context in which to resume it.
func (s *Scanner) Rest() (offset int, context string) {
	if s.pos < reach {
		return s.Decided(), string(s.buf[:s.pos])
	}
	s.followTable()
	var room [2*longestHeader + reach]byte
	return s.Decided(), string(append(s.table.appendState(room[:0]), s.buf[s.pos-reach:s.pos]...))
}

// Decided returns the offset before which Next has reported every value.
func (s *Scanner) Decided() int { return s.startOffset(s.pos) }

// Next returns the next value, or false at the end.
func (s *Scanner) Next() (Span, bool) {
	for {
		if m, ok := s.advance(); ok {
			return Span{m.kind, s.startOffset(m.start), s.endOffset(m.end)}, true
		}
		if s.read == len(s.text) || len(s.buf) < window {
			return Span{}, false
		}
		offset := s.Decided()
		s.followTable()
		s.buf = append(s.buf[:0], s.buf[max(0, s.pos-reach):s.pos]...)
		s.fill(offset)
	}
}

// Guessed reports whether the last value is a name with no label or a street
// address. Those are judged by the words around them, which a fragment lacks.
func (s *Scanner) Guessed() bool { return s.guessed }

// Value returns the folded form of text, in which escapes and look-alike
// characters have become the plain ones.
func Value(text string) string {
	var s Scanner
	s.Resume(nil, "", text, false)
	return string(s.buf)
}

// A match is a rule's verdict, in buf's offsets. With no kind, it is text to
// pass over; the zero match is no verdict.
type match struct {
	kind       Type
	start, end int
}

// advance moves pos to the end of the next value in buf, or as far as can be
// decided without more text.
func (s *Scanner) advance() (match, bool) {
	for s.pos < len(s.buf) {
		i := s.pos
		s.hitEnd = false
		m := s.underHeader(i)
		if m.end == 0 && (i >= s.plainEnd || len(s.detector.patterns) > 0) {
			m = s.match(i)
		}
		if s.guessed = m.end == 0; s.guessed {
			m = s.unlabelled(i)
		}
		if m.end > 0 && s.byChance(m) {
			m.kind = ""
		}
		if s.hitEnd && s.open() {
			break
		}
		if m.end == 0 {
			s.pos = s.skip(s.pastWord(i))
			continue
		}
		s.pos = m.end
		if m.kind != "" && (!s.identifier || isPlain(m.kind, s.buf[m.start:m.end])) && !s.detector.allows(m.kind, s.buf[m.start:m.end]) {
			return m, true
		}
	}
	return match{}, false
}

// open reports whether text may follow what is in buf.
func (s *Scanner) open() bool { return s.more || s.read < len(s.text) }

// pastWord returns the end of the word, or of the one symbol, at i.
func (s *Scanner) pastWord(i int) int {
	buf, end := s.buf, i
	for end < len(buf) {
		if c := buf[end]; is(c, alnum) {
			end++
		} else if is(c, accented) && end+1 < len(buf) {
			end += 2
		} else {
			break
		}
	}
	if end > i {
		return end
	}
	for end++; end < len(buf) && buf[end]&0xC0 == 0x80; {
		end++
	}
	return end
}

// at returns the byte at i, or 0 past the end. Rules read ahead only through
// it and run, so that the scan knows when a verdict hangs on text it has not seen.
func (s *Scanner) at(i int) byte {
	if i < len(s.buf) {
		return s.buf[i]
	}
	s.hitEnd = true
	return 0
}

// before returns the byte n places before i, or 0.
func (s *Scanner) before(i, n int) byte {
	if i < n {
		return 0
	}
	return s.buf[i-n]
}

// run returns the end of the run of at most limit bytes of a class at i.
func (s *Scanner) run(i int, of class, limit int) int {
	limit += i
	for buf := s.buf[:min(limit, len(s.buf))]; i < len(buf) && is(buf[i], of); {
		i++
	}
	if i >= len(s.buf) && i < limit {
		s.hitEnd = true
	}
	return i
}

// has reports whether literal stands at i.
func (s *Scanner) has(i int, literal string) bool {
	for k := range len(literal) {
		if s.at(i+k) != literal[k] {
			return false
		}
	}
	return true
}

// inWord reports whether a letter or digit stands just before i.
func (s *Scanner) inWord(i int) bool {
	return is(s.before(i, 1), alnum) || is(s.before(i, 2), accented)
}
