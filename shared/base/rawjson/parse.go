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

// Parse checks that data is one JSON value in UTF-8, with no repeated keys,
// nested no deeper than the limit. Its errors give a position and quote
// nothing, since the text may be personal.
func Parse(data []byte) (Value, error) { return Adopt(bytes.Clone(data)) }

// Adopt is Parse without the copy, for a body that can be megabytes. The value
// shares data's memory, so nothing may change data afterwards.
func Adopt(data []byte) (Value, error) {
	data = bytes.TrimPrefix(data, []byte("\ufeff"))
	text := strings.Trim(unsafe.String(unsafe.SliceData(data), len(data)), space)
	if depth(text) > defaults.MaxNesting {
		return "", ErrTooDeep
	}
	if err := validate(data); err != nil {
		return "", describe(data, err)
	}
	return Value(text), nil
}

var errTrailing = errors.New("more text follows the JSON value")

var decoders = sync.Pool{New: func() any { return new(jsontext.Decoder) }}

func validate(data []byte) error {
	decoder := decoders.Get().(*jsontext.Decoder)
	defer func() {
		decoder.Reset(new(bytes.Buffer)) // let go of data
		decoders.Put(decoder)
	}()
	decoder.Reset(bytes.NewBuffer(data))
	if _, err := decoder.ReadValue(); err != nil {
		return err
	}
	if len(bytes.TrimLeft(data[decoder.InputOffset():], space)) > 0 {
		return errTrailing
	}
	return nil
}

func describe(data []byte, err error) error {
	syntax, _ := errors.AsType[*jsontext.SyntacticError](err)
	switch {
	case !utf8.Valid(data):
		return errors.New("it is not UTF-8")
	case errors.Is(err, io.ErrUnexpectedEOF):
		return errors.New("the JSON ends too early")
	case errors.Is(err, io.EOF):
		return errors.New("it is empty")
	case errors.Is(err, jsontext.ErrDuplicateName):
		return fmt.Errorf("a duplicate key starts at byte %d", syntax.ByteOffset)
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
