// Package rawjson reads and edits JSON in place, as text.
//
// What the gateway forwards must be what it checked, so nothing is decoded
// into structs: unknown members, their order and the digits of every number
// survive. A Value is a substring of its document, so looking inside one
// allocates nothing and memory never exceeds the text.
package rawjson

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"unicode/utf8"
	"unsafe"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/hopgate/hopgate/shared/base/defaults"
)

// ErrTooDeep is Parse's error for nesting past the limit.
var ErrTooDeep = fmt.Errorf("it nests more than %d levels deep", defaults.MaxNesting)

// Parse checks that data is one JSON value in UTF-8, nested no deeper than the
// limit. A repeated key is an error unless its values agree, and then only the
// first is kept. A string may hold the escape of half a surrogate pair, as it
// does when JavaScript or Java has cut a text in two. The errors give a position
// and quote nothing, since the text may be personal.
func Parse(data []byte) (Value, error) { return Adopt(bytes.Clone(data)) }

// Adopt is Parse without the copy, for a body that can be megabytes. The value
// shares data's memory, so nothing may change data afterwards.
func Adopt(data []byte) (Value, error) {
	data = bytes.TrimPrefix(data, []byte("\ufeff"))
	if depth(share(data)) > defaults.MaxNesting {
		return Value{}, ErrTooDeep
	}
	v, err := adopt(data)
	if errors.Is(err, errDuplicate) {
		return withoutRepeats(data)
	}
	return v, err
}

// ParseString is Parse for a string.
func ParseString(text string) (Value, error) { return Adopt([]byte(text)) }

// MustParse is Parse for a literal in the program, and panics if it is not
// valid. The empty text gives the absent Value.
func MustParse(text string) Value {
	if text == "" {
		return Value{}
	}
	v, err := ParseString(text)
	if err != nil {
		panic("rawjson: bad literal: " + err.Error())
	}
	return v
}

// AdoptOwn is Adopt for JSON that the gateway itself wrote, such as a stored
// Value. It checks only the syntax, because wrapping a caller's JSON can take
// it past the nesting limit, and hiding secrets in two keys can make them equal.
func AdoptOwn(data []byte) (Value, error) { return check(data, anyNames) }

// The decoder takes half a surrogate pair only along with bytes that are not
// UTF-8, so check looks for those itself.
var (
	distinctNames = []jsontext.Options{jsontext.AllowInvalidUTF8(true)}
	anyNames      = []jsontext.Options{jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true)}
)

func adopt(data []byte) (Value, error) { return check(data, distinctNames) }

func check(data []byte, options []jsontext.Options) (Value, error) {
	if !utf8.Valid(data) {
		return Value{}, errors.New("it is not UTF-8")
	}
	if err := validate(data, options); err != nil {
		return Value{}, describe(err)
	}
	return Value{strings.Trim(share(data), space)}, nil
}

// share returns data as a string without a copy, so nothing may change it afterwards.
func share(data []byte) string { return unsafe.String(unsafe.SliceData(data), len(data)) }

var (
	errTrailing  = errors.New("more text follows the JSON value")
	errDuplicate = errors.New("a duplicate key")
)

var decoders = sync.Pool{New: func() any { return new(jsontext.Decoder) }}

func validate(data []byte, options []jsontext.Options) error {
	decoder := decoders.Get().(*jsontext.Decoder)
	defer func() {
		decoder.Reset(new(bytes.Buffer)) // let go of data
		decoders.Put(decoder)
	}()
	decoder.Reset(bytes.NewBuffer(data), options...)
	if _, err := decoder.ReadValue(); err != nil {
		return err
	}
	if len(bytes.TrimLeft(data[decoder.InputOffset():], space)) > 0 {
		return errTrailing
	}
	return nil
}

func describe(err error) error {
	syntax, _ := errors.AsType[*jsontext.SyntacticError](err)
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF):
		return errors.New("the JSON ends too early")
	case errors.Is(err, io.EOF):
		return errors.New("it is empty")
	case errors.Is(err, jsontext.ErrDuplicateName):
		return errDuplicate
	case syntax != nil:
		return fmt.Errorf("the JSON is malformed at byte %d", syntax.ByteOffset)
	}
	return err
}

// depth returns how deeply text nests. It need not be valid.
func depth(text string) (deepest int) {
	for i, level := 0, 0; i < len(text); i++ {
		switch text[i] {
		case '"':
			i += stringLen(text[i:]) - 1
		case '{', '[':
			level++
			deepest = max(deepest, level)
		case '}', ']':
			level--
		}
	}
	return deepest
}
