package search

import (
	"context"
	"fmt"
	"time"

	"github.com/hopgate/hopgate/shared/audit/search/internal/index"
	"github.com/hopgate/hopgate/shared/base/varint"
	"github.com/hopgate/hopgate/shared/port/store"
)

// A day's sheets can be large, so they are rewritten only once enough events or
// time have gone by. A reader adds the newer events itself.
const (
	sheetEvents = 8192      // that prompt a rewrite, and the most that one step adds
	sheetAge    = time.Hour // after which any event prompts one, so that none is pruned before it is added
	sheetSteps  = 16        // in one update, so that catching up with a long chain does not hold up sealing
)

// A sheetProgress says how much of a chain is in its sheets.
type sheetProgress struct {
	through uint64
	saved   time.Time
	item    store.Item // as read
}

func readSheetProgress(ctx context.Context, s store.Store, workspace string) (sheetProgress, error) {
	item, found, err := store.Read(ctx, s, sheetProgressKey(workspace))
	if err != nil || !found {
		return sheetProgress{}, err
	}
	r := varint.NewReader(item.Value)
	t := sheetProgress{r.Uint(), time.Unix(int64(r.Uint()), 0), item}
	if r.Failed() {
		return sheetProgress{}, fmt.Errorf("the stored progress of %s's totals of usage is damaged", workspace)
	}
	return t, nil
}

// Totalled returns the seq through which a workspace's chain is in its sheets.
func (x *Indexer) Totalled(ctx context.Context, workspace string) (uint64, error) {
	t, err := readSheetProgress(ctx, x.store, workspace)
	return t.through, err
}

// updateSheets adds the view's events to the sheets, if enough have gathered.
func (v *view) updateSheets(ctx context.Context) error {
	for step, due := 0, true; due && step < sheetSteps; step++ {
		err := store.RetryConflicts(ctx, func() error {
			t, err := readSheetProgress(ctx, v.store, v.workspace)
			first, last := max(t.through+1, v.chain.First()), v.chain.Last()
			if due = err == nil && first <= last && (last+1-first >= sheetEvents || time.Since(t.saved) >= sheetAge); !due {
				return err
			}
			due = last+1-first >= 2*sheetEvents
			return v.addToSheets(ctx, t, first, min(last, first+sheetEvents-1))
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// A storedSheet is a sheet, and the item that it was read from.
type storedSheet struct {
	index.Sheet
	item    store.Item
	changed bool
}

type sheetName struct {
	day    int64 // when it begins, in Unix seconds
	number int
}

func sheetOf(f *index.Facts, p index.Parties) sheetName {
	return sheetName{startOfDay(f.Time).Unix(), p.Sheet()}
}

func startOfDay(t time.Time) time.Time { return t.UTC().Truncate(24 * time.Hour) }

// addToSheets adds a range of events. Each sheet remembers the last seq that it has
// had, and the progress is saved last, so a crash or another sealer doubles nothing.
func (v *view) addToSheets(ctx context.Context, t sheetProgress, first, last uint64) error {
	sheets := map[sheetName]*storedSheet{}
	var facts index.Facts
	for from := first; from <= last; from += index.LeafEvents {
		lines, err := v.chain.Events(ctx, from, min(from+index.LeafEvents-1, last))
		if err != nil {
			return err
		}
		for i, line := range lines {
			facts.Read(line)
			parties, totals, ok := facts.Usage()
			if !ok {
				continue
			}
			name := sheetOf(&facts, parties)
			if sheets[name] == nil {
				if sheets[name], err = v.readSheet(ctx, name); err != nil {
					return err
				}
			}
			if sheet := sheets[name]; from+uint64(i) > sheet.Through {
				sheet.Add(parties, totals)
				sheet.changed = true
			}
		}
	}
	var puts []*store.Put
	for name, sheet := range sheets {
		if sheet.Through = last; sheet.changed {
			puts = append(puts, &store.Put{Key: sheetKey(v.workspace, name), Value: sheet.Encode(), If: store.IfUnchanged(sheet.item)})
		}
	}
	if len(puts) > 0 {
		if err := store.PutAll(ctx, v.store, puts...); err != nil {
			return err
		}
	}
	value := varint.Append(nil, last, uint64(time.Now().Unix()))
	return store.PutAll(ctx, v.store, &store.Put{Key: sheetProgressKey(v.workspace), Value: value, If: store.IfUnchanged(t.item)})
}

func (v *view) readSheet(ctx context.Context, name sheetName) (*storedSheet, error) {
	item, _, err := store.Read(ctx, v.store, sheetKey(v.workspace, name))
	if err != nil {
		return nil, err
	}
	sheet, err := index.DecodeSheet(item.Value)
	return &storedSheet{Sheet: sheet, item: item}, err
}
