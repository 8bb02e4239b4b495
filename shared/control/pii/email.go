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
	for c := s.at(at); at-i <= longestMailbox &&
		(is(c, mailbox|accented) || c == '\'' && (at-i == 1 || s.before(at, 2) == '.' && at > i+2)); c = s.at(at) { // as in o'brien
		if at++; is(c, accented) {
			at++
		}
	}
	if s.at(at) != '@' || string(s.buf[i:at]) == "git" || bytes.HasSuffix(s.behind(i), []byte("://")) {
		return match{}
	}
	if end := s.domain(at + 1); end > 0 && !s.isNoMailbox(i, at, end) {
		return match{Email, i, end}
	}
	return match{}
}

// isNoMailbox knows other things of an address's shape: "user:password@example.com",
// Kotlin's "this@Outer.field", a Java package, an SSH algorithm, and the ID of a mail message.
func (s *Scanner) isNoMailbox(i, at, end int) bool {
	const digitsInAnID = 6
	name := s.buf[i:at]
	switch string(name) {
	case "this", "super":
		return count(s.buf[at:end], upper) > 0
	}
	if domain := string(s.buf[at+1 : end]); (domain == "openssh.com" || domain == "libssh.org") &&
		(bytes.IndexByte(name, '-') >= 0 || s.before(i, 1) == '-' || string(name) == "zlib") {
		return true
	}
	if s.before(i, 1) == ':' && isPasswordWord(name) || isPackageName(s.buf[at+1:end]) {
		return true
	}
	if countDigits(name) < digitsInAnID || count(name, letter) == 0 {
		return false
	}
	var a, b lowered
	rest, last, _ := lastWord(s.behind(i))
	_, first, _ := lastWord(rest)
	return string(a.of(first)) == "message" && string(b.of(last)) == "id"
}

// isPackageName knows a domain that is written backwards, as "org.eclipse.ui.forms" is.
func isPackageName(domain []byte) bool {
	if !bytes.HasPrefix(domain, []byte("org.")) && !bytes.HasPrefix(domain, []byte("com.")) {
		return false
	}
	dots, last := bytes.Count(domain, []byte(".")), domain[bytes.LastIndexByte(domain, '.')+1:]
	return dots > 3 || dots > 1 && len(last) > len("com")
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
	case "png", "jpg", "jpeg", "gif", "svg", "webp", "ico", "js", "ts", "css", "json", "yaml", "yml", "txt", "html", "go", "rb",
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
