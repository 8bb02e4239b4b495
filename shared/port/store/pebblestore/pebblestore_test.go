package pebblestore

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/hopgate/hopgate/shared/port/store"
	"github.com/hopgate/hopgate/shared/port/store/storetest"
)

func open(t *testing.T, dir string) *Store {
	t.Helper()
	s, err := Open(dir)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { s.Close() })
	return s
}

func TestContract(t *testing.T) {
	storetest.Run(t, func(t *testing.T) (store.Store, store.Feed) {
		s := open(t, t.TempDir())
		return s, s.Feed
	})
}

func TestItemsOutliveTheProcess(t *testing.T) {
	dir, key := t.TempDir(), store.Key{Partition: "p"}
	s := open(t, dir)
	if err := errors.Join(s.Do(t.Context(), &store.Put{Key: key, Value: []byte("kept")}), s.Close()); err != nil {
		t.Fatal(err)
	}
	if _, _, err := store.Read(t.Context(), s, key); err == nil {
		t.Error("a closed store answered a read")
	}
	if item, _, err := store.Read(t.Context(), open(t, dir), key); err != nil || string(item.Value) != "kept" {
		t.Errorf("after reopening: %q, %v", item.Value, err)
	}
}

func TestExpireFreesOnlyExpiredItems(t *testing.T) {
	s := open(t, t.TempDir())
	err := s.Do(t.Context(),
		&store.Put{Key: store.Key{Partition: "p", Sort: "old"}, Expires: time.Now().Add(-time.Hour)},
		&store.Put{Key: store.Key{Partition: "p", Sort: "live"}, Expires: time.Now().Add(time.Hour)},
	)
	if err := errors.Join(err, s.Expire(t.Context())); err != nil {
		t.Fatal(err)
	}
	var left []string
	for item, err := range s.scan(t.Context(), cursor{upper: []byte{0xff}}, 0) {
		if err != nil {
			t.Fatal(err)
		}
		left = append(left, item.Sort)
	}
	if !reflect.DeepEqual(left, []string{"live"}) {
		t.Errorf("left %q; want only the live item", left)
	}
}

func TestTheStoredFormatIsPinned(t *testing.T) {
	const stored = "\x01" + "\x00\x00\x00\x00\x00\x00\x01\x00" + "\x00\x00\x00\x00\x00\x00\x00\x07" + "\x01r" + "\x02vv" + "\x01a\x01b"
	item := store.Item{Value: []byte("vv"), Revision: "r", Log: [][]byte{{'a'}, {'b'}}, Count: 7, Expires: time.Unix(256, 0)}
	if got := appendItem(nil, item); string(got) != stored {
		t.Errorf("encoded as %q; want %q", got, stored)
	}
	if got, err := decodeItem(store.Key{}, []byte(stored)); err != nil || !reflect.DeepEqual(got, item) {
		t.Errorf("decoded as %+v, %v; want %+v", got, err, item)
	}
	if _, err := decodeItem(store.Key{}, []byte("\x02"+stored[1:])); !errors.Is(err, store.ErrFormat) {
		t.Errorf("decoding a later format: %v; want ErrFormat", err)
	}
}

func TestAFullDiskRefusesWritesUntilThereIsRoom(t *testing.T) {
	s, key := open(t, t.TempDir()), store.Key{Partition: "p"}
	withFree := func(bytes uint64) error {
		s.disk.looked.Store(0)
		s.disk.usage = func(string) (vfs.DiskUsage, error) { return vfs.DiskUsage{AvailBytes: bytes, TotalBytes: 1 << 40}, nil }
		return s.Do(t.Context(), &store.Put{Key: key})
	}
	if err := withFree(1 << 20); err == nil || !strings.Contains(err.Error(), "nearly full") {
		t.Errorf("a write to a full disk: %v", err)
	}
	if _, found, err := store.Read(t.Context(), s, key); found || err != nil {
		t.Errorf("a read from a full disk: %t, %v", found, err)
	}
	if err := withFree(1 << 30); err != nil {
		t.Errorf("a write once there is room: %v", err)
	}
}

func TestNoCallRevealsAWriteBeforeItIsDurable(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, key := open(t, t.TempDir()), store.Key{Partition: "p"}
		s.syncer.stop()
		s.syncer.wake = make(chan struct{}, 1) // a disk that takes its time
		answers := make(chan string, 4)
		for _, call := range []func() string{
			func() string { return fmt.Sprint("put ", s.Do(t.Context(), &store.Put{Key: key}) == nil) },
			func() string {
				_, found, _ := store.Read(t.Context(), s, key)
				return fmt.Sprint("get ", found)
			},
			func() string {
				return fmt.Sprint("conflict ", errors.Is(s.Transact(t.Context(), &store.Put{Key: key, If: store.IfAbsent}), store.ErrConflict))
			},
			func() (answer string) {
				for item, err := range s.Query(t.Context(), store.Range{Partition: "p"}) {
					answer = fmt.Sprint("query ", err == nil && item.Key == key)
				}
				return answer
			},
		} {
			go func() { answers <- call() }()
			if synctest.Wait(); len(answers) > 0 {
				t.Errorf("before the sync: %s", <-answers)
				answers <- ""
			}
		}
		s.syncer.running.Go(s.syncer.run)
		for range cap(answers) {
			if answer := <-answers; !strings.HasSuffix(answer, " true") {
				t.Errorf("after the sync: %q", answer)
			}
		}
	})
}

func FuzzAnItemIsRefusedOrSurvivesARoundTrip(f *testing.F) {
	f.Add(appendItem(nil, store.Item{Value: []byte("vv"), Revision: "r", Log: [][]byte{{'a'}, {}}, Count: -7, Expires: time.Unix(256, 0)}))
	f.Fuzz(func(t *testing.T, data []byte) {
		item, err := decodeItem(store.Key{}, data)
		if err != nil {
			return
		}
		stored := appendItem(nil, item)
		again, err := decodeItem(store.Key{}, stored)
		if err != nil || len(stored) > len(data)+2 || fmt.Sprint(again) != fmt.Sprint(item) {
			t.Errorf("%+v came back as %+v, %v", item, again, err)
		}
	})
}

func TestAWriteThatGaveUpOnAFullDiskIsNotReadUntilItLands(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, key := open(t, t.TempDir()), store.Key{Partition: "p"}
		s.syncer.stop()
		s.syncer.wake = make(chan struct{}, 1)
		giveUp := func() { s.disk.giveUp <- struct{}{} }
		go giveUp()
		if err := s.Do(t.Context(), &store.Put{Key: key}); err == nil {
			t.Error("a write that never synced succeeded")
		}
		for n := range 10 * len(s.locks) { // so that some share its lock
			if _, found, err := store.Read(t.Context(), s, store.Key{Partition: "other", Sort: fmt.Sprint(n)}); found || err != nil {
				t.Fatalf("reading another key: %t, %v", found, err)
			}
		}
		go giveUp()
		if _, _, err := store.Read(t.Context(), s, key); err == nil {
			t.Error("it was read before it was durable")
		}
		s.syncer.running.Go(s.syncer.run)
		if _, found, err := store.Read(t.Context(), s, key); !found || err != nil || !s.unsynced.empty() {
			t.Errorf("once there is room: found %t, %v, with %v unsynced", found, err, s.unsynced.writes)
		}
	})
}

func TestAFullDiskThatTrapsACommitEndsTheProcess(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var lastWords string
		d := &disk{}
		d.exit = func(format string, args ...any) {
			lastWords = fmt.Sprintf(format, args...)
			d.serving.Store(false)
		}
		d.serving.Store(true)
		time.AfterFunc(time.Hour, func() { d.applying.Add(1) })
		began := time.Now()
		_ = d.persist(func() error { return syscall.ENOSPC })
		if !strings.Contains(lastWords, "free some space") || time.Since(began) < time.Hour {
			t.Errorf("after %v it said %q", time.Since(began), lastWords)
		}
	})
}
