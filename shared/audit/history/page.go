package history

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/hopgate/hopgate/shared/audit/internal/index"
	"github.com/hopgate/hopgate/shared/audit/signedlog"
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
func (l listing) start(view *signedlog.View, c Cursor) (uint64, error) {
	direction, from := newer, view.First()
	if l.backward {
		direction, from = older, view.Last()
	}
	if c == "" {
		return from, nil
	}
	digits, ok := strings.CutPrefix(string(c), direction)
	from, err := strconv.ParseUint(digits, 36, 64)
	if !ok || err != nil || from > view.Last()+1 {
		return 0, ErrCursor
	}
	return from, nil
}

func (r *Reader) list(ctx context.Context, workspace string, l listing, paging Paging) (Page, error) {
	limit := cmp.Or(paging.Limit, defaults.HistoryPage)
	if limit < 0 || limit > defaults.MaxHistoryPage {
		return Page{}, ErrLimit
	}
	view, err := r.chains.View(ctx, workspace)
	if err != nil {
		return Page{}, err
	}
	from, err := l.start(view, paging.Cursor)
	if err != nil {
		return Page{}, err
	}
	var page Page
	search, size := view.Search(l.query, from, l.backward), 0
	err = search.Page(ctx, func(m *signedlog.Match) (bool, error) {
		if l.hops && m.Unknown() {
			if known, err := hasRealOutcome(ctx, view, m); known || err != nil {
				return true, err
			}
		}
		page.Entries, size = append(page.Entries, newEntry(m)), size+len(m.Line)
		return len(page.Entries) < limit && size < pageBytes, nil
	})
	if err != nil {
		return Page{}, err
	}
	page.Next, page.Tail = newCursor(newer, search.Next()), newCursor(newer, search.Next())
	if l.backward {
		page.Next, page.Tail = newCursor(older, search.Next()), newCursor(newer, view.Last()+1)
	}
	if search.Done() {
		page.Next = ""
	}
	return page, nil
}

// hasRealOutcome reports whether a hop that was given up for dead ended after all.
func hasRealOutcome(ctx context.Context, view *signedlog.View, unknown *signedlog.Match) (bool, error) {
	events, err := view.Hop(ctx, string(unknown.Values[index.Hop]))
	return slices.ContainsFunc(events, func(e signedlog.Match) bool { return e.Outcome() && !e.Unknown() }), err
}
