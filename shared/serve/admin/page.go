package admin

import (
	"cmp"
	"iter"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/refusal"
)

// Paging says which page of a list is wanted.
type Paging struct {
	From  string `json:"from,omitzero"` // the previous page's next
	Limit int    `json:"limit,omitzero"`
}

// Paged is the input of an operation that lists something in a workspace.
type Paged struct {
	Workspace string `json:"workspace"`
	From      string `json:"from,omitzero"` // the previous page's next
	Limit     int    `json:"limit,omitzero"`
}

// A Page is part of a list.
type Page[T any] struct {
	Items []T    `json:"items"`
	Next  string `json:"next,omitzero"`
}

// pageSize returns the most items that a page can hold.
func pageSize(limit int) (int, error) {
	if limit < 0 || limit > defaults.MaxAdminPageSize {
		return 0, refusal.InvalidParams.New("limit must be from 1 to %d", defaults.MaxAdminPageSize)
	}
	return cmp.Or(limit, defaults.AdminPageSize), nil
}

// fill takes a page from items, which begin where the page does. The cursor of
// an item is the From that begins with it.
func fill[T any](limit int, items iter.Seq2[T, error], cursor func(T) string) (page Page[T], err error) {
	if limit, err = pageSize(limit); err != nil {
		return page, err
	}
	for item, err := range items {
		if err != nil {
			return page, err
		}
		if len(page.Items) == limit {
			page.Next = cursor(item)
			break
		}
		page.Items = append(page.Items, item)
	}
	return page, nil
}

// shorten cuts a page down to the limit.
func (p Page[T]) shorten(limit int, cursor func(T) string) (Page[T], error) {
	limit, err := pageSize(limit)
	if err == nil && len(p.Items) > limit {
		return Page[T]{p.Items[:limit], cursor(p.Items[limit])}, nil
	}
	return p, err
}

// pageOf returns a page of entries that are in order of ID.
func pageOf[V any](sorted []V, id func(V) string, in Paged) (Page[V], error) {
	return Page[V]{Items: from(sorted, id, in.From)}.shorten(in.Limit, id)
}

func describePage[V, T any](page Page[V], describe func(V) T) Page[T] {
	described := Page[T]{Next: page.Next}
	for _, item := range page.Items {
		described.Items = append(described.Items, describe(item))
	}
	return described
}
