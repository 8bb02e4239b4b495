package search

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hopgate/hopgate/shared/audit/search/internal/index"
	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/port/store"
)

// maxGroups bounds the memory of one question.
const maxGroups = 200_000

// ErrUsage is the error for a question about usage that cannot be answered as it stands.
var ErrUsage = errors.New("usage cannot be totalled")

// Others is the name in a row that stands for many small ones.
const Others = index.Others

// A Dimension is something that usage can be totalled by.
type Dimension string

// The dimensions.
const (
	ByCaller Dimension = "caller"
	ByAgent  Dimension = "agent"
	ByUser   Dimension = "user"
	ByDay    Dimension = "day"
)

// Dimensions lists them.
var Dimensions = []Dimension{ByCaller, ByAgent, ByUser, ByDay}

// ParseDimensions reads a list such as "day,agent". The empty one is [ByCaller].
func ParseDimensions(list string) (by []Dimension, _ error) {
	for name := range strings.SplitSeq(cmp.Or(list, string(ByCaller)), ",") {
		d := Dimension(strings.ToLower(strings.TrimSpace(name)))
		if !slices.Contains(Dimensions, d) {
			return nil, fmt.Errorf("%w by %.40q; use caller, agent, user or day, with commas between several", ErrUsage, name)
		} else if !slices.Contains(by, d) {
			by = append(by, d)
		}
	}
	return by, nil
}

// A UsageQuery asks for the totals of every UTC day that overlaps a range of time.
type UsageQuery struct {
	By    []Dimension
	From  time.Time // inclusive; zero for the start of the month in which the range ends
	Until time.Time // exclusive; zero for the end of today

	Caller, Agent, User string // empty for any
}

// days returns the start of the first and of the last.
func (q UsageQuery) days(now time.Time) (first, last time.Time, err error) {
	if last = startOfDay(now); !q.Until.IsZero() {
		last = startOfDay(q.Until.Add(-1))
	}
	switch first = startOfDay(cmp.Or(q.From, last.AddDate(0, 0, 1-last.Day()))); {
	case last.Before(first):
		err = fmt.Errorf("%w: the period ends before it begins", ErrUsage)
	case last.Sub(first) >= defaults.MaxUsageDays*24*time.Hour:
		err = fmt.Errorf("%w for more than %d days at once", ErrUsage, defaults.MaxUsageDays)
	}
	return first, last, err
}

// Totals are what some hops came to.
type Totals = index.Totals

// A Group is what the hops of one row have in common. It has only the names that
// the usage is totalled by, and no user for work that was for none.
type Group struct {
	Day    string `json:"day,omitzero"`
	Caller string `json:"caller,omitzero"`
	Agent  string `json:"agent,omitzero"`
	User   string `json:"user,omitzero"`
}

// Name returns the group's name in one dimension.
func (g Group) Name(d Dimension) string {
	return map[Dimension]string{ByDay: g.Day, ByCaller: g.Caller, ByAgent: g.Agent, ByUser: g.User}[d]
}

// A UsageRow is the totals of one group.
type UsageRow struct {
	Group
	Totals
}

// Usage is what a workspace's hops came to.
type Usage struct {
	FirstDay string      `json:"first_day"`
	LastDay  string      `json:"last_day"`
	By       []Dimension `json:"by"`
	Total    Totals      `json:"total"`
	Rows     []UsageRow  `json:"rows"` // by day, and then the costliest first

	// Behind says that the totals lag so far that the newest hops are not counted.
	Behind bool `json:"behind,omitzero"`
}

// Usage totals calls, tokens and money. It reads a few items for each day, and the
// newest events, however many hops there were.
func (r *Reader) Usage(ctx context.Context, workspace string, q UsageQuery) (Usage, error) {
	first, last, err := q.days(time.Now())
	if err != nil {
		return Usage{}, err
	}
	// The progress is read first, so that no sheet lacks an event that it covers.
	t, err := readSheetProgress(ctx, r.store, workspace)
	if err != nil {
		return Usage{}, err
	}
	v, err := newView(ctx, r.store, workspace)
	if err != nil {
		return Usage{}, err
	}
	sum := usageSum{q, map[Group]Totals{}}
	through, err := v.sumSheets(ctx, sum, first, last)
	if err != nil {
		return Usage{}, err
	}
	newest := v.scan(index.Query{From: first, Until: last.AddDate(0, 0, 1)}, t.through+1, false)
	err = newest.page(ctx, func(m *match) (bool, error) {
		if parties, totals, ok := m.Usage(); ok && m.Seq > through[sheetOf(&m.Facts, parties)] {
			return true, sum.add(m.Time.UTC().Format(time.DateOnly), parties, totals)
		}
		return true, nil
	})

	usage := Usage{FirstDay: first.Format(time.DateOnly), LastDay: last.Format(time.DateOnly), By: q.By, Behind: !newest.done()}
	for group, totals := range sum.groups {
		usage.Rows, usage.Total = append(usage.Rows, UsageRow{group, totals}), usage.Total.Plus(totals)
	}
	slices.SortFunc(usage.Rows, func(a, b UsageRow) int {
		return cmp.Or(cmp.Compare(a.Day, b.Day), a.Compare(b.Totals),
			cmp.Compare(a.Caller, b.Caller), cmp.Compare(a.Agent, b.Agent), cmp.Compare(a.User, b.User))
	})
	return usage, err
}

// sumSheets adds the sheets of some days, and returns the last seq that each has had.
func (v *view) sumSheets(ctx context.Context, sum usageSum, first, last time.Time) (map[sheetName]uint64, error) {
	through := map[sheetName]uint64{}
	for number := range index.Sheets {
		from, to := sheetKey(v.workspace, sheetName{first.Unix(), number}), sheetKey(v.workspace, sheetName{last.Unix(), number})
		for item, err := range v.store.Query(ctx, store.Range{Partition: from.Partition, From: from.Sort, To: to.Sort}) {
			if err != nil {
				return nil, err
			}
			day, dayErr := time.Parse(time.DateOnly, item.Sort)
			sheet, err := index.DecodeSheet(item.Value)
			if err := cmp.Or(err, dayErr); err != nil {
				return nil, err
			}
			through[sheetName{day.Unix(), number}] = sheet.Through
			for parties, totals := range sheet.Rows {
				if err := sum.add(item.Sort, parties, totals); err != nil {
					return nil, err
				}
			}
		}
	}
	return through, nil
}

// A usageSum gathers the rows that a query selects into its groups.
type usageSum struct {
	query  UsageQuery
	groups map[Group]Totals
}

func (s usageSum) add(day string, p index.Parties, t Totals) error {
	q, all := s.query, Group{day, unquote(p.Caller), unquote(p.Agent), unquote(p.User)}
	if cmp.Or(q.Caller, all.Caller) != all.Caller || cmp.Or(q.Agent, all.Agent) != all.Agent || cmp.Or(q.User, all.User) != all.User {
		return nil
	}
	keep := func(d Dimension, name string) string {
		if slices.Contains(q.By, d) {
			return name
		}
		return ""
	}
	group := Group{keep(ByDay, day), keep(ByCaller, all.Caller), keep(ByAgent, all.Agent), keep(ByUser, all.User)}
	if s.groups[group] = s.groups[group].Plus(t); len(s.groups) > maxGroups {
		return fmt.Errorf("%w in more than %d rows; ask for fewer days, or total by less", ErrUsage, maxGroups)
	}
	return nil
}
