package pdf

import (
	"cmp"
	"encoding/hex"
	"slices"
	"strconv"
	"strings"
)

// A value is nil, a float64, a string, or one of these.
type (
	name    string
	keyword string
	ref     int // an object's number
	array   []any
	dict    []entry // sorted by key
)

type entry struct {
	key   name
	value any
}

func (d dict) get(key name) any {
	if i, ok := slices.BinarySearchFunc(d, key, func(e entry, key name) int { return cmp.Compare(e.key, key) }); ok {
		return d[i].value
	}
	return nil
}

const (
	spaces     = "\x00\t\n\f\r "
	delimiters = spaces + "()<>[]{}/%"

	deepest     = 64  // nesting of arrays and dictionaries
	longestName = 400 // the format allows 127 bytes, which escapes can triple
	valueCost   = 32  // about the bytes that a parsed value takes
)

// A lexer reads the values of a file, a page's content or a character map.
type lexer struct {
	text   string
	at     int
	values int // how many more it may read
	broken bool
}

// more passes spaces and comments, and reports whether anything follows.
func (l *lexer) more() bool {
	for l.at < len(l.text) && !l.broken {
		switch c := l.text[l.at]; {
		case c == '%':
			l.until("\r\n")
		case isSpace(c):
			l.at++
		default:
			return true
		}
	}
	return false
}

func isSpace(c byte) bool { return c <= ' ' && strings.IndexByte(spaces, c) >= 0 }

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

// until passes and returns the text before the first of some bytes.
func (l *lexer) until(stops string) string {
	start := l.at
	for l.at < len(l.text) && strings.IndexByte(stops, l.text[l.at]) < 0 {
		l.at++
	}
	return l.text[start:l.at]
}

// accept passes the given text if it comes next.
func (l *lexer) accept(text string) bool {
	found := l.more() && strings.HasPrefix(l.text[l.at:], text)
	if found {
		l.at += len(text)
	}
	return found
}

func (l *lexer) value(depth int) any {
	if l.values--; l.values < 0 || depth > deepest || !l.more() {
		l.broken = true
		return nil
	}
	switch c := l.text[l.at]; {
	case c == '<' && l.accept("<<"):
		return newDict(l.valuesUntil(">>", depth))
	case c == '<':
		l.at++
		digits := l.until(">")
		l.broken = !l.accept(">")
		return fromHex(digits)
	case c == '[':
		l.at++
		return l.valuesUntil("]", depth)
	case c == '(':
		return l.literal()
	case c == '/':
		l.at++
		text := l.until(delimiters)
		return name(unescapeName(text[:min(len(text), longestName)]))
	}
	word := l.until(delimiters)
	if word == "" { // a stray delimiter
		l.at++
	} else if c := word[0]; isDigit(c) || c == '-' || c == '+' || c == '.' {
		n, _ := strconv.ParseFloat(word, 64) // viewers take a malformed number for zero
		return n
	}
	return keyword(word)
}

// valuesUntil reads the inside of an array or a dictionary.
func (l *lexer) valuesUntil(end string, depth int) (values array) {
	for !l.accept(end) && !l.broken {
		v := l.value(depth + 1)
		if n := len(values); v == keyword("R") && n >= 2 {
			number, _ := values[n-2].(float64)
			values, v = values[:n-2], ref(number)
			l.values += 2
		} else if v == keyword("null") {
			v = nil
		}
		values = append(values, v)
	}
	return values
}

func newDict(values array) dict {
	d := make(dict, 0, len(values)/2)
	for i := 0; i+1 < len(values); i++ {
		if key, ok := values[i].(name); ok {
			i++
			d = append(d, entry{key, values[i]})
		}
	}
	slices.SortFunc(d, func(a, b entry) int { return cmp.Compare(a.key, b.key) })
	return d
}

// literal reads a string in parentheses.
func (l *lexer) literal() string {
	var out []byte
	for open := 0; l.at < len(l.text); {
		c := l.text[l.at]
		l.at++
		switch c {
		case '\\':
			out = l.escape(out)
			continue
		case '(':
			if open++; open == 1 {
				continue
			}
		case ')':
			if open--; open == 0 {
				return string(out)
			}
		}
		out = append(out, c)
	}
	l.broken = true
	return ""
}

// escape appends what follows a backslash.
func (l *lexer) escape(out []byte) []byte {
	rest := l.text[l.at:min(l.at+3, len(l.text))]
	if digits := len(rest) - len(strings.TrimLeft(rest, "01234567")); digits > 0 {
		n, _ := strconv.ParseUint(rest[:digits], 8, 16) // they are octal digits
		l.at += digits
		return append(out, byte(n))
	}
	if rest == "" {
		return out
	}
	l.at++
	switch i := strings.IndexByte("nrtbf", rest[0]); {
	case i >= 0:
		return append(out, "\n\r\t\b\f"[i])
	case strings.HasPrefix(rest, "\r\n"):
		l.at++
	case rest[0] != '\r' && rest[0] != '\n':
		return append(out, rest[0])
	}
	return out
}

// fromHex ignores all but digits, and takes a missing last one for zero.
func fromHex(text string) string {
	digits := make([]byte, 0, len(text)+1)
	for _, c := range []byte(text) {
		if isDigit(c) || 'a' <= c|0x20 && c|0x20 <= 'f' {
			digits = append(digits, c)
		}
	}
	digits = append(digits, '0')
	decoded, _ := hex.AppendDecode(nil, digits[:len(digits)&^1]) // they are pairs of digits
	return string(decoded)
}

func unescapeName(text string) string {
	if !strings.Contains(text, "#") {
		return text
	}
	var out strings.Builder
	for i := 0; i < len(text); i++ {
		if text[i] == '#' && i+2 < len(text) {
			out.WriteString(fromHex(text[i+1 : i+3]))
			i += 2
		} else {
			out.WriteByte(text[i])
		}
	}
	return out.String()
}
