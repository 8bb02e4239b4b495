package pii

import (
	"bytes"
	"strings"
)

// A secrecy says what a label's value has to look like to be a secret.
type secrecy uint8

const (
	public    secrecy = iota
	chosen            // by a person, so it can be anything
	generated         // long, with digits in it
	random            // plainly so, since the label has other meanings too
	keyedIn           // a few digits
)

func secrecyOf(l label, word, qualifier []byte) secrecy {
	variable := count(l.word, upper) == len(l.word) && bytes.HasSuffix(l.before, []byte("_")) && !l.bare
	switch string(word) {
	case "passwd", "pwd", "passphrase", "passcode", "passwort", "kennwort":
		return chosen
	case "pass":
		if variable {
			return chosen
		}
	case "pat":
		if variable {
			return random
		}
	case "apikey", "accesskey", "secretkey", "privatekey", "accesstoken", "authtoken", "apitoken", "refreshtoken", "credentials":
		return generated
	case "auth":
		return random
	case "cvv", "cvc":
		return keyedIn
	case "pin":
		if string(l.word) == "PIN" && !variable || l.spoken || l.quote != 0 {
			return keyedIn
		}
	case "code":
		switch string(qualifier) {
		case "security", "verification":
			return keyedIn
		}
	case "key":
		switch string(qualifier) {
		case "api", "secret", "access", "private", "account", "signing", "encryption", "auth":
			return generated
		case "master", "app", "application", "subscription", "consumer", "admin", "shared", "hmac", "license", "licence":
			return random
		case "public", "pub", "publishable", "site", "primary", "foreign", "partition", "sort", "row", "hash", "range", "cache",
			"object", "s", "file", "idempotency", "routing", "project", "issue", "gpg", "kms", "host":
		default:
			if variable {
				return random
			}
		}
	case "token":
		switch string(qualifier) {
		case "api", "access", "auth", "refresh", "bearer", "session", "secret", "oauth", "bot", "private", "github":
			return generated
		}
		// A presigned URL is meant to be handed on, and stops working without its token.
		if !l.isCursor() &&
			(l.quote != 0 || !bytes.HasSuffix(l.before, []byte("&X-Amz-Security-")) &&
				!bytes.HasSuffix(l.before, []byte("?X-Amz-Security-"))) {
			return random
		}
	default:
		if bytes.HasSuffix(word, []byte("password")) {
			return chosen
		}
		if bytes.HasSuffix(word, []byte("secret")) {
			return generated
		}
	}
	return public
}

// isCursor reports whether a label names a token that marks a place or a
// request and grants nothing. The caller has to be able to send it back.
func (l label) isCursor() bool {
	var scratch lowered
	word := scratch.of(l.word)
	if string(word) == "token" {
		word = scratch.of(l.qualifier())
	}
	switch string(bytes.TrimSuffix(word, []byte("token"))) {
	case "page", "paging", "pagination", "next", "prev", "previous", "cursor", "continuation", "continue", "resume", "resumption",
		"sync", "delta", "skip", "start", "starting", "forward", "backward", "scroll", "marker", "after", "before", "offset",
		"idempotency", "client", "request", "progress", "correlation", "change",
		"lock", "fencing", "sequence", "version", "concurrency", "postman":
		return true
	}
	return false
}

func (s *Scanner) labelledSecret(i int, l label, secrecy secrecy) match {
	const sample = 64 // enough to judge by
	const sentenceStops = " \"`"
	stops := " ,;&\"'`<>(){}[]"
	switch {
	case i == s.labelled:
		stops = ""
	case l.quote != 0:
		stops = string(l.quote)
	case secrecy != chosen || s.before(i, 1) != ' ':
	case l.bare, l.spoken, (s.before(i, 2) == ':' || s.before(i, 2) == '*') &&
		bytes.ContainsAny(s.buf[i:s.until(i, sentenceStops, sample)], "!@#$%^"):
		stops = sentenceStops // outside code, brackets and commas are the password's own
	}
	end := s.until(i, stops, sample)
	value, next := l.trim(s.buf[i:end]), s.at(end)
	if count(value, alnum) == 0 || isTemplate(value) || isReference(value) ||
		l.spoken && isComplaint(value) || l.quote == 0 && isExpression(value, next) || s.isNoLabel(i, l) {
		return match{}
	}
	var secret bool
	switch {
	case secrecy == chosen:
		secret = isPassword(value, l) || s.isPlainPassword(i, value, l)
	case secrecy == keyedIn:
		secret = 3 <= len(value) && len(value) <= 8 && countDigits(value) == len(value) &&
			(len(value) > 3 || len(l.word) > 3 || l.word[0]|0x20 == 'c')
	case secrecy == random || l.bare:
		secret = isPlainlyKey(value, l)
	default:
		secret = isGenerated(value, l)
	}
	if !secret {
		return match{}
	}
	return match{Secret, i, i + len(l.trim(s.buf[i:s.until(i, stops, longest)]))}
}

// trim removes the punctuation of the sentence that a value without quotes is in.
func (l label) trim(value []byte) []byte {
	if l.quote != 0 {
		return value
	}
	value = bytes.TrimRight(value, ".,;")
	if bytes.IndexByte(value, '(') < 0 {
		value = bytes.TrimSuffix(value, []byte(")"))
	}
	return value
}

// isNoLabel reports whether a label is only part of a resource's name, as in
// "arn:aws:secretsmanager:…:secret:name", or has turned up in random data.
func (s *Scanner) isNoLabel(i int, l label) bool {
	joined := l.before[bytes.LastIndexAny(l.before, " \n\"")+1:]
	if s.before(i, 1) == ':' && bytes.HasSuffix(joined, []byte(":")) &&
		(bytes.Contains(joined, []byte("rn:")) || bytes.Count(joined, []byte(":")) > 2) {
		return true
	}
	if l.bare && bytes.HasSuffix(bytes.TrimSuffix(joined, []byte(".")), []byte("/")) { // cat /etc/passwd 2>&1
		return true
	}
	return len(l.word) <= longestChanceWord && len(l.qualifier()) <= len("db") && s.followsNoise(i)
}

// isComplaint knows how "The password is required!" ends.
func isComplaint(value []byte) bool {
	switch string(bytes.TrimRight(value, "!")) {
	case "required", "incorrect", "invalid", "wrong", "missing", "empty", "expired":
		return true
	}
	return false
}

// isReference knows values that say where a secret is kept.
func isReference(value []byte) bool {
	switch string(value) {
	case "!vault", "!secret", "!unsafe", "!include", "!env_var", "!ENV", "!Ref", "!Sub", "!GetAtt", "!ImportValue": // YAML tags
		return true
	}
	path := value[0] == '/' && (count(value, upper) == 0 || !isRandom(value)) ||
		bytes.HasPrefix(value, []byte("./")) || bytes.HasPrefix(value, []byte("~/")) ||
		is(value[0], upper) && bytes.HasPrefix(value[1:], []byte(`:\`))
	joined := value[0] == '+' && !bytes.ContainsAny(value, "!@#$%^*") && !isRandom(value) // "PASSWORD="+name
	return path || joined || isVariable(value) || value[0] == '[' ||
		bytes.Contains(value, []byte("://")) || bytes.HasPrefix(value, []byte("arn:")) || bytes.HasPrefix(value, []byte("projects/"))
}

// isExpression knows code, given the byte after it.
func isExpression(value []byte, next byte) bool {
	member := bytes.Contains(value, []byte("::")) || bytes.Contains(value, []byte("->")) || bytes.Contains(value, []byte("($"))
	return member && countDigits(value) == 0 || value[0] == '@' && count(value, mailbox) == len(value)-1 && countDigits(value) == 0 ||
		next == '(' || next == '[' || next == '{' || value[0] == '*' && count(value, mailbox) == len(value)-1 ||
		bytes.IndexByte(value, '.') >= 0 && count(value, mailbox) == len(value) && countDigits(value) < 4 && !isRandom(value)
}

const shortestPassword, shortestGenerated = 4, 12

func isPassword(value []byte, l label) bool {
	digits, letters := countDigits(value), count(value, letter)
	symbols := bytes.ContainsAny(bytes.TrimRight(value, "!?*):&"), "!@#$%^&*+)") && bytes.IndexByte(value, '\\') < 0
	switch {
	case l.quote != 0 && !l.bare:
		prompt := count(value, blank) > 0 && (bytes.Contains(value, []byte("assword")) || count(value, blank) > 5 || value[0] == ' ')
		rule := bytes.HasPrefix(value, []byte("required|")) || bytes.HasPrefix(value, []byte("min:")) // for validating one
		return len(value) >= shortestPassword && !prompt && !rule && !isPlaceholder(value)
	case len(value) < 6 || count(value, blank) > 0 || bytes.Contains(value, []byte("()")):
		return false
	case l.bare: // the next word of a sentence, as in "password hashing", "password (SHA-256)" or "password 2024-01-02"
		return !isTechnicalTerm(value) &&
			(digits > 0 && letters > 0 || digits == len(value) || symbols && letters > 0 || len(value) >= 8 && isRandom(value) ||
				l.quote != 0 && l.quote != '`' && count(value, lower) == len(value) && !isPlaceholder(value))
	default: // in code, a plain word here is a variable or a type
		return (digits > 0 || bytes.ContainsAny(value, "!@#$%^") || len(value) >= 10 && isRandom(value)) &&
			(!l.spoken || !isTechnicalTerm(value))
	}
}

// isPlainPassword takes a plain word for a password where code would have no variable:
// in an environment, a query, a flag, a connection string or a line of its own.
func (s *Scanner) isPlainPassword(i int, value []byte, l label) bool {
	const shortest = 6
	if l.quote != 0 || l.bare || l.spoken || len(value) < shortest || count(value, lower) < len(value) || isPlaceholder(value) {
		return false
	}
	switch string(value) {
	case "boolean", "object", "undefined", "passwd", "secret", "hidden", "example", "prompt",
		"default", "enabled", "disabled", "missing", "invalid", "incorrect", "always":
		return false
	}
	next, name := s.at(i+len(value)), trimEnd(l.before, urlSafe)
	if s.before(i, 1) == '=' {
		inList := len(name) > 0 && strings.IndexByte("?&;", name[len(name)-1]) >= 0 || bytes.HasSuffix(l.before, []byte("--"))
		return inList || next == '&' || count(l.word, upper) == len(l.word) && next <= ' '
	}
	indent := bytes.TrimRight(name, " \t")
	return s.before(i, 2) == ':' && next < ' ' && (len(indent) == 0 || indent[len(indent)-1] == '\n')
}

// isTechnicalTerm knows the words with digits that prose about passwords uses.
func isTechnicalTerm(value []byte) bool {
	var scratch lowered
	name := scratch.of(value[:min(len(value), len(scratch))])
	for _, term := range [...]string{
		"sha1", "sha2", "sha5", "sha-", "md5", "aes", "utf", "base64", "pbkdf", "argon2", "pkcs", "rfc", "cve-", "oauth", "--",
	} {
		if bytes.HasPrefix(name, []byte(term)) {
			return true
		}
	}
	figure := len(value) - len(bytes.TrimLeft(value, "0123456789-+"))
	counted := figure > 0 && !is(value[figure-1], digit) && count(value[figure:], lower) == len(value)-figure // "12-character"
	return counted || isISODate(value) || bytes.Contains(value, []byte("](")) || bytes.HasSuffix(value, []byte(":"))
}

func isGenerated(value []byte, l label) bool {
	var t texture
	t.add(value)
	if len(value) < shortestGenerated || count(value, blank) > 0 || t.digits == t.alnum {
		return false
	}
	named := bytes.Contains(value, []byte("Key")) || bytes.Contains(value, []byte("Secret")) ||
		bytes.Contains(value, []byte("Token")) || t.isName() && t.upper > 0
	return (l.quote != 0 || !named) && (t.digits > 1 || t.digits > 0 && t.upper > 1 || len(value) >= shortestCredential && isRandom(value))
}

// isPlainlyKey leaves out the other random things that follow "token" or "secret":
// a coin's address, a publishable key, and a name with a random ending.
func isPlainlyKey(value []byte, l label) bool {
	shortest := shortestCredential
	if string(l.word) == "TOKEN" && !l.bare {
		shortest = shortestGenerated
	}
	var t texture
	t.add(value)
	named := t.longestRun < shortest && 4*t.inWords >= t.alnum && count(value, hex) < t.alnum
	return len(value) >= shortest && isRandom(value) && !named && !bytes.ContainsAny(value, `@\`) &&
		!bytes.HasPrefix(value, []byte("0x")) && !bytes.HasPrefix(value, []byte("pk_"))
}

// isRandom tells a generated string from words and the names in code.
func isRandom(value []byte) bool {
	const longRun = 20
	var t texture
	t.add(value)
	if count(value, blank) > 0 || t.isName() && (t.upper > 0 || t.alnum < len(value)) || 4*t.alnum < 3*len(value) {
		return false
	}
	return t.changes >= 3 && 8*t.changes >= t.alnum || t.changes > 0 && t.longestRun >= longRun && (t.digits > 0 || t.upper > 3)
}

// isName reports whether a text is mostly words, as "getAccessToken2" is.
func (t *texture) isName() bool {
	return 3*t.inWords >= 2*t.alnum && t.digits <= 4 || t.digits == 0 && t.capitalPairs == 0
}

// until returns the offset of the first stop or control character after i, within about limit bytes.
func (s *Scanner) until(i int, stops string, limit int) int {
	limit += i
	for c := s.at(i); (i < limit || c&0xC0 == 0x80) && c >= ' ' && (is(c, alnum) || strings.IndexByte(stops, c) < 0); c = s.at(i) {
		i++
	}
	return i
}

// isVariable knows $NAME, $name, ${name} and $(command).
func isVariable(value []byte) bool {
	return value[0] == '$' &&
		(count(value, lower) == 0 || value[1] == '{' || value[1] == '(' || !bytes.ContainsAny(value, "0123456789!@#%^&*"))
}

func isPlaceholder(value []byte) bool {
	var scratch lowered
	switch string(scratch.of(value)) {
	case "string", "required", "optional", "null", "none", "true", "false", "redacted", "unknown":
		return true
	}
	return false
}

// isTemplate knows what an example puts where the reader's secret goes, and
// what is left of a secret that was masked.
func isTemplate(value []byte) bool {
	first, last := value[0], value[len(value)-1]
	if first == '<' && last == '>' || first == '{' && last == '}' || first == '%' && (last == '%' || len(value) == 2 || value[1] == '(') {
		return true
	}
	if len(bytes.Trim(value, "xX")) == 0 {
		return true
	}
	for _, mask := range [...]string{"xxxxxx", "XXXXXX", "****", "...", "…", "{{", "${", "#{", "%{"} {
		if bytes.Contains(value, []byte(mask)) {
			return true
		}
	}
	if countDigits(value) == 0 && count(value, lower) == 0 && bytes.IndexByte(value, '_') > 0 && count(value, urlSafe) == len(value) {
		return true // the name of a variable
	}
	for rest := value[:min(len(value), reach)]; len(rest) > 0; {
		var word []byte
		var scratch lowered
		rest, word, _ = lastWord(rest)
		switch string(scratch.of(word)) {
		case "placeholder", "redacted", "changeme", "replace", "insert":
			return true
		case "password":
			if countDigits(value) == 0 && count(value, upper) == 0 && !bytes.ContainsAny(value, "!@#$%^&*") {
				return true
			}
		case "your", "here":
			if countDigits(value) == 0 || len(rest) == 0 && len(value) > len(word) && !is(value[len(word)], alnum) {
				return true
			}
		}
	}
	return false
}

// authorization matches the credentials after "Bearer" or "Basic".
func (s *Scanner) authorization(i int) match {
	if behind := s.behind(i); !bytes.HasSuffix(behind, []byte("earer ")) &&
		!bytes.HasSuffix(behind, []byte(" Basic ")) && !bytes.HasSuffix(behind, []byte(`"Basic `)) {
		return match{}
	}
	end := i
	for c := s.at(end); end-i < longest && (is(c, urlSafe) || strings.IndexByte("._~+/=", c) >= 0); c = s.at(end) {
		end++
	}
	value := bytes.TrimRight(s.buf[i:end], ".")
	if len(value) < 16 || isTemplate(value) || count(value, letter) == 0 ||
		countDigits(value) == 0 && (count(value, upper) < 5 || count(value, lower) == 0) {
		return match{}
	}
	return match{Secret, i, i + len(value)}
}

// urlPassword matches the password in "scheme://user:password@host" or "curl -u user:password".
func (s *Scanner) urlPassword(i int) match {
	if s.before(i, 2) == '"' {
		return match{}
	}
	behind := s.behind(i)
	behind = trimEnd(behind[:len(behind)-1], mailbox)
	var end int
	switch command := trimEnd(behind, opening); {
	case bytes.HasSuffix(behind, []byte("://")):
		if end = s.until(i, `@/" `, longestMailbox); s.at(end) != '@' {
			return match{}
		}
	case (bytes.HasSuffix(command, []byte(" -u ")) || bytes.HasSuffix(command, []byte(" --user "))) &&
		bytes.Contains(command, []byte("curl ")):
		end = s.until(i, "\"'` ", longestMailbox)
	default:
		return match{}
	}
	value := s.buf[i:end]
	if count(value, alnum) == 0 || value[0] == '[' || isVariable(value) || isTemplate(value) || s.followsNoise(i) {
		return match{}
	}
	if len(value) < shortestPassword || isPasswordWord(value) {
		return match{start: i, end: end} // with the host after it, it would pass for an email address
	}
	return match{Secret, i, end}
}

// isPasswordWord knows the word that shows the form of a URL, as in "user:password@host".
func isPasswordWord(value []byte) bool {
	var scratch lowered
	switch string(scratch.of(value)) {
	case "password", "pass", "passwd", "pwd", "pw", "secret", "token":
		return true
	}
	return false
}
