// Package field ties a configuration error to the setting that caused it, so
// that each package can validate its own settings and the file reader can
// still name the line.
package field

import (
	"errors"
	"fmt"
	"strings"
)

// An Error is a problem with the setting at Path, such as "policies[2].when".
// Problem says what is wrong and how to fix it.
type Error struct {
	Path    string
	Problem string
}

func (e *Error) Error() string { return e.Path + ": " + e.Problem }

// Errorf reports a problem with the setting at path.
func Errorf(path, format string, args ...any) error {
	return &Error{Path: path, Problem: fmt.Sprintf(format, args...)}
}

// Within places err beneath the setting parent. It returns nil for nil.
func Within(parent string, err error) error {
	if err == nil {
		return nil
	}
	inner, ok := errors.AsType[*Error](err)
	if !ok {
		return &Error{Path: parent, Problem: err.Error()}
	}
	if !strings.HasPrefix(inner.Path, "[") {
		parent += "."
	}
	return &Error{Path: parent + inner.Path, Problem: inner.Problem}
}

// Index returns the path of a list's element.
func Index(list string, i int) string { return fmt.Sprintf("%s[%d]", list, i) }

// An Enum is a string type with a fixed list of values. Parsing and the JSON
// Schemas both take the list from Values, so they cannot disagree.
type Enum[T any] interface {
	~string
	Values() []T
}

// Choose is [OneOf] an enum's values. It is the body of the enum's UnmarshalText.
func Choose[T Enum[T]](dst *T, text []byte) error { return OneOf(dst, text, (*dst).Values()...) }

// OneOf sets *dst to the choice that text names, whatever its letter case and
// whether it joins words with "-" or "_".
func OneOf[T ~string](dst *T, text []byte, choices ...T) error {
	plain := strings.NewReplacer("-", "_", " ", "_").Replace
	names := make([]string, len(choices))
	for i, choice := range choices {
		if strings.EqualFold(plain(strings.TrimSpace(string(text))), plain(string(choice))) {
			*dst = choice
			return nil
		}
		names[i] = string(choice)
	}
	return fmt.Errorf("%q is not known; use one of %s", text, strings.Join(names, ", "))
}
