package rawjson

import "strings"

const space = " \t\r\n"

// stringLen returns the length of the quoted string that s starts with, or of
// s if the string never closes.
func stringLen(s string) int {
	for end := 1; ; {
		quote := strings.IndexByte(s[end:], '"')
		if quote < 0 {
			return len(s)
		}
		end += quote + 1
		backslashes := 0
		for s[end-2-backslashes] == '\\' {
			backslashes++
		}
		if backslashes%2 == 0 {
			return end
		}
	}
}

// valueLen returns the length of the valid JSON value that s starts with.
func valueLen(s string) int {
	switch s[0] {
	case '"':
		return stringLen(s)
	case '{', '[':
		for i, level := 0, 0; ; i++ {
			switch s[i] {
			case '"':
				i += stringLen(s[i:]) - 1
			case '{', '[':
				level++
			case '}', ']':
				if level--; level == 0 {
					return i + 1
				}
			}
		}
	}
	for i := range len(s) {
		if c := s[i]; c <= ' ' || c == ',' || c == ']' || c == '}' {
			return i
		}
	}
	return len(s)
}

// next returns the offset of the first token at or after offset i, passing
// over white space and separators.
func next(s string, i int) int {
	for s[i] <= ' ' || s[i] == ',' || s[i] == ':' {
		i++
	}
	return i
}
