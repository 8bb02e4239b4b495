package search

import (
	"bytes"
	"context"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/oklog/ulid/v2"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/audit/search/internal/index"
	"github.com/hopgate/hopgate/shared/audit/signedlog"
	"github.com/hopgate/hopgate/shared/port/store"
)

// A Reader answers queries. It needs to read [signedlog.Space], and writes nothing.
type Reader struct{ store store.Store }

// NewReader returns a reader. It does no I/O.
func NewReader(s store.Store) *Reader { return &Reader{s} }

// An Entry is a sealed event.
type Entry struct {
	Seq      uint64         `json:"seq"`
	Decision Decision       `json:"decision,omitzero"` // of an event that ends a hop
	Line     jsontext.Value `json:"event"`             // as exported
	Event    audit.Event    `json:"-"`                 // Line, decoded
}

func newEntry(m *match) Entry {
	e := Entry{Seq: m.Seq, Decision: Decision(m.Values[index.Decision]), Line: bytes.Clone(m.Line)}
	// The sealer checks only a line's shape, and one bad line must not hide the rest of its page.
	if json.Unmarshal(e.Line, &e.Event) != nil && !e.Line.IsValid() {
		e.Line, _ = jsontext.AppendQuote(nil, m.Line)
	}
	return e
}

// Events lists events, newest first.
func (r *Reader) Events(ctx context.Context, workspace string, filter EventFilter, paging Paging) (Page, error) {
	return r.list(ctx, workspace, listing{query: filter.query(), backward: true}, paging)
}

// Hops lists the event that ended each hop, newest first.
func (r *Reader) Hops(ctx context.Context, workspace string, filter HopFilter, paging Paging) (Page, error) {
	return r.list(ctx, workspace, listing{query: filter.query(), backward: true, hops: true}, paging)
}

// EventsSince lists the events after a cursor, or from the start, oldest first.
func (r *Reader) EventsSince(ctx context.Context, workspace string, filter EventFilter, paging Paging) (Page, error) {
	return r.list(ctx, workspace, listing{query: filter.query()}, paging)
}

// HopsSince lists the hops that ended after a cursor, or from the start, oldest first.
func (r *Reader) HopsSince(ctx context.Context, workspace string, filter HopFilter, paging Paging) (Page, error) {
	return r.list(ctx, workspace, listing{query: filter.query(), hops: true}, paging)
}

// Timeline lists a session's events, oldest first.
func (r *Reader) Timeline(ctx context.Context, workspace, session string, paging Paging) (Page, error) {
	if session == "" {
		return Page{}, ErrSession
	}
	return r.EventsSince(ctx, workspace, EventFilter{Session: session}, paging)
}

// Hop returns all of a hop's events, oldest first, or [signedlog.ErrHopID] or [signedlog.ErrNoHop].
func (r *Reader) Hop(ctx context.Context, workspace, hopID string) ([]Entry, error) {
	hop, err := ulid.ParseStrict(hopID)
	if err != nil {
		return nil, signedlog.ErrHopID
	}
	v, err := newView(ctx, r.store, workspace)
	if err != nil {
		return nil, err
	}
	matches, err := v.hopEvents(ctx, hop.String())
	if err != nil {
		return nil, err
	}
	if len(matches) == 0 {
		return nil, signedlog.ErrNoHop
	}
	entries := make([]Entry, len(matches))
	for i := range matches {
		entries[i] = newEntry(&matches[i])
	}
	return entries, nil
}
