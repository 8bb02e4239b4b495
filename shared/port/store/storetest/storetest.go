// Package storetest is the contract of the store port, as a test.
package storetest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hopgate/hopgate/shared/port/store"
)

const space store.Space = "test"

const racers = 16

// Run tests a back end. Each call of open returns an empty one and its feed.
func Run(t *testing.T, open func(*testing.T) (store.Store, store.Feed)) {
	for name, test := range map[string]func(fixture){
		"an item reads back until it is deleted":       fixture.roundTrip,
		"conditions guard a put":                       fixture.conditions,
		"a delete by revision spares a later one":      fixture.deleteByRevision,
		"one of many racing puts wins":                 fixture.racingPuts,
		"an expired item is absent":                    fixture.expiry,
		"a transaction is all or nothing":              fixture.transactions,
		"racing appends agree on one order":            fixture.racingAppends,
		"compaction keeps later entries":               fixture.compaction,
		"racing adds each see their own total":         fixture.racingAdds,
		"a query honours bounds, order and limit":      fixture.ranges,
		"a query pages through large items":            fixture.paging,
		"calls outside the limits are refused":         fixture.limits,
		"the feed delivers new items of its own space": fixture.feedsItems,
	} {
		t.Run(name, func(t *testing.T) {
			s, feed := open(t)
			test(fixture{t, s, feed})
		})
	}
}

type fixture struct {
	*testing.T
	store store.Store
	feed  store.Feed
}

func key(sort string) store.Key { return space.Key("p", sort) }

func put(sort, value string) *store.Put { return &store.Put{Key: key(sort), Value: []byte(value)} }

func putIf(sort, value string, condition store.Condition) *store.Put {
	return &store.Put{Key: key(sort), Value: []byte(value), If: condition}
}

func (f fixture) do(ops ...store.Op) {
	f.Helper()
	if err := f.store.Do(f.Context(), ops...); err != nil {
		f.Errorf("Do: %v", err)
	}
}

func (f fixture) get(sort string) *store.Get {
	f.Helper()
	get := &store.Get{Key: key(sort)}
	f.do(get)
	return get
}

func (f fixture) want(sort, value string) {
	f.Helper()
	if got := f.get(sort); !got.Found || string(got.Item.Value) != value {
		f.Errorf("%q holds %q (found: %t); want %q", sort, got.Item.Value, got.Found, value)
	}
}

func (f fixture) wantAbsent(sort string) {
	f.Helper()
	if got := f.get(sort); got.Found {
		f.Errorf("%q holds %q; want no item", sort, got.Item.Value)
	}
}

func (f fixture) wantConflict(op *store.Put, want bool) {
	f.Helper()
	if f.do(op); op.Conflict != want {
		f.Errorf("putting %q if %+v: conflict is %t; want %t", op.Value, op.If, op.Conflict, want)
	}
}

func (f fixture) wantRange(r store.Range, want ...string) {
	f.Helper()
	r.Partition = key("").Partition
	var got []string
	for item, err := range f.store.Query(f.Context(), r) {
		if err != nil {
			f.Fatalf("Query: %v", err)
		}
		got = append(got, item.Sort)
	}
	if !slices.Equal(got, want) {
		f.Errorf("Query(%+v) = %q; want %q", r, got, want)
	}
}

// race runs each of the operations in a call of its own, all at once.
func race[O store.Op](f fixture, op func(i int) O) []O {
	ops := make([]O, racers)
	var wg sync.WaitGroup
	for i := range ops {
		ops[i] = op(i)
		wg.Go(func() { f.do(ops[i]) })
	}
	wg.Wait()
	return ops
}

func (f fixture) roundTrip() {
	f.do()
	f.wantAbsent("a")
	written := put("a", "\x00\xffbytes")
	written.Expires = time.Now().Add(time.Hour).Truncate(time.Second)
	f.do(written, put("", "no sort key"), put("é", ""))
	f.want("a", "\x00\xffbytes")
	f.want("", "no sort key")
	f.want("é", "")
	if item := f.get("a").Item; item.Key != key("a") || item.Revision != written.Revision || !item.Expires.Equal(written.Expires) {
		f.Errorf("read %+v after writing %+v", item, written)
	}
	f.do(&store.Delete{Key: key("a")}, &store.Delete{Key: key("never written")})
	f.wantAbsent("a")
}

func (f fixture) deleteByRevision() {
	first, second := put("a", "1"), put("a", "2")
	f.do(first)
	f.do(second)
	f.do(&store.Delete{Key: key("a"), Revision: first.Revision}, &store.Delete{Key: key("never written"), Revision: first.Revision})
	f.want("a", "2")
	f.do(&store.Delete{Key: key("a"), Revision: second.Revision})
	f.wantAbsent("a")
}

func (f fixture) conditions() {
	f.wantConflict(putIf("a", "0", store.Condition{Revision: "none"}), true)
	f.wantConflict(putIf("a", "1", store.IfUnchanged(f.get("a").Item)), false)
	f.wantConflict(putIf("a", "2", store.IfAbsent), true)
	read := f.get("a").Item
	f.wantConflict(putIf("a", "3", store.IfUnchanged(read)), false)
	f.wantConflict(putIf("a", "4", store.IfUnchanged(read)), true)
	f.do(putIf("a", "5", store.IfAbsent), putIf("b", "beside a conflict", store.IfAbsent))
	f.want("a", "3")
	f.want("b", "beside a conflict")
}

func (f fixture) racingPuts() {
	puts := race(f, func(i int) *store.Put { return putIf("a", fmt.Sprint(i), store.IfAbsent) })
	winners := slices.DeleteFunc(puts, func(p *store.Put) bool { return p.Conflict })
	if len(winners) != 1 {
		f.Fatalf("%d puts won; want 1", len(winners))
	}
	f.want("a", string(winners[0].Value))
}

func (f fixture) expiry() {
	expired := put("a", "old")
	expired.Expires = time.Now().Add(-time.Minute)
	f.do(expired, put("b", "live"))
	f.wantAbsent("a")
	f.wantRange(store.Range{Limit: 1}, "b")
	f.wantConflict(putIf("a", "stale", store.Condition{Revision: expired.Revision}), true)
	f.wantConflict(putIf("a", "new", store.IfAbsent), false)
	f.want("a", "new")
}

func (f fixture) transactions() {
	if err := f.store.Transact(f.Context(), putIf("a", "1", store.IfAbsent), put("b", "1")); err != nil {
		f.Fatalf("Transact: %v", err)
	}
	err := f.store.Transact(f.Context(), put("b", "2"), put("c", "2"), putIf("a", "2", store.IfAbsent))
	if !errors.Is(err, store.ErrConflict) {
		f.Errorf("Transact with an unmet condition: %v; want ErrConflict", err)
	}
	f.want("a", "1")
	f.want("b", "1")
	f.wantAbsent("c")
}

func (f fixture) racingAppends() {
	appends := race(f, func(i int) *store.Append { return &store.Append{Key: key("a"), Entry: []byte{byte(i)}} })
	whole := slices.Concat(f.get("a").Item.Log...)
	if distinct := slices.Compact(slices.Sorted(slices.Values(whole))); len(distinct) != racers { // a slow append can land twice
		f.Fatalf("the log has %d distinct entries; want %d", len(distinct), racers)
	}
	for _, op := range appends {
		seen := slices.Concat(op.Item.Log...)
		if !bytes.HasPrefix(whole, seen) || !bytes.HasSuffix(seen, op.Entry) {
			f.Errorf("append %d saw %v, but the log is %v", op.Entry[0], seen, whole)
		}
	}
}

func (f fixture) compaction() {
	add := func(entry string) store.Item {
		op := &store.Append{Key: key("a"), Entry: []byte(entry), Expires: time.Now().Add(time.Hour)}
		f.do(op)
		return op.Item
	}
	compact := func(revision string, drop int, value string, conflict bool) {
		op := &store.Compact{Key: key("a"), Revision: revision, Drop: drop, Value: []byte(value)}
		if f.do(op); op.Conflict != conflict {
			f.Errorf("compacting to %q: conflict is %t; want %t", value, op.Conflict, conflict)
		}
	}
	compact("", 1, "no item", true)
	add("1")
	read := add("2")
	later := slices.Concat(add("3").Log[len(read.Log):]...) // counted from the logs, since a slow append can land twice
	compact(read.Revision, 20, "too many", true)
	compact(read.Revision, len(read.Log), "12", false)
	compact(read.Revision, 1, "stale", true)
	item := add("4")
	if string(item.Value) != "12" || !bytes.HasPrefix(slices.Concat(item.Log...), later) || item.Expires.IsZero() {
		f.Errorf("after compaction: %+v; want value 12, log 3 and 4, and an expiry", item)
	}
	compact(item.Revision, len(item.Log), "1234", false)
	if item := add("5"); string(item.Value) != "1234" || bytes.ContainsAny(slices.Concat(item.Log...), "123") {
		f.Errorf("after compacting the whole log: %+v; want value 1234 and only later entries", item)
	}
}

func (f fixture) racingAdds() {
	totals := map[int64]bool{}
	for _, op := range race(f, func(int) *store.Add { return &store.Add{Key: key("a"), Delta: 1} }) {
		totals[op.Total] = true
	}
	f.do(&store.Add{Key: key("a"), Delta: -1})
	if count := f.get("a").Item.Count; len(totals) != racers || count != racers-1 {
		f.Errorf("%d distinct totals and a count of %d; want %d and %d", len(totals), count, racers, racers-1)
	}
}

func (f fixture) ranges() {
	f.do(put("", ""), put("a", ""), put("b", ""), put("bb", ""), put("c", ""), put("é", ""),
		&store.Put{Key: space.Key("p2", "b")}, &store.Put{Key: space.Key("", "b")})
	f.wantRange(store.Range{}, "", "a", "b", "bb", "c", "é")
	f.wantRange(store.Range{From: "b"}, "b", "bb", "c", "é")
	f.wantRange(store.Range{To: "b"}, "", "a", "b")
	f.wantRange(store.Range{From: "b", To: "c", Descending: true}, "c", "bb", "b")
	f.wantRange(store.Range{Descending: true, Limit: 2}, "é", "c")
	f.wantRange(store.Range{From: "c", To: "a"})
}

func (f fixture) paging() {
	sorts := strings.Split("abcdefg", "")
	for _, sort := range sorts {
		f.do(put(sort, strings.Repeat("x", store.MaxValueBytes)))
	}
	f.wantRange(store.Range{}, sorts...)
	slices.Reverse(sorts)
	f.wantRange(store.Range{Descending: true, Limit: 6}, sorts[:6]...)
}

func (f fixture) limits() {
	large := strings.Repeat("x", store.MaxValueBytes)
	var many, heavy []*store.Put
	for i := range store.MaxTransactionItems + 1 {
		many = append(many, put(fmt.Sprint(i), ""))
	}
	for i := range store.MaxTransactionBytes/store.MaxValueBytes + 1 {
		heavy = append(heavy, put(fmt.Sprint(i), large))
	}
	for name, err := range map[string]error{
		"a large value":       f.store.Do(f.Context(), put("a", large+"x")),
		"a long sort key":     f.store.Do(f.Context(), put(large[:store.MaxSortBytes+1], "")),
		"an empty partition":  f.store.Do(f.Context(), &store.Get{}),
		"a key in Latin-1":    f.store.Do(f.Context(), put("\xe9", "")),
		"a repeated key":      f.store.Do(f.Context(), put("a", ""), &store.Get{Key: key("a")}),
		"a long transaction":  f.store.Transact(f.Context(), many...),
		"a heavy transaction": f.store.Transact(f.Context(), heavy...),
	} {
		if !errors.Is(err, store.ErrLimit) {
			f.Errorf("%s: %v; want ErrLimit", name, err)
		}
	}
	f.wantRange(store.Range{})
}

// feedsItems keeps writing, because a feed need not see what came before it.
func (f fixture) feedsItems() {
	ctx, cancel := context.WithTimeout(f.Context(), time.Minute)
	defer cancel()
	var fed []store.Item
	var wg sync.WaitGroup
	wg.Go(func() {
		_ = f.feed(ctx, space, func(_ context.Context, items []store.Item) error {
			fed = append(fed, items...)
			cancel()
			return nil
		})
	})
	for i, pace := 0, time.Tick(20*time.Millisecond); ctx.Err() == nil; i++ {
		sort := fmt.Sprint(i)
		f.do(&store.Put{Key: store.Space("other").Key("p", sort)})
		f.do(put(sort, "value "+sort))
		<-pace
	}
	wg.Wait()
	if len(fed) == 0 {
		f.Error("the feed delivered nothing")
	}
	for _, item := range fed {
		if item.Key != key(item.Sort) || string(item.Value) != "value "+item.Sort {
			f.Errorf("the feed delivered %+v", item)
		}
	}
}
