package pii

import (
	"bytes"
	"net/netip"
	"slices"
)

func (s *Scanner) ipv4(i int) match {
	octets, end := s.dottedQuad(i)
	if end == 0 || s.before(i, 1) == '.' && is(s.before(i, 2), alnum) && !is(s.before(i, 3), lower) {
		return match{}
	}
	passOver := match{start: i, end: end}
	if octets[1] == 0 && (octets[0] == 0 || octets[0] == 127 || octets[0] == 224) || octets[0] == 255 && octets[1] == 255 { // nobody's, or a mask
		return passOver
	}
	if c := s.contextOf(i); !c.says(addressCue) && (c.says(versionCue) || s.isVersion(i, end, octets)) {
		return passOver
	}
	return match{IPAddress, i, end}
}

// dottedQuad returns the four octets at i and their end, or 0.
func (s *Scanner) dottedQuad(i int) (octets [4]int, end int) {
	for k := range octets {
		end = s.run(i, digit, 4)
		if octets[k] = atoi(s.buf[i:end]); end == i || end-i > 3 || octets[k] > 255 || s.buf[i] == '0' && end-i > 1 {
			return octets, 0
		}
		if i = end + 1; k < 3 && s.at(end) != '.' {
			return octets, 0
		}
	}
	if c := s.at(end); c == '.' && is(s.at(end+1), digit) || is(c, alnum) && (c == 'x' || !s.endsToken(end)) {
		return octets, 0
	}
	return octets, end
}

// isVersion knows the company that four-part version numbers keep.
func (s *Scanner) isVersion(i, end int, octets [4]int) bool {
	previous, next := s.before(i, 1), s.at(end)
	_, word, after := lastWord(s.behind(i))
	switch {
	case previous == '/' && len(after) == 1 && len(word) > 0 && is(word[0], upper): // Chrome/120.0.1.2
		return true
	case (previous == '-' || previous == '_') && len(after) == 1 && octets[0] < 10,
		bytes.HasSuffix(trimEnd(after, blank), []byte("==")) && octets[0] < 10:
		return true
	case previous == '-' && octets[0] < 10 && is(s.before(i, 2), digit) && !s.followsQuad(i-1): // usb 1-1.2.3.4
		return true
	case (next == '-' || next == '+' || next == '~') && is(s.at(end+1), alnum):
		_, rangeEnd := s.dottedQuad(end + 1)
		return rangeEnd == 0 && octets[0] < 10
	case octets[0] == 2 && octets[1] == 5 && (octets[2] == 4 || octets[2] == 29): // the object identifiers of certificates
		return true
	case octets[2] == 0 && octets[3] == 0, s.isOutlineNumber(i, end, octets): // or a whole network
		return true
	}
	return octets[0] < 10 && max(octets[1], octets[3]) < 20 && !isWellKnown(octets) && (next != ':' || !is(s.at(end+1), digit))
}

// followsQuad reports whether four dotted numbers end at i, as at the hyphen of a range.
func (s *Scanner) followsQuad(i int) bool {
	text := s.buf[max(0, i-len("255.255.255.255")):i]
	return bytes.Count(text[len(bytes.TrimRight(text, "0123456789.")):], []byte(".")) >= 3
}

// isOutlineNumber knows the numbers of a document's parts and of releases. Few
// addresses are four small numbers, so those need a port, a mask or a word such as "from".
func (s *Scanner) isOutlineNumber(i, end int, octets [4]int) bool {
	const mostParts = 30
	if slices.Max(octets[:]) > mostParts || octets[0] == 10 || isWellKnown(octets) {
		return false
	}
	if next := s.at(end); (next == ':' || next == '/' && octets[3] == 0) && is(s.at(end+1), digit) ||
		s.before(i, 1) == '/' || s.before(i, 1) == '@' {
		return false
	}
	_, word, _ := lastWord(s.behind(i))
	switch string(word) {
	case "from", "to", "at", "on", "via":
		return false
	}
	return true
}

// isWellKnown knows public resolvers, and the address of examples.
func isWellKnown(octets [4]int) bool {
	return octets == [4]int{1, 2, 3, 4} || octets[0] == octets[1] && octets[2] == octets[3] && octets[2] >= 4 ||
		octets == [4]int{1, 1, 1, 1}
}

func (s *Scanner) ipv6(i int) match {
	const shortestAddress, longestAddress = len("2001::1"), 45
	end := i
	for c := s.at(end); end-i <= longestAddress && (is(c, hex) || c == ':' || c == '.'); c = s.at(end) {
		end++
	}
	if is(s.at(end), alnum) || end-i < shortestAddress {
		return match{}
	}
	text := bytes.TrimRight(s.buf[i:end], ".")
	if !bytes.HasSuffix(text, []byte("::")) {
		text = bytes.TrimSuffix(text, []byte(":"))
	}
	// Real addresses start with a group of four. Scopes in code, times, MAC
	// addresses and fingerprints seldom do.
	first, colons := bytes.IndexByte(text, ':'), bytes.Count(text, []byte(":"))
	full := colons == 7 && len(text) > len("00:00:00:00:00:00:00:00")
	short := first == 4 && bytes.Contains(text, []byte("::")) && text[len(text)-1] != ':' && (text[0] == '2' || text[0]|0x20 == 'f')
	if behind := s.behind(i); !full && !short || countDigits(text) == 0 || s.before(i, 1) == ':' && endsInHexWord(behind[:len(behind)-1]) {
		return match{}
	}
	if address, err := netip.ParseAddr(string(text)); err != nil ||
		address.IsLoopback() || address.IsUnspecified() || address.IsMulticast() && !full {
		return match{}
	}
	return match{IPAddress, i, i + len(text)}
}

func endsInHexWord(text []byte) bool {
	rest := trimEnd(text, hex)
	return len(rest) < len(text) && len(trimEnd(rest, alnum)) == len(rest)
}
