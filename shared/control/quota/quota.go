// Package quota enforces the caps on a workspace, a key or an agent: on calls in a
// minute, a day or a month, and on the money that peers report in a month.
//
// A call counts itself in the round trip that records its intent, and takes the
// count back if it is then refused. Money is added in the round trip that records
// the outcome. Every count is spread over items so that none is hot, and a call
// that is under no cap writes nothing.
package quota

import (
	"cmp"
	"errors"
	"strconv"
	"sync"
	"time"

	"github.com/hopgate/hopgate/shared/base/field"
	"github.com/hopgate/hopgate/shared/base/money"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/port/store"
)

// Space holds the counts.
const Space store.Space = "quota"

// shards is how many items a count is spread over. Together they take a
// deployment's highest rate of calls.
const shards = 8

// Caps are limits for a UTC minute, day or month. Absent means no cap.
type Caps struct {
	PerMinute  *int64     `json:"per-minute,omitzero"`
	Daily      *int64     `json:"daily,omitzero"`
	Monthly    *int64     `json:"monthly,omitzero"`
	MonthlyUSD *money.USD `json:"monthly-usd,omitzero"`
}

// Validate refuses zero, which reads both as "no calls" and as "no cap".
func (c Caps) Validate() error {
	positive := func(name string, limit *int64) error {
		if field.Or(limit, 1) < 1 {
			return field.Errorf(name, "a cap is at least 1; remove the setting to have no cap")
		}
		return nil
	}
	if field.Or(c.MonthlyUSD, 1) < 1 {
		return field.Errorf("monthly-usd", "a cap is more than 0; remove the setting to have no cap")
	}
	return cmp.Or(positive("per-minute", c.PerMinute), positive("daily", c.Daily), positive("monthly", c.Monthly))
}

// OnCalls reports whether any cap limits the number of calls.
func (c Caps) OnCalls() bool { return c.PerMinute != nil || c.Daily != nil || c.Monthly != nil }

// OnSpend reports whether a cap limits money.
func (c Caps) OnSpend() bool { return c.MonthlyUSD != nil }

// A Holder is something that can have caps.
type Holder struct {
	kind string // as a refusal names it
	name string // of its counts
	caps Caps
}

// Workspace returns the holder of the caps on all of a workspace's calls.
func Workspace(workspace string, caps Caps) Holder { return Holder{"workspace", workspace, caps} }

// Key returns the holder of the caps on the calls that are made with a key.
func Key(workspace, id string, caps Caps) Holder { return Holder{"key", workspace + "#" + id, caps} }

// Agent returns the holder of the caps on the calls that are made to an agent. No
// ID holds a slash, so an agent never shares a count with a key.
func Agent(workspace, id string, caps Caps) Holder {
	return Holder{"agent", workspace + "#agent/" + id, caps}
}

// A period is one holder's cap, for the minute, day or month that is under way.
type period struct {
	Holder
	setting string // the cap's name under caps
	ends    time.Time
}

func (h Holder) minute(now time.Time) period {
	return period{h, "per-minute", now.UTC().Truncate(time.Minute).Add(time.Minute)}
}

func (h Holder) day(now time.Time) period {
	year, month, day := now.UTC().Date()
	return period{h, "daily", time.Date(year, month, day+1, 0, 0, 0, 0, time.UTC)}
}

func (h Holder) month(setting string, now time.Time) period {
	year, month, _ := now.UTC().Date()
	return period{h, setting, time.Date(year, month+1, 1, 0, 0, 0, 0, time.UTC)}
}

func (p period) isMinute() bool { return p.setting == "per-minute" }

// key names a shard of the period's count.
func (p period) key(shard int) store.Key {
	layout := time.DateOnly
	if p.isMinute() {
		layout = "2006-01-02T15:04"
	}
	return Space.Key(p.name+"#"+p.setting+"#"+p.ends.Format(layout)+"#"+strconv.Itoa(shard), "")
}

func (p period) add(shard int, delta int64) *store.Add {
	return &store.Add{Key: p.key(shard), Delta: delta, Expires: p.ends.Add(24 * time.Hour)}
}

// refuse says that the period's cap, of the given amount, is used up.
func (p period) refuse(kind *refusal.Kind, amount string, now time.Time) *refusal.Error {
	return kind.New("the %s's %s cap of %s is used up until %s", p.kind, p.setting, amount, p.ends.Format(time.RFC3339)).
		After(p.ends.Sub(now)).Because(usedUpError(p.kind + "." + p.setting))
}

// A usedUpError is the cause of a refusal by a cap, and holds the cap's name.
type usedUpError string

func (e usedUpError) Error() string { return "the cap " + string(e) + " is used up" }

// Blame returns the name of the cap that caused a refusal, such as
// "key.per-minute", or "" if no cap did.
func Blame(refused *refusal.Error) string {
	name, _ := errors.AsType[usedUpError](refused)
	return string(name)
}

// A Meter remembers what this process last saw of each count. The zero Meter
// is ready to use.
type Meter struct {
	mu     sync.Mutex
	counts map[countName]*count
}

type countName struct{ holder, setting string }

// A count is what a process knows of one period. Its meter's lock guards it.
type count struct {
	ends   time.Time
	shards [rateShards]int64
	readAt time.Time // by the wall clock, which keeps running while Lambda is frozen
}

// countOf is called with the lock held.
func (m *Meter) countOf(p period) *count {
	name := countName{p.name, p.setting}
	known := m.counts[name]
	if known != nil && known.ends.Equal(p.ends) {
		return known
	}
	fresh := &count{ends: p.ends}
	if m.counts == nil {
		m.counts = map[countName]*count{}
	}
	if known == nil || known.ends.Before(p.ends) { // a slow call from the last period must not displace this one
		m.counts[name] = fresh
	}
	return fresh
}

func (c *count) total() (total int64) {
	for _, n := range c.shards {
		total = money.Sum(total, max(n, 0))
	}
	return total
}

// readWithin reports whether all the shards were read less than the given time ago.
func (c *count) readWithin(age time.Duration, now time.Time) bool {
	return now.Round(0).Sub(c.readAt).Abs() < age
}
