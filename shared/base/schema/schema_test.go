package schema_test

import (
	"errors"
	"reflect"
	"slices"
	"testing"

	"github.com/hopgate/hopgate/shared/base/field"
	"github.com/hopgate/hopgate/shared/base/schema"
)

type size string

func (size) Values() []size { return []size{"small", "large, very"} }

func (s *size) UnmarshalText(text []byte) error { return field.Choose(s, text) }

type digest string

func (*digest) UnmarshalText([]byte) error { return errors.New("use one of the hash functions") }

func TestAnEnumIsListedByItsValuesAndNotByItsErrors(t *testing.T) {
	for typ, want := range map[reflect.Type][]any{reflect.TypeFor[size](): {"small", "large, very"}, reflect.TypeFor[digest](): nil} {
		if got := (schema.Generator{}).For(typ); got.Type != "string" || !slices.Equal(got.Enum, want) {
			t.Errorf("%v: got %+v, want the values %q", typ, got, want)
		}
	}
}
