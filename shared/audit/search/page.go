package search

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/hopgate/hopgate/shared/audit/search/internal/index"
	"github.com/hopgate/hopgate/shared/base/defaults"
)

// Errors in a query, which are the caller's to fix.
var (
	ErrCursor  = errors.New("the cursor is not one that this list returned; leave it out to start again")
	ErrLimit   = fmt.Errorf("a page has 1 to %d rows", defaults.MaxHistoryPage)
	ErrSession = errors.New("a timeline needs a session ID")
	ErrWindow  = errors.New("the window is hour, day or week")
)

// pageBytes keeps a page of unusually long events within what a Lambda can return.
const pageBytes = 2 << 20

// A Cursor is an opaque place in a list, safe in a URL.
type Cursor string

// A cursor is its direction and the next seq to look at.
const older, newer = "o", "n"

func newCursor(direction string, seq uint64) Cursor {
	return Cursor(direction + strconv.FormatUint(seq, 36))
}

// Paging says which page is wanted. The zero Paging is the first, of [defaults.HistoryPage] rows.
type Paging struct {
	Cursor Cursor
	Limit  int
}

// A Page is part of a list. Each takes bounded work, so one can be short, or
// even empty, and still have a Next.
type Page struct {
	Entries []Entry `json:"entries"`

	// Next continues the list. It is empty at the end.
	Next Cursor `json:"next,omitzero"`

	// Tail is the cursor to give [Reader.HopsSince] or [Reader.EventsSince] for
	// what is new: after this page if it is oldest first, else after this moment.
	Tail Cursor `json:"tail"`
}

type listing struct {
	query    index.Query
	backward bool
	hops     bool
}

// start returns the seq at which a page begins.
func (l listing) start(v *view, c Cursor) (uint64, error) {
	direction, from := newer, v.chain.First()
	if l.backward {
		direction, from = older, v.chain.Last()
	}
	if c == "" {
		return from, nil
	}
	digits, ok := strings.CutPrefix(string(c), direction)
	from, err := strconv.ParseUint(digits, 36, 64)
	if !ok || err != nil || from > v.chain.Last()+1 {
		return 0, ErrCursor
	}
	return from, nil
}

func (r *Reader) list(ctx context.Context, workspace string, l listing, paging Paging) (Page, error) {
	limit := cmp.Or(paging.Limit, defaults.HistoryPage)
	if limit < 0 || limit > defaults.MaxHistoryPage {
		return Page{}, ErrLimit
	}
	v, err := newView(ctx, r.store, workspace)
	if err != nil {
		return Page{}, err
	}
	from, err := l.start(v, paging.Cursor)
	if err != nil {
		return Page{}, err
	}
	var page Page
	s, size := v.scan(l.query, from, l.backward), 0
	err = s.page(ctx, func(m *match) (bool, error) {
		if l.hops && m.Unknown() {
			if known, err := hasRealOutcome(ctx, v, m); known || err != nil {
				return true, err
			}
		}
		page.Entries, size = append(page.Entries, newEntry(m)), size+len(m.Line)
		return len(page.Entries) < limit && size < pageBytes, nil
	})
	if err != nil {
		return Page{}, err
	}
	page.Next, page.Tail = newCursor(newer, s.next), newCursor(newer, s.next)
	if l.backward {
		page.Next, page.Tail = newCursor(older, s.next), newCursor(newer, v.chain.Last()+1)
	}
	if s.done() {
		page.Next = ""
	}
	return page, nil
}

// hasRealOutcome reports whether a hop that was given up for dead ended after all.
func hasRealOutcome(ctx context.Context, v *view, unknown *match) (bool, error) {
	events, err := v.hopEvents(ctx, string(unknown.Values[index.Hop]))
	return slices.ContainsFunc(events, func(e match) bool { return e.Outcome() && !e.Unknown() }), err
}
