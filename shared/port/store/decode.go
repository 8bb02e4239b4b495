package store

import (
	"iter"

	"github.com/go-json-experiment/json"
)

// Decode yields the JSON values of a query's items, and ends at the first error.
func Decode[T any](items iter.Seq2[Item, error]) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for item, err := range items {
			var value T
			if err == nil {
				err = json.Unmarshal(item.Value, &value)
			}
			if !yield(value, err) || err != nil {
				return
			}
		}
	}
}
