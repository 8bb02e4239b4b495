package admin

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/audit/search"
	"github.com/hopgate/hopgate/shared/audit/signedlog"
	"github.com/hopgate/hopgate/shared/base/refusal"
)

// Operations on what a workspace's chain holds. An event appears once it is sealed.
var (
	ListHops = define("GET", "/workspaces/{workspace}/hops", auditors, listHops((*search.Reader).Hops),
		"List the event that ended each hop, newest first")
	TailHops = define("GET", "/workspaces/{workspace}/hops/tail", auditors, listHops((*search.Reader).HopsSince),
		"List hops oldest first, from an earlier page's tail")
	ShowHop = define("GET", "/workspaces/{workspace}/hops/{id}", auditors, (*Service).showHop,
		"Show a hop's events, and each control's verdict")
	ListEvents = define("GET", "/workspaces/{workspace}/events", auditors, (*Service).listEvents,
		"List audit events, newest first")
	Timeline = define("GET", "/workspaces/{workspace}/sessions/timeline", auditors, (*Service).timeline,
		"List a session's events, oldest first")
	Stats = define("GET", "/workspaces/{workspace}/stats", auditors, (*Service).stats,
		"Count hops, refusals, routes and latency over an hour, a day or a week")
)

// A Search is what the lists of hops and of events can both be narrowed by.
type Search struct {
	Paged
	Session string    `json:"session,omitzero"` // as the caller sent it, or as events show it
	Trace   string    `json:"trace,omitzero"`
	Agent   string    `json:"agent,omitzero"` // as source or target
	Since   time.Time `json:"since,omitzero"`
	Until   time.Time `json:"until,omitzero"`
	Wait    bool      `json:"wait,omitzero"` // for the events recorded so far to be sealed
}

// A HopSearch selects hops.
type HopSearch struct {
	Search
	Source     string          `json:"source,omitzero"`
	Target     string          `json:"target,omitzero"`
	Decision   search.Decision `json:"decision,omitzero"`
	Code       string          `json:"code,omitzero"`
	Supporting bool            `json:"supporting,omitzero"` // list card fetches and MCP's supporting calls even if they went well
}

// An EventSearch selects events.
type EventSearch struct {
	Search
	Type     audit.Type `json:"type,omitzero"`
	Hop      string     `json:"hop,omitzero"`
	Key      string     `json:"key,omitzero"`
	Operator string     `json:"operator,omitzero"`
}

// An Entry is a sealed event.
type Entry struct {
	Seq      uint64          `json:"seq"`
	Decision search.Decision `json:"decision,omitzero"` // of an event that ends a hop
	Event    audit.Event     `json:"event"`
}

func newEntry(e search.Entry) Entry { return Entry{e.Seq, e.Decision, e.Event} }

// A HistoryPage takes bounded work, so it can be short, or empty, and still have a Next.
type HistoryPage struct {
	Page[Entry]
	Tail string `json:"tail"` // the from that gives what is newer
}

// search runs list with the search's identifiers as events record them.
func (s *Service) search(ctx context.Context, in Search, list func(Search, search.Paging) (search.Page, error)) (_ HistoryPage, err error) {
	if in.Wait {
		_, err = s.awaitSealer(ctx, in.Workspace)
	} else {
		err = s.requireChain(ctx, in.Workspace)
	}
	for _, id := range []*string{&in.Session, &in.Trace} {
		if *id != "" && err == nil {
			*id, err = s.pipeline.Screen.Identifier(ctx, in.Workspace, *id)
		}
	}
	if err != nil {
		return HistoryPage{}, err
	}
	found, err := list(in, search.Paging{Cursor: search.Cursor(in.From), Limit: in.Limit})
	if errors.Is(err, search.ErrCursor) || errors.Is(err, search.ErrLimit) || errors.Is(err, search.ErrSession) {
		err = refusal.InvalidParams.New("%v", err)
	}
	return HistoryPage{describePage(Page[search.Entry]{found.Entries, string(found.Next)}, newEntry), string(found.Tail)}, chainError(err)
}

func listHops(list func(*search.Reader, context.Context, string, search.HopFilter, search.Paging) (search.Page, error),
) func(*Service, context.Context, Operator, HopSearch) (HistoryPage, error) {
	return func(s *Service, ctx context.Context, _ Operator, in HopSearch) (HistoryPage, error) {
		return s.search(ctx, in.Search, func(q Search, paging search.Paging) (search.Page, error) {
			return list(s.history, ctx, q.Workspace, search.HopFilter{
				Session: q.Session, Trace: q.Trace, Agent: q.Agent, From: q.Since, Until: q.Until, Decision: in.Decision, Code: in.Code,
				Source: in.Source, Target: in.Target, WithoutRoutine: !in.Supporting,
			}, paging)
		})
	}
}

func (s *Service) listEvents(ctx context.Context, _ Operator, in EventSearch) (HistoryPage, error) {
	return s.search(ctx, in.Search, func(q Search, paging search.Paging) (search.Page, error) {
		return s.history.Events(ctx, q.Workspace, search.EventFilter{
			Session: q.Session, Trace: q.Trace, Agent: q.Agent, From: q.Since, Until: q.Until,
			Type: in.Type, Hop: in.Hop, Key: in.Key, Operator: in.Operator,
		}, paging)
	})
}

// InSession is the input of an operation that lists something in a session.
type InSession struct {
	Paged
	Session string `json:"session"`
	Wait    bool   `json:"wait,omitzero"`
}

func (s *Service) timeline(ctx context.Context, _ Operator, in InSession) (HistoryPage, error) {
	return s.search(ctx, Search{Paged: in.Paged, Session: in.Session, Wait: in.Wait},
		func(q Search, paging search.Paging) (search.Page, error) {
			return s.history.Timeline(ctx, q.Workspace, q.Session, paging)
		})
}

// showHop waits for the sealer only if the hop's end is not there yet.
func (s *Service) showHop(ctx context.Context, _ Operator, in Named) (HopDetail, error) {
	if err := s.requireChain(ctx, in.Workspace); err != nil {
		return HopDetail{}, err
	}
	entries, err := s.history.Hop(ctx, in.Workspace, in.ID)
	if !errors.Is(err, signedlog.ErrHopID) && !slices.ContainsFunc(entries, func(e search.Entry) bool { return e.Decision != "" }) {
		if _, err = s.awaitSealer(ctx, in.Workspace); err == nil {
			entries, err = s.history.Hop(ctx, in.Workspace, in.ID)
		}
	}
	if errors.Is(err, signedlog.ErrNoHop) && s.chains.Archive != nil {
		return HopDetail{}, refusal.NotFound.New("%v in the store; `hopgate audit receipt` also looks in the archive", err)
	} else if err != nil {
		return HopDetail{}, chainError(err)
	}
	return describeHop(entries), nil
}

// A Period is a workspace's recent past.
type Period struct {
	Workspace string        `json:"workspace"`
	Window    search.Window `json:"window,omitzero"` // the default is hour
}

func (s *Service) stats(ctx context.Context, _ Operator, in Period) (search.Stats, error) {
	if err := s.requireChain(ctx, in.Workspace); err != nil {
		return search.Stats{}, err
	}
	stats, err := s.history.Stats(ctx, in.Workspace, in.Window)
	if errors.Is(err, search.ErrWindow) {
		err = refusal.InvalidParams.New("%v", err)
	}
	return stats, chainError(err)
}

// hasActed reports whether an operator is in the workspace's chain.
func (s *Service) hasActed(ctx context.Context, workspace, name string) (bool, error) {
	for paging := (search.Paging{Limit: 1}); ; {
		page, err := s.history.Events(ctx, workspace, search.EventFilter{Operator: name}, paging)
		if paging.Cursor = page.Next; err != nil || len(page.Entries) > 0 || page.Next == "" {
			return len(page.Entries) > 0, err
		}
	}
}
