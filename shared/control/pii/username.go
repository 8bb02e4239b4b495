package pii

import "bytes"

// username matches the name of a person's login. Code and prose put ordinary
// words after the same labels, so it must be quoted, have a digit, or fill a
// line of a form.
func (s *Scanner) username(i int, l label, word, qualifier []byte) match {
	const shortest, longestName = 4, 32
	vague := string(word) == "user"
	if vague && (!l.bare || len(l.before) > 0 && is(l.before[len(l.before)-1], urlSafe)) ||
		!vague && string(word) != "username" && (string(word) != "name" || string(qualifier) != "user" && string(qualifier) != "screen") {
		return match{}
	}
	if string(word) == "name" && bytes.HasSuffix(l.before, []byte(".")) {
		return match{} // the name of a user, as in {"user": {"name": …}}
	}
	end := s.run(i, mailbox, longestName+1)
	value, next := bytes.TrimRight(s.buf[i:end], "."), s.at(end)
	if len(value) < shortest || end-i > longestName || !is(value[0], letter) || count(value, lower) == 0 || next == '@' || isRole(value) {
		return match{}
	}
	numbered := is(value[len(value)-1], digit) && count(value[:shortest], letter) == shortest && count(value, upper) <= 1 &&
		(!vague || countDigits(value) > 1)
	var ok bool
	switch {
	case l.quote != 0:
		ok = (next == l.quote || next == 0) && (numbered || !vague && l.quote != '`')
	case next == '(' || next == '[' || next == '=' || next == '/':
	case numbered:
		ok = true
	case !l.bare && !l.spoken:
		ok = is(l.word[0], upper) && s.before(i, 1) == ' ' && s.before(i, 2) != '=' && (next == 0 || next == '\n' || next == '\r')
	}
	if !ok {
		return match{}
	}
	return match{Username, i, i + len(value)}
}

// isRole knows logins that are nobody's own, and the stand-ins of examples.
func isRole(value []byte) bool {
	var scratch lowered
	name := scratch.of(value[:min(len(value), len(scratch))])
	for _, part := range [...]string{"user", "name", "test", "admin", "example", "login", "account", "service", "token"} {
		if bytes.Contains(name, []byte(part)) {
			return true
		}
	}
	switch string(trimEnd(name, digit)) {
	case "root", "guest", "nobody", "anonymous", "default", "system", "postgres",
		"mysql", "oracle", "ubuntu", "demo", "oauth", "email", "uint", "float":
		return true
	}
	return isPlaceholder(value) || isTemplate(value)
}
