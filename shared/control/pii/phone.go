package pii

import "bytes"

// mostPhoneDigits is the limit of E.164.
const mostPhoneDigits = 15

// international matches a number that starts with "+" and a country code.
func (s *Scanner) international(n *number) match {
	d := n.value()
	length := len(d)
	if second := n.groups[1]; n.n > 1 && second.bracketed && second.length == 1 {
		length-- // the trunk prefix, as in +44 (0)20
	}
	var plausible bool
	switch {
	case d[0] == '0', length < 8, length > mostPhoneDigits, isDate(n):
	case s.contextOf(n.start).says(phoneCue) && (d[0] != '1' || length <= 11):
		plausible = true
	case d[0] == '1', d[0] == '7':
		plausible = length == 11 && n.separator() != '.' || n.shaped(1, 3, 3, 4) || n.shaped(1, 3, 4)
	case n.n == 1:
		plausible = 9 <= length && length <= 13 && !is(s.before(n.start, 1), mailbox) && s.before(n.start, 1) != ')'
	default:
		plausible = !isAmount(n) && (n.groups[0].length <= 3 || length >= 11)
	}
	if !plausible {
		return match{}
	}
	return match{Phone, n.start, s.extension(n.last().end)}
}

// isPhone judges a national number. The less its shape says, the more the words
// around it have to.
func (s *Scanner) isPhone(n *number, c context) bool {
	d := n.value()
	if len(d) > mostPhoneDigits || string(d[:3]) == "000" || isDate(n) || c.says(otherCue|versionCue) || s.before(n.start, 1) == '$' {
		return false
	}
	if s.isStatusAndSize(n) || !c.names(phoneCue) && s.isMachineNumber(n) || c.cue == 0 && s.inTable(n) {
		return false
	}
	if looksLikePhone(n) || couldBePhone(n) && s.standsFree(n) {
		return true
	}
	if !c.says(phoneCue) && n.n > 1 {
		c = s.labelAfter(n.last().end, c)
	}
	dialable := len(d) == 10 && d[0] != '1' || len(d) == 11 && d[0] <= '1'
	switch {
	case c.says(phoneCue) && c.gap == 0 && !c.beyond:
		return n.n != 2 || n.separator() != '.' || n.shaped(3, 4)
	case n.n == 1:
		return dialable && (c.says(phoneCue) || c.says(phoneHint|phoneVerb) && c.gap == 0 && !c.beyond)
	}
	return c.says(phoneCue|phoneHint|phoneVerb) && c.gap <= 2 && len(d) <= 12 && wellGrouped(n) && !isAmount(n) && !isRange(n)
}

// isStatusAndSize knows the end of a line in an access log, whose path can have any word.
func (s *Scanner) isStatusAndSize(n *number) bool {
	behind := s.behind(n.start)
	return n.separator() == ' ' && n.groups[0].length == 3 &&
		(bytes.Contains(behind[max(0, len(behind)-len(`HTTP/1.1" `)):], []byte("HTTP/")) ||
			s.before(n.start, 1) == '/' && s.before(n.start, 3) == '/')
}

// isMachineNumber knows what logs put where a phone number could be: the seconds
// of a time, a decimal beside another number, a padded IP address and "0701/114930:".
func (s *Scanner) isMachineNumber(n *number) bool {
	if n.groups[0].length == 2 && s.before(n.start, 1) == ':' && is(s.before(n.start, 2), digit) && is(s.before(n.start, 3), digit) {
		return true
	}
	points, longestGroup := 0, 0
	for _, g := range n.groups[:n.n] {
		if longestGroup = max(longestGroup, g.length); g.separator == '.' {
			points++
		}
	}
	switch {
	case n.groups[0].bracketed:
		return false
	case points == 0:
		return n.shaped(4, 6) && n.separator() == '/' && s.at(n.last().end) == ':'
	case points == n.n-1:
		return n.n == 2 && !n.shaped(3, 4) && n.groups[0].length < 3 || n.n == 4 && longestGroup <= 3
	}
	// A phone number has points between all its groups, or all but the first.
	return points < n.n-2 || n.groups[1].separator == '.' || n.n == 3 && !n.shaped(3, 3, 4)
}

// looksLikePhone knows the shapes that little else has.
func looksLikePhone(n *number) bool {
	d, first, separator := n.value(), n.groups[0], n.separator()
	switch {
	case first.bracketed:
		year := first.length == 4 && (d[0] == '1' || d[0] == '2')
		return 2 <= first.length && first.length <= 5 && !year && len(d) >= 8 && len(d) <= 12 && wellGrouped(n)
	case n.shaped(3, 3, 4):
		return separator == '-' || d[0] != '1' && (separator != ' ' || !n.among)
	case n.shaped(1, 3, 3, 4):
		return d[0] == '1' && (separator != ' ' || n.groups[1].bracketed || !n.among && d[1] > '1')
	case d[0] != '0' || n.n == 1 || n.among && separator != '-' || !wellGrouped(n):
		return false
	case d[1] == '0': // an international prefix
		return d[2] != '0' && n.n >= 3 && 12 <= len(d) && first.length <= 4 && !n.shaped(4, 4, 4) && n.last().length > 2
	}
	// A trunk prefix. Other things come in pairs and in two hyphenated halves.
	return (len(d) == 10 || len(d) == 11) && first.length <= 5 && (n.n > 2 || first.length > 1 && (separator == ' ' || separator == '/')) &&
		bytes.Count(d, []byte("0")) <= 6 && (n.n < 5 || separator != '-' && atoi(d[2:4]) != atoi(d[:2])+1)
}

// wellGrouped refuses lists of single digits.
func wellGrouped(n *number) bool {
	for _, g := range n.groups[1:n.n] {
		if g.length < 2 {
			return false
		}
	}
	return true
}

// labelAfter returns the context that a trailing label gives, as in "555 0142
// (mobile)", or c if there is none.
func (s *Scanner) labelAfter(i int, c context) context {
	for limit := i + 3; i < limit && (s.at(i) == ' ' || s.at(i) == '(' || s.at(i) == '-'); {
		i++
	}
	end := s.run(i, letter, len(lowered{}))
	// A word that runs on is a sentence's, and one before a colon is the next value's.
	if found := cueOf(s.buf[i:end]); found&(phoneCue|phoneHint) != 0 && s.at(end) != ':' && (s.at(end) != ' ' || !is(s.at(end+1), letter)) {
		return context{cue: phoneHint}
	}
	return c
}

// extension returns the end of the "x123" or " ext. 123" at i, or i.
func (s *Scanner) extension(i int) int {
	for _, marker := range [...]string{"x", " x", " ext. ", " ext.", " ext "} {
		if start := i + len(marker); s.has(i, marker) {
			if end := s.run(start, digit, 6); end > start && !is(s.at(end), alnum) {
				return end
			}
		}
	}
	return i
}

// isDate reports whether a number starts with a date.
func isDate(n *number) bool {
	if n.n < 3 {
		return false
	}
	part := func(k int) int { return atoi(n.digits[n.groups[k].total-n.groups[k].length : n.groups[k].total]) }
	year := func(k int) bool { return n.groups[k].length == 4 && 1900 <= part(k) && part(k) < 2100 }
	day := func(k int) bool { return n.groups[k].length <= 2 && 1 <= part(k) && part(k) <= 31 }
	return day(1) && (year(0) && day(2) || day(0) && year(2))
}

// isAmount knows decimals, and thousands that are round or set off by points.
func isAmount(n *number) bool {
	if n.n == 2 && n.separator() == '.' || n.last().separator == '.' && n.separator() == 0 {
		return true
	}
	for _, g := range n.groups[1:n.n] {
		if g.length != 3 {
			return false
		}
	}
	d := n.value()
	return n.groups[0].length <= 3 && (n.groups[0].length == 1 && !n.plus || n.separator() == '.' || string(d[len(d)-3:]) == "000")
}

// isRange knows spans of years, and of round numbers.
func isRange(n *number) bool {
	if n.n != 2 || n.separator() != '-' {
		return false
	}
	from, to := atoi(n.digits[:n.groups[0].total]), atoi(n.value()[n.groups[0].total:])
	return from < to && (1800 < from && to < 2100 || from%50 == 0 && to%50 == 0)
}
