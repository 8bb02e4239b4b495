package pii

import "bytes"

const (
	longestMailbox = 64
	longestDomain  = 253
)

func (s *Scanner) email(i int) match {
	if s.atSign < i {
		if s.atSign = i + bytes.IndexByte(s.buf[i:], '@'); s.atSign < i {
			s.atSign = len(s.buf)
		}
	}
	if s.atSign-i > longestMailbox+2 || s.atSign == len(s.buf) && !s.open() {
		return match{}
	}
	at := i
	for c := s.at(at); at-i <= longestMailbox && (is(c, mailbox|accented) || c == '\'' && (at-i == 1 || s.before(at, 2) == '.' && at > i+2)); c = s.at(at) { // as in o'brien
		if at++; is(c, accented) {
			at++
		}
	}
	if s.at(at) != '@' || string(s.buf[i:at]) == "git" || bytes.HasSuffix(s.behind(i), []byte("://")) {
		return match{}
	}
	if s.before(i, 1) == ':' && isPasswordWord(s.buf[i:at]) { // as in user:password@example.com
		return match{}
	}
	if end := s.domain(at + 1); end > 0 {
		return match{Email, i, end}
	}
	return match{}
}

// domain returns the end of the domain name at i, or 0.
func (s *Scanner) domain(i int) (end int) {
	for start, labels := i, 0; ; labels++ {
		stop := start
		for c := s.at(stop); stop-i < longestDomain && (is(c, alnum|accented) || c == '-' && stop > start); c = s.at(stop) {
			if stop++; is(c, accented) {
				stop++
			}
		}
		if stop == start {
			return end
		}
		if labels == 1 && is(s.buf[start], digit) && is(s.buf[start-2], digit) && start-i <= 4 {
			return 0 // a package at a version
		}
		if length := topLevel(s.buf[start:stop]); labels > 0 && length > 0 {
			end = start + length
		}
		if s.at(stop) != '.' {
			return end
		}
		start = stop + 1
	}
}

// topLevel returns how much of a label is a top-level domain, which may be less
// than all of it where the next text follows with no space.
func topLevel(label []byte) (length int) {
	for length < len(label) && isLetter(label[length]) && (length < 2 || !is(label[length], upper) || !is(label[length-1], lower)) {
		length++
	}
	var scratch lowered
	name := scratch.of(label[:length])
	switch string(name) {
	case "png", "jpg", "jpeg", "gif", "svg", "webp", "ico", "js", "ts", "css", "json", "yaml", "yml", "txt", "html", "go",
		"gz", "tgz", "service", "socket", "timer", "target", "slice":
		return 0
	case "community", "company", "computer", "network", "organic", "education":
		return length
	}
	switch string(name[:min(3, len(name))]) {
	case "com", "org", "net", "edu", "gov":
		return 3
	}
	if len(name) < 2 {
		return 0
	}
	return length
}
