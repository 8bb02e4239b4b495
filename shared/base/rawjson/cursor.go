package rawjson

import "iter"

// A Cursor goes through a Value from left to right, a token at a time. Nested
// loops over Members read each byte once per level; a Cursor reads it once.
// Commas, colons and white space are not tokens.
type Cursor struct {
	text string
	at   int // the start of a token, or the end of text
}

// Cursor returns a Cursor at v's first token.
func (v Value) Cursor() Cursor { return Cursor{text: v.text} }

// Offset returns where the token starts in the Value's text.
func (c *Cursor) Offset() int { return c.at }

// Peek returns the token's first byte, or zero at the end.
func (c *Cursor) Peek() byte {
	if c.at < len(c.text) {
		return c.text[c.at]
	}
	return 0
}

// Next passes the token and returns it. For a bracket or a brace, and at the
// end, it returns the absent Value.
func (c *Cursor) Next() Value {
	text, start, end := c.text, c.at, c.at+1
	if start >= len(text) {
		return Value{}
	}
	switch text[start] {
	case '{', '}', '[', ']':
		start = end
	case '"':
		end = start + stringLen(text[start:])
	default:
		for end < len(text) && !endsLiteral[text[end]] {
			end++
		}
	}
	c.moveTo(end)
	return Value{text[start:end]}
}

// Name is Next for a member's name. It returns the name and the offset just
// past its closing quote.
func (c *Cursor) Name() (name string, end int) {
	text, start := c.text, c.at
	if c.Peek() == '"' { // names are short, so one loop beats a search for the quote and another for escapes
		for end = start + 1; text[end] != '\\'; end++ {
			if text[end] == '"' {
				c.moveTo(end + 1)
				return text[start+1 : end], end + 1
			}
		}
	}
	token := c.Next()
	return token.Text(), start + token.Len()
}

var separates, endsLiteral = setOf(space + ",:"), setOf(space + ",]}")

func setOf(characters string) (set [256]bool) {
	for _, c := range []byte(characters) {
		set[c] = true
	}
	return set
}

func (c *Cursor) moveTo(i int) {
	for text := c.text; i < len(text) && separates[text[i]]; {
		i++
	}
	c.at = i
}

// Members yields the members of the object that starts at the token, and does not move.
func (c *Cursor) Members() iter.Seq2[string, Value] { return c.rest().Members() }

// Elements yields the elements of the array that starts at the token, and does not move.
func (c *Cursor) Elements() iter.Seq[Value] { return c.rest().Elements() }

// rest is not a true Value, since it runs on to the end of the text. Members
// and Elements stop at their closing bracket, so they can take it.
func (c *Cursor) rest() Value { return Value{c.text[c.at:]} }
