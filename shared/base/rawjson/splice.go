package rawjson

import (
	"errors"
	"strconv"
	"strings"
	"unicode/utf8"
)

// ErrBadSplice is the error of a Splice that would have broken the JSON.
var ErrBadSplice = errors.New("an edit does not fit the JSON that it is made in")

// A Splice copies a Value from left to right, and replaces stretches of its
// strings on the way. It checks that each edit stays within one string and
// splits no escape or UTF-8 sequence, so the result is valid without being parsed again. The
// caller keeps an object's names distinct.
type Splice struct {
	rest     string // what has been neither copied nor cut
	out      strings.Builder
	inString bool // rest starts inside a string
	inNumber bool // out ends inside the string that replaces a number
	failed   bool
}

// Splice starts an edited copy of v, with room for size bytes.
func (v Value) Splice(size int) *Splice {
	s := &Splice{rest: v.text}
	s.out.Grow(size)
	return s
}

// Cut copies the next keep bytes and drops the n after them. These must be a
// stretch of one string, which may be empty, or a whole number, which becomes
// a string. What is written next takes their place.
func (s *Splice) Cut(keep, n int) {
	if s.failed = s.failed || keep < 0 || n < 0 || keep > len(s.rest) || n > len(s.rest)-keep; s.failed {
		return
	}
	s.keep(keep)
	switch cut := s.rest[:n]; {
	case s.inString:
		s.failed = s.failed || plainLen(cut) < n && !isInside(cut)
	case keep > 0 && strings.IndexByte("[,:"+space, s.out.String()[s.out.Len()-1]) < 0,
		!Value{cut}.IsNumber(), valueLen(s.rest) != n:
		s.failed = true
	default:
		s.out.WriteByte('"')
		s.inNumber = true
	}
	s.rest = s.rest[n:]
}

// keep copies n bytes.
func (s *Splice) keep(n int) {
	if s.inNumber {
		s.out.WriteByte('"')
		s.inNumber = false
	}
	kept := s.rest[:n]
	s.out.WriteString(kept)
	s.rest = s.rest[n:]
	if s.rest != "" && !utf8.RuneStart(s.rest[0]) {
		s.failed = true
	}
	if n > 16 || plainLen(kept) < n { // edits that come by the million have little between them
		s.follow(kept)
	}
}

// follow counts the quotes in text that was kept, to learn whether it ends in a string.
func (s *Splice) follow(kept string) {
	quotes := strings.Count(kept, `"`)
	for i := 0; i < len(kept); {
		plain := strings.IndexByte(kept[i:], '\\')
		if plain < 0 {
			break
		}
		i += plain
		length := escapeLen(kept[i:])
		if length == 0 {
			s.failed = true
			break
		}
		if kept[i+1] == '"' {
			quotes--
		}
		i += length
	}
	s.inString = s.inString != (quotes%2 == 1)
}

// WriteString adds whole characters, escaped as inside a JSON string, at the last cut.
func (s *Splice) WriteString(escaped string) (int, error) {
	if s.failed = s.failed || !s.inString && !s.inNumber || !isInside(escaped); s.failed {
		return 0, ErrBadSplice
	}
	return s.out.WriteString(escaped)
}

// Write is WriteString for bytes.
func (s *Splice) Write(escaped []byte) (int, error) { return s.WriteString(share(escaped)) }

// Value copies what is left and returns the result, or ErrBadSplice if any
// edit broke the rules.
func (s *Splice) Value() (Value, error) {
	if s.failed {
		return Value{}, ErrBadSplice
	}
	s.keep(0)
	s.out.WriteString(s.rest)
	s.rest, s.inString = "", false
	return Value{s.out.String()}, nil
}

// standsForItself marks the ASCII characters that need no escape in a string.
var standsForItself = func() (table [256]bool) {
	for c := ' '; c < utf8.RuneSelf; c++ {
		table[c] = c != '"' && c != '\\'
	}
	return table
}()

// plainLen returns how many bytes at the start of text stand for themselves.
func plainLen(text string) int {
	for i := range len(text) {
		if !standsForItself[text[i]] {
			return i
		}
	}
	return len(text)
}

// isInside reports whether text could stand between the quotes of a JSON string.
func isInside(text string) bool {
	for i := plainLen(text); i < len(text); i += plainLen(text[i:]) {
		length := escapeLen(text[i:])
		if _, size := utf8.DecodeRuneInString(text[i:]); size > 1 {
			length = size
		}
		if length == 0 {
			return false
		}
		i += length
	}
	return true
}

// escapeLen returns the length of the escape that s starts with, or zero if
// there is no whole one.
func escapeLen(s string) int {
	switch {
	case len(s) < 2 || s[0] != '\\':
	case strings.IndexByte(`"\/bfnrt`, s[1]) >= 0:
		return 2
	case escapedUnit(s) >= 0:
		return len(`\u0000`)
	}
	return 0
}

// escapedUnit returns the UTF-16 unit whose escape s starts with, or -1.
func escapedUnit(s string) rune {
	if len(s) < len(`\u0000`) || !strings.HasPrefix(s, `\u`) {
		return -1
	}
	unit, err := strconv.ParseUint(s[2:6], 16, 16)
	if err != nil {
		return -1
	}
	return rune(unit)
}
