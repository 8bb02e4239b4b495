package sse

// A nesting follows the brackets of a JSON value that arrives in pieces.
type nesting struct {
	depth             int
	inString, escaped bool
}

// scan reads up to the bracket that closes the value, or else all of text, and
// returns how many bytes that was.
func (n *nesting) scan(text []byte) (length int, ended bool) {
	for i, c := range text {
		switch {
		case n.escaped:
			n.escaped = false
		case c == '"':
			n.inString = !n.inString
		case n.inString:
			n.escaped = c == '\\'
		case c == '{', c == '[':
			n.depth++
		case c == '}', c == ']':
			if n.depth--; n.depth <= 0 {
				return i + 1, true
			}
		}
	}
	return len(text), false
}
