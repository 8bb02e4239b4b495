package rawjson

import (
	"fmt"
	"maps"
	"strings"
)

// withoutRepeats returns data without white space, and without the members that
// say again what their object has already said. Dropping them means that every
// later reader, here or at a peer, sees the same document.
func withoutRepeats(data []byte) (Value, error) {
	if _, err := AdoptOwn(data); err != nil {
		return Value{}, err
	}
	c := copier{in: Cursor{text: share(data)}, out: make([]byte, 0, len(data))}
	c.in.moveTo(0)
	if err := c.value(); err != nil {
		return Value{}, err
	}
	return Value{share(c.out)}, nil
}

// A copier copies valid JSON in one pass.
type copier struct {
	in  Cursor
	out []byte
}

func (c *copier) value() error {
	opening := c.in.Peek()
	if token := c.in.Next(); !token.IsZero() {
		c.out = append(c.out, token.text...)
		return nil
	}
	c.out = append(c.out, opening)
	start, seen := len(c.out), map[string]Value{}
	for c.in.Peek() != '}' && c.in.Peek() != ']' {
		mark := len(c.out)
		if mark > start {
			c.out = append(c.out, ',')
		}
		var err error
		if opening == '{' {
			err = c.member(seen, mark)
		} else {
			err = c.value()
		}
		if err != nil {
			return err
		}
	}
	c.out = append(c.out, c.in.Peek())
	c.in.Next()
	return nil
}

// member copies a member, and takes the output back to mark if it is a repeat.
func (c *copier) member(seen map[string]Value, mark int) error {
	offset, key := c.in.Offset(), c.in.Next()
	c.out = append(append(c.out, key.text...), ':')
	start := len(c.out)
	if err := c.value(); err != nil {
		return err
	}
	name, value := key.Text(), Value{share(c.out[start:])}
	switch first, repeated := seen[name]; {
	case !repeated:
		seen[name] = value
	case Agree(first, value):
		c.out = c.out[:mark]
	default:
		return fmt.Errorf("%w starts at byte %d, and its values differ", errDuplicate, offset)
	}
	return nil
}

// Agree reports whether two values are the same apart from white space,
// escapes and the order of members. Numbers must have the same digits.
func Agree(a, b Value) bool {
	switch {
	case a == b:
		return true
	case a.IsString() && b.IsString():
		return a.Text() == b.Text()
	case a.IsNumber() && b.IsNumber():
		return strings.TrimSuffix(a.text, ".0") == strings.TrimSuffix(b.text, ".0")
	case a.IsArray() && b.IsArray():
		return elementsAgree(a, b)
	case a.IsObject() && b.IsObject():
		return membersAgree(a, b)
	}
	return false
}

func elementsAgree(a, b Value) bool {
	i := next(b.text, 1)
	for element := range a.Elements() {
		if b.text[i] == ']' {
			return false
		}
		end := i + valueLen(b.text[i:])
		if !Agree(element, Value{b.text[i:end]}) {
			return false
		}
		i = next(b.text, end)
	}
	return b.text[i] == ']'
}

func membersAgree(a, b Value) bool {
	unmatched := maps.Collect(a.Members())
	for name, value := range b.Members() {
		if !Agree(unmatched[name], value) {
			return false
		}
		delete(unmatched, name)
	}
	return len(unmatched) == 0
}
