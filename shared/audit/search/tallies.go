package search

import (
	"context"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/hopgate/hopgate/shared/audit/search/internal/index"
	"github.com/hopgate/hopgate/shared/port/store"
)

// A storedTally is the statistics of one interval.
type storedTally struct {
	index.Tally
	item    store.Item // as read
	changed bool
}

func decodeTally(item store.Item) (*storedTally, error) {
	t := &storedTally{item: item}
	if item.Value == nil {
		return t, nil
	}
	if err := json.Unmarshal(item.Value, &t.Tally); err != nil {
		return nil, fmt.Errorf("the stored statistics %s/%s are damaged: %w", item.Partition, item.Sort, err)
	}
	return t, nil
}

// An interval is a place in [index.Scales] and a start in Unix seconds.
type interval struct {
	scale int
	start int64
}

// tallies are the statistics that a step of indexing touches. Each remembers
// the last seq it counted, which is what makes repeating a step harmless.
type tallies struct {
	view   *view
	oldest [len(index.Scales)]int64 // the start of each window
	read   map[interval]*storedTally
}

func newTallies(v *view, now time.Time) *tallies {
	t := &tallies{view: v, read: map[interval]*storedTally{}}
	for i, scale := range index.Scales {
		t.oldest[i] = scale.Start(now).Unix()
	}
	return t
}

func (t *tallies) add(ctx context.Context, seq uint64, f *index.Facts) error {
	if f.Values[index.Ending] == nil {
		return nil
	}
	at := f.Time.Unix()
	for i, scale := range index.Scales {
		if at < t.oldest[i] {
			continue
		}
		in := interval{i, at - at%int64(scale.Interval/time.Second)}
		tally := t.read[in]
		if tally == nil {
			item, _, err := store.Read(ctx, t.view.store, t.key(in))
			if err != nil {
				return err
			}
			if tally, err = decodeTally(item); err != nil {
				return err
			}
			t.read[in] = tally
		}
		if seq > tally.Through {
			tally.Add(f)
			tally.changed = true
		}
	}
	return nil
}

func (t *tallies) key(in interval) store.Key {
	return tallyKey(t.view.workspace, index.Scales[in.scale], time.Unix(in.start, 0))
}

// puts returns the writes of the tallies that changed, as counted through a seq.
func (t *tallies) puts(through uint64) (puts []*store.Put) {
	for in, tally := range t.read {
		if !tally.changed {
			continue
		}
		tally.Through = through
		tally.Trim()
		value, err := json.Marshal(&tally.Tally)
		if err != nil {
			panic(err) // it is plain data, and sealed lines are UTF-8
		}
		scale := index.Scales[in.scale]
		expires := time.Unix(in.start, 0).Add(scale.Length() + scale.Interval)
		puts = append(puts, &store.Put{Key: t.key(in), Value: value, Expires: expires, If: store.IfUnchanged(tally.item)})
	}
	return puts
}

// readTallies returns the statistics of each interval of the window that ends now.
// They are incomplete if more events await indexing than a page can read.
func (v *view) readTallies(ctx context.Context, scale index.Scale, now time.Time) (window []index.Tally, complete bool, err error) {
	start := scale.Start(now)
	window = make([]index.Tally, scale.Intervals)
	places := map[string]int{}
	for i := range window {
		places[tallyKey(v.workspace, scale, start.Add(time.Duration(i)*scale.Interval)).Sort] = i
	}
	from, to := tallyKey(v.workspace, scale, start), tallyKey(v.workspace, scale, now)
	for item, err := range v.store.Query(ctx, store.Range{Partition: from.Partition, From: from.Sort, To: to.Sort}) {
		if err != nil {
			return nil, false, err
		}
		tally, err := decodeTally(item)
		if err != nil {
			return nil, false, err
		}
		window[places[item.Sort]] = tally.Tally
	}

	endings := index.Query{From: start, Until: start.Add(scale.Length())}.Where(index.Ending, index.Yes)
	unindexed := v.scan(endings, v.progress.through+1, false)
	err = unindexed.page(ctx, func(m *match) (bool, error) {
		if tally := &window[m.Time.Sub(start)/scale.Interval]; m.Seq > tally.Through {
			tally.Add(&m.Facts)
		}
		return true, nil
	})
	return window, unindexed.done(), err
}

// Expire deletes the statistics of the intervals, and the usage of the days, that ended by a time.
func (x *Indexer) Expire(ctx context.Context, workspace string, before time.Time) error {
	var newestKeys []store.Key
	for _, scale := range index.Scales {
		newestKeys = append(newestKeys, tallyKey(workspace, scale, before.Add(-scale.Interval)))
	}
	for number := range index.Sheets {
		newestKeys = append(newestKeys, sheetKey(workspace, sheetName{startOfDay(before).AddDate(0, 0, -1).Unix(), number}))
	}
	var deletes []store.Op
	for _, newest := range newestKeys {
		for item, err := range x.store.Query(ctx, store.Range{Partition: newest.Partition, To: newest.Sort}) {
			if err != nil {
				return err
			}
			deletes = append(deletes, &store.Delete{Key: item.Key})
		}
	}
	return x.store.Do(ctx, deletes...)
}
