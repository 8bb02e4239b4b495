package pii

import "bytes"

// sessionCookie matches the value of a cookie that signs someone in, given that
// "=" stands before i. A session's ID anywhere else is an ordinary identifier.
func (s *Scanner) sessionCookie(i int) match {
	const shortest, longestCookie = 16, 4 << 10
	behind := s.behind(i)
	behind = behind[:len(behind)-1]
	before := trimEnd(behind, mailbox)
	var scratch lowered
	name := scratch.of(behind[max(len(before), len(behind)-len(scratch)):])
	if !bytes.Contains(name, []byte("sess")) && !bytes.HasSuffix(name, []byte("sid")) && !bytes.Contains(name, []byte("auth")) {
		return match{}
	}
	switch string(name) {
	case "jsessionid", "phpsessid", "asp.net_sessionid", "connect.sid", "laravel_session":
	default:
		if line := before[bytes.LastIndexByte(before, '\n')+1:]; !inCookies(line) {
			return match{}
		}
	}
	end := s.until(i, " ;,&?\"'`<>)", longestCookie)
	value := bytes.TrimRight(s.buf[i:end], ".")
	if len(value) < shortest || value[0] == '[' || isVariable(value) || isTemplate(value) || countDigits(value) == 0 && !isRandom(value) {
		return match{}
	}
	return match{Secret, i, i + len(value)}
}

// inCookies reports whether a line ends where a cookie's name could start. The
// header's name is often out of reach, and then the cookies between show it.
func inCookies(line []byte) bool {
	if bytes.Contains(line, []byte("ookie")) ||
		bytes.Contains(line, []byte("curl ")) && bytes.HasSuffix(trimEnd(line, opening), []byte(" -b ")) {
		return true
	}
	previous, listed := bytes.CutSuffix(line, []byte("; "))
	previous = previous[bytes.LastIndexByte(previous, ' ')+1:]
	return listed && (bytes.IndexByte(previous, '=') > 0 || len(previous) > longestMailbox)
}
