package console

import (
	"golang.org/x/sync/errgroup"

	"github.com/hopgate/hopgate/shared/audit/search"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/control/push"
	"github.com/hopgate/hopgate/shared/serve/admin"
)

type dashboard struct {
	search.Stats
	Approvals admin.Page[admin.ApprovalInfo]
	Dead      admin.Page[push.DeadLetter]
	Backlog   admin.Page[push.Backlog]
	Chain     admin.ChainStatus
	Withheld  []admin.Withholding
}

func overview(v *visit) error {
	period := admin.Period{Workspace: v.Workspace}
	if window := v.Param("window"); window != "" {
		if err := period.Window.UnmarshalText([]byte(window)); err != nil {
			return refusal.InvalidParams.New("window: %v", err)
		}
	}
	var d dashboard
	var reads errgroup.Group
	first := admin.Paged{Workspace: v.Workspace}
	reads.Go(func() (err error) { d.Stats, err = run(v, admin.Stats, period); return err })
	reads.Go(func() (err error) { d.Approvals, err = run(v, admin.ListApprovals, first); return err })
	reads.Go(func() (err error) {
		d.Dead, err = run(v, admin.ListDeadLetters, admin.LetterSearch{Paged: first})
		return err
	})
	reads.Go(func() (err error) {
		d.Backlog, err = run(v, admin.ListBacklogs, admin.LetterSearch{Paged: first})
		return err
	})
	reads.Go(func() (err error) { d.Chain, err = run(v, admin.ShowChain, v.whole()); return err })
	reads.Go(func() (err error) { d.Withheld, err = run(v, admin.ListWithheld, v.whole()); return err })
	if err := reads.Wait(); err != nil {
		return err
	}
	v.show("overview", "Overview", d)
	return nil
}

// Windows returns the periods to choose from.
func (dashboard) Windows() []search.Window {
	return []search.Window{search.Hour, search.Day, search.Week}
}

// Hops returns how many ended in the window.
func (d dashboard) Hops() int { return hopsIn(d.Total) }

func hopsIn(i search.Interval) int { return i.Allowed + i.Held + i.Denied + i.Failed + i.Unknown }

// A ranking is counts, each of which links to its hops.
type ranking struct {
	Filter, Since string
	Most          int
	Counts        []search.Count
}

const ranked = 7 // how many rows a ranking shows before it is unfolded

// Rank takes counts whose names are values of a filter, largest first.
func (d dashboard) Rank(filter string, counts []search.Count) ranking {
	return ranking{filter, d.Since(), counts[0].Hops, counts}
}

// Top returns the rows that are always shown.
func (r ranking) Top() ranking {
	r.Counts = r.Counts[:min(len(r.Counts), ranked)]
	return r
}

// Rest returns the other rows.
func (r ranking) Rest() ranking {
	r.Counts = r.Counts[min(len(r.Counts), ranked):]
	return r
}

// Hops returns the sum of the rows.
func (r ranking) Hops() (sum int) {
	for _, c := range r.Counts {
		sum += c.Hops
	}
	return sum
}

// Since returns the window's start, as a filter takes it.
func (d dashboard) Since() string { return d.Total.Start.UTC().Format(localTime) }
