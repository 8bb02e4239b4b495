package pii

import "bytes"

const (
	fewestDigits = 7  // in a phone number
	mostDigits   = 19 // in a card number
	mostGroups   = 8
)

// A number is a run of digit groups, such as "+44 (0)20 7946-0958".
type number struct {
	start  int
	plus   bool
	n      int // groups in use
	groups [mostGroups]group
	digits [mostDigits]byte
	among  bool // more numbers stand next to it, a space away
}

type group struct {
	length    int
	total     int  // digits up to the group's end
	end       int  // in buf
	separator byte // before it
	bracketed bool
	canEnd    bool // what follows is not more of the same token
}

func (n *number) last() *group { return &n.groups[n.n-1] }

func (n *number) value() []byte { return n.digits[:n.last().total] }

func (n *number) as(kind Type) match { return match{kind, n.start, n.last().end} }

// shaped reports whether the groups have exactly these lengths.
func (n *number) shaped(lengths ...int) bool {
	if len(lengths) != n.n {
		return false
	}
	for i, length := range lengths {
		if n.groups[i].length != length {
			return false
		}
	}
	return true
}

// separator returns what stands between all the groups, or 0 if it varies or
// there is one group.
func (n *number) separator() byte {
	for _, g := range n.groups[1:n.n] {
		if g.separator != n.last().separator {
			return 0
		}
	}
	return n.last().separator
}

// number tries the numeric types on the digits at i. A space may separate two
// numbers or two groups of one, so each cut at a space is tried, longest first.
func (s *Scanner) number(i int) match {
	if s.inWord(i) {
		return match{}
	}
	var n number
	s.readNumber(&n, i)
	for ; n.n > 0 && n.last().total >= fewestDigits; n.n, n.among = n.n-1, true {
		if !n.last().canEnd {
			continue
		}
		if m := s.classify(&n); m.end > 0 {
			return m
		}
	}
	return match{}
}

// mayHoldNumber reports whether enough digits could follow i to be worth reading.
func (s *Scanner) mayHoldNumber(i int) bool {
	digits := 0
	for _, c := range s.buf[i:min(len(s.buf), i+longestWord)] {
		if !is(c, digit|grouping) {
			return digits >= fewestDigits
		}
		if is(c, digit) {
			digits++
		}
	}
	return true
}

func (s *Scanner) readNumber(n *number, i int) {
	n.start, n.among = i, s.before(i, 1) == ' ' && is(s.before(i, 2), digit)
	if s.at(i) == '(' && s.at(i+1) == '+' {
		i++
	}
	if n.plus = s.at(i) == '+'; n.plus {
		i++
	}
	for total, separator := 0, byte(0); ; {
		g := group{separator: separator, bracketed: s.at(i) == '('}
		if g.bracketed {
			i++
		}
		g.end = s.run(i, digit, mostDigits+1)
		g.length = g.end - i
		g.total = total + g.length
		closes := g.length > 0 && (g.bracketed || n.n == 0 && n.plus && s.buf[n.start] == '(')
		if g.length == 0 || closes && s.at(g.end) != ')' {
			return
		}
		if g.total > mostDigits || n.n == mostGroups {
			n.among = true
			return
		}
		copy(n.digits[total:], s.buf[i:g.end])
		if i, total = g.end, g.total; closes {
			i++
		}
		g.canEnd = !closes && s.endsToken(i)
		n.groups[n.n] = g
		n.n++
		areaCode := n.n == 1 && n.digits[0] == '0' || n.n <= 3 && n.plus && total < fewestDigits
		switch separator = s.at(i); {
		case areaCode && (s.has(i, " / ") || s.has(i, " - ")):
			separator, i = s.at(i+1), i+len(" / ")
		case separator == ' ', separator == '-', separator == '.', separator == '/' && areaCode:
			i++
		case closes || separator == '(':
			separator = ' '
		default:
			return
		}
	}
}

// endsToken reports whether a number can end before i.
func (s *Scanner) endsToken(i int) bool {
	switch c := s.at(i); c {
	case '.', '-', ':':
		return !is(s.at(i+1), digit)
	case 'x':
		return s.extension(i) > i
	default:
		// Where texts were joined, a new sentence can follow with no space.
		return !is(c, alnum) || is(c, upper) && s.run(i+1, lower, 2) == i+3
	}
}

func (s *Scanner) classify(n *number) match {
	if n.plus {
		return s.international(n)
	}
	c := s.contextOf(n.start)
	if s.identifier && n.n == 1 && !c.names(cardCue|ssnCue|phoneCue|aadhaarCue|npiCue) {
		return match{} // a counter, or random
	}
	switch {
	case c.names(passportCue|licenseCue|recordCue) && !n.shaped(3, 2, 4) && s.document(n.start, s.run(n.start, alnum, longestWord)).end > 0:
		return match{}
	case s.isCard(n, c):
		return n.as(CreditCard)
	case isSSN(n, c):
		return n.as(SSN)
	case isAadhaar(n, c) && (c.cue != 0 || !s.inTable(n)):
		return n.as(Aadhaar)
	case n.shaped(10) && c.names(npiCue) && n.digits[0] <= '2' && luhn(append([]byte("80840"), n.value()...)):
		return n.as(NPI)
	case s.isPhone(n, c):
		return match{Phone, n.start, s.extension(n.last().end)}
	}
	return match{}
}

// inTable reports whether spaced groups start a line under a row of other
// figures. A list of phone numbers has lines of one length, or with a trunk prefix.
func (s *Scanner) inTable(n *number) bool {
	above, ok := bytes.CutSuffix(s.behind(n.start), []byte("\n"))
	if !ok || n.separator() != ' ' || n.groups[0].bracketed {
		return false
	}
	above = trimEnd(above[bytes.LastIndexByte(above, '\n')+1:], blank)
	spaces := bytes.Count(above, []byte(" "))
	return spaces >= 2 && countDigits(above)+spaces == len(above) &&
		len(above) != n.last().end-n.start && (above[0] != '0' || above[1] == ' ')
}

func isSSN(n *number, c context) bool {
	d := n.value()
	if len(d) != 9 || string(d[:3]) == "000" || string(d[3:5]) == "00" || string(d[5:]) == "0000" {
		return false
	}
	if c.says(ssnCue) {
		return n.shaped(3, 2, 4) || n.n == 1
	}
	return n.shaped(3, 2, 4) && n.separator() == '-' && string(d[:3]) != "666" && !c.says(otherCue)
}

func isAadhaar(n *number, c context) bool {
	grouped := n.shaped(4, 4, 4)
	return (c.says(aadhaarCue) && (grouped || n.shaped(12)) || grouped && n.separator() == ' ' && !n.among && c.cue == 0) &&
		n.digits[0] >= '2' && verhoeff(n.value())
}

// atoi reads digits.
func atoi(digits []byte) (n int) {
	for _, c := range digits {
		n = n*10 + int(c-'0')
	}
	return n
}
