package search

import (
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/audit/search/internal/index"
	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/refusal"
)

// These bound what is read about one agent, however busy it is.
const (
	callsExamined  = 8
	eventsExamined = 512
	parallelViews  = 8
)

// An UnchainedCall is a call that an agent made with no chain, after it had been sent work.
type UnchainedCall struct {
	Hop    string    `json:"hop"`
	Target string    `json:"target"`
	Time   time.Time `json:"time"`
	Work   string    `json:"work-hop"` // the hop that sent it work
}

// Unchained returns, for each of the agents, the call that shows it to be dropping
// the chain, or the zero call if it is not.
//
// An agent is judged by what it has called since the work that came before its
// latest call. It is cleared by calling the same target again with a chain, or by
// passing the chain on for newer work.
func (r *Reader) Unchained(ctx context.Context, workspace string, agents []string) ([]UnchainedCall, error) {
	found := make([]UnchainedCall, len(agents))
	group, ctx := errgroup.WithContext(ctx)
	views := min(len(agents), parallelViews)
	for first := range views {
		group.Go(func() error {
			v, err := newView(ctx, r.store, workspace)
			for i := first; i < len(agents) && err == nil; i += views {
				found[i], err = v.unchained(ctx, agents[i])
			}
			return err
		})
	}
	return found, group.Wait()
}

func (v *view) unchained(ctx context.Context, agent string) (none UnchainedCall, _ error) {
	calls, err := v.latestCalls(ctx, agent)
	if err != nil {
		return none, err
	}
	cleared := map[string]bool{}
	at := slices.IndexFunc(calls, func(e audit.Event) bool {
		cleared[e.Target] = cleared[e.Target] || e.Depth > 1
		return !cleared[e.Target]
	})
	if at < 0 {
		return none, nil
	}
	work, err := v.latestWork(ctx, agent, began(calls[0]))
	if dropped := calls[at]; work.HopID != "" && !began(dropped).Before(work.Time) {
		return UnchainedCall{dropped.HopID, dropped.Target, began(dropped), work.HopID}, err
	}
	return none, err
}

// latestCalls returns the endings of an agent's latest calls that show whether they
// had a chain, with the one that began last first. A call with none has depth 1.
func (v *view) latestCalls(ctx context.Context, agent string) (calls []audit.Event, err error) {
	query := index.Query{From: time.Now().Add(-defaults.UnchainedMemory)}.Where(index.Ending, index.Yes).Where(index.Source, agent)
	err = v.examine(ctx, query, func(e audit.Event) (bool, error) {
		// A call that was refused early is recorded with a depth that is one too
		// low, so a depth of 1 shows a missing chain only in a result.
		root := e.Depth == 1 && e.Type == audit.HopResult
		if root || e.Depth > 1 || e.ErrorCode == refusal.ChainRequired.Code {
			calls = append(calls, e)
		}
		return len(calls) < callsExamined, nil
	})
	slices.SortStableFunc(calls, func(a, b audit.Event) int { return began(b).Compare(began(a)) })
	return calls, err
}

// latestWork returns the intent of the latest hop that gave an agent a message and
// a chain shortly before a time, or the zero event.
func (v *view) latestWork(ctx context.Context, agent string, before time.Time) (work audit.Event, err error) {
	query := index.Query{From: before.Add(-defaults.UnchainedWindow), Until: before}.
		Where(index.Type, string(audit.HopIntent)).Where(index.Target, agent)
	tried := 0
	err = v.examine(ctx, query, func(intent audit.Event) (bool, error) {
		events, err := v.hopEvents(ctx, intent.HopID)
		for i := range events {
			// An agent that did not answer in time may well be working.
			if e := newEntry(&events[i]).Event; events[i].Outcome() && e.Depth > 0 &&
				(e.PeerStatus/100 == 2 || e.ErrorCode == refusal.PeerTimeout.Code) {
				work = intent
			}
		}
		tried++
		return work.HopID == "" && tried < callsExamined, err
	})
	return work, err
}

// examine visits the newest events that a query selects and that ask for work,
// until visit returns false.
func (v *view) examine(ctx context.Context, query index.Query, visit func(audit.Event) (more bool, err error)) error {
	seen := 0
	return v.scan(query, v.chain.Last(), true).page(ctx, func(m *match) (more bool, err error) {
		if seen, more = seen+1, true; m.AsksForWork() {
			more, err = visit(newEntry(m).Event)
		}
		return more && seen < eventsExamined, err
	})
}

// began returns when the hop that an event ends began.
func began(ending audit.Event) time.Time {
	return ending.Time.Add(-time.Duration(ending.LatencyMillis * float64(time.Millisecond)))
}
