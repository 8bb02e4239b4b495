package signedlog_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/fstest"
	"testing/synctest"
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/audit/archive"
	"github.com/hopgate/hopgate/shared/audit/proof"
	"github.com/hopgate/hopgate/shared/audit/retention"
	"github.com/hopgate/hopgate/shared/audit/search"
	"github.com/hopgate/hopgate/shared/audit/signedlog"
	"github.com/hopgate/hopgate/shared/audit/signedlog/logtest"
	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/port/blobs"
	"github.com/hopgate/hopgate/shared/port/porttest"
	"github.com/hopgate/hopgate/shared/port/store"
	"github.com/hopgate/hopgate/shared/port/store/pebblestore"
)

const day = 24 * time.Hour

// A bucket is an archive in memory, whose writes can fail.
type bucket struct {
	mu    sync.Mutex
	files fstest.MapFS
	puts  int
	fate  func() fate // nil if all succeed
}

func (b *bucket) Put(_ context.Context, name string, data []byte) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	outcome := succeeds
	if b.puts++; b.fate != nil {
		outcome = b.fate()
	}
	if outcome == succeeds || outcome == lands {
		b.files[name] = &fstest.MapFile{Data: data}
	}
	if outcome != succeeds {
		return errInjected
	}
	return nil
}

func (b *bucket) Get(_ context.Context, name string) ([]byte, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if file, ok := b.files[name]; ok {
		return file.Data, nil
	}
	return nil, blobs.ErrNotFound
}

func (b *bucket) names() []string { return slices.Sorted(maps.Keys(b.files)) }

// An archiving rig is on a fake clock that starts at midnight, and keeps two days in its store.
type archiving struct {
	*rig
	*bucket
	rules signedlog.Rules
	disk  *disk
}

func withArchive(t *testing.T, test func(*archiving)) {
	logtest.Warm(t)
	synctest.Test(t, func(t *testing.T) {
		a := &archiving{bucket: &bucket{files: fstest.MapFS{}}}
		a.rig = rigOn(t, a.newStore(t), porttest.Keys(t))
		a.reader.Archive, a.rules.Archive = a.bucket, a.bucket
		a.keeps(2)
		test(a)
	})
}

// A disk is a store that can be closed and opened again.
type disk struct {
	*pebblestore.Store
	dir string
}

func (a *archiving) newStore(t *testing.T) store.Store {
	a.disk = &disk{dir: t.TempDir()}
	a.disk.open(t)
	t.Cleanup(func() { a.disk.Close() })
	return a.disk
}

func (d *disk) open(t testing.TB) {
	var err error
	if d.Store, err = pebblestore.Open(d.dir); err != nil {
		t.Fatal(err)
	}
}

// sleep closes the store for a long wait, because Pebble wakes ten times a second.
func (a *archiving) sleep(d time.Duration) {
	if d > time.Minute {
		a.ok(a.disk.Close())
		defer a.disk.open(a)
	}
	time.Sleep(d)
}

func (a *archiving) keeps(days int) {
	a.rules.Retention = func(context.Context, string) (retention.Settings, error) { return retention.Settings{Days: days}, nil }
}

// after lets time pass, and then does the upkeep.
func (a *archiving) after(d time.Duration) {
	a.Helper()
	a.sleep(d)
	a.ok(a.sealer.Upkeep(a.Context(), a.rules))
}

// days seals two batches in each of some days, and archives them.
func (a *archiving) days(n int) {
	for range n {
		a.seal(a.record(acme, 3))
		a.seal(a.record(acme, 2))
		a.after(day)
	}
}

func (a *archiving) text() (joined []byte) {
	for _, name := range a.names() {
		text, err := archive.ReadText(bytes.NewReader(a.files[name].Data))
		a.ok(err)
		joined = append(joined, text...)
	}
	return joined
}

func (a *archiving) verifyFiles(files fstest.MapFS, o proof.Options) (archive.Summary, error) {
	summaries, err := archive.Verify(files, logtest.Keys(a, a.store), archive.Options{Options: o})
	if err != nil {
		return archive.Summary{}, err
	}
	return summaries[0], nil
}

// pages exports from a cursor to the head, in pages of about the given size.
func (r *rig) pages(from signedlog.Cursor, size int) (text []byte, end signedlog.Cursor, err error) {
	var out bytes.Buffer
	for page := (signedlog.Page{Cursor: from, More: true}); page.More && err == nil; end = page.Cursor {
		page, err = r.reader.ExportPage(r.Context(), &out, acme, page.Cursor, size)
	}
	return out.Bytes(), end, err
}

// checkArchived asserts that the archive alone holds the whole chain, and each recorded event once.
func (a *archiving) checkArchived() {
	a.Helper()
	summary, err := a.verifyFiles(a.files, proof.Options{Kept: a.latest()})
	if err != nil || summary.First != 1 || summary.Last != a.latest().Last || summary.Files != len(a.files) {
		a.Fatalf("the archive of %d files is %+v, %v; want seq 1 to %d", len(a.files), summary, err, a.latest().Last)
	}
	exported, _, err := a.pages(signedlog.Cursor{Seq: 1}, 1)
	if a.ok(err); !bytes.Equal(exported, a.text()) {
		a.Error("an export from seq 1 differs from the archive's files")
	}
	if got, want := bytes.Count(exported, []byte(audit.HopIntent)), len(a.recorded[acme]); got != want {
		a.Errorf("the archive has %d intents; want %d", got, want)
	}
}

func TestBatchesAreGatheredIntoAFileAnHourAndNeverSpanDays(t *testing.T) {
	withArchive(t, func(a *archiving) {
		a.sleep(21*time.Hour + 30*time.Minute)
		for range 4 * 60 {
			a.seal(a.record(acme, 2))
			a.after(time.Minute)
		}
		a.after(defaults.ArchiveFileAge)
		var got []string
		for _, name := range a.names() {
			got = append(got, name[:strings.LastIndex(name, "-")])
		}
		var want []string
		for _, file := range [][2]int{{1, 1}, {1, 3}, {1, 123}, {1, 243}, {2, 301}, {2, 421}} {
			want = append(want, fmt.Sprintf("workspace=acme/day=2000-01-%02d/%020d", file[0], file[1]))
		}
		if !slices.Equal(got, want) || a.puts != len(want) {
			a.Errorf("%d requests wrote\n%q; want\n%q", a.puts, got, want)
		}
		a.checkArchived()
	})
}

func TestABusyWorkspaceFillsFilesWithoutWaiting(t *testing.T) {
	withArchive(t, func(a *archiving) {
		a.days(1)
		const events = 40_000
		for range events / 1000 {
			run := make([]audit.Event, 100)
			for range 10 {
				for i := range run {
					run[i] = a.event(acme, time.Now())
					run[i].Skill = strings.Repeat("x", 300)
				}
				a.put(audit.Record(run...))
			}
			a.ok(a.sealer.Sweep(a.Context()))
		}
		a.after(time.Minute)
		if len(a.files) != 2 {
			a.Fatalf("there are %d files; want one more, and the rest left to wait", len(a.files))
		}
		if size := len(a.text()); size > defaults.ArchiveFileBytes+8<<10 || size < defaults.ArchiveFileBytes-1<<20 {
			a.Errorf("the files hold %d bytes; want nearly %d", size, defaults.ArchiveFileBytes)
		}
	})
}

func TestRivalsThatKeepFailingArchiveEachEventOnce(t *testing.T) {
	for seed := range uint64(4) {
		withArchive(t, func(a *archiving) {
			var mu sync.Mutex
			random := rand.New(rand.NewPCG(seed, 1))
			chance := func(oneIn int) fate {
				mu.Lock()
				defer mu.Unlock()
				if random.IntN(oneIn) > 0 {
					return succeeds
				}
				return isLost + fate(random.IntN(3))
			}
			a.fate = func() fate { return chance(2) }
			faulty := faultyStore{a.store, func(string, string) fate { return chance(25) }}
			for range 30 {
				var rivals sync.WaitGroup
				for range 3 {
					rivals.Go(func() { _ = newSealer(faulty, a.signer, signedlog.Hooks{}).Upkeep(a.Context(), a.rules) })
				}
				a.seal(a.record(acme, 3))
				rivals.Wait()
				if pruned := a.latest().PrunedThrough; pruned > 0 {
					if summary, err := a.verifyFiles(a.files, proof.Options{}); err != nil || summary.First != 1 || summary.Last < pruned {
						a.Fatalf("seed %d: seq %d is pruned, and the archive is %+v, %v", seed, pruned, summary, err)
					}
				}
				a.sleep(5 * time.Hour)
			}
			a.fate = nil
			a.after(0)
			a.keeps(30)
			a.after(defaults.ArchiveFileAge)
			if a.checkArchived(); a.latest().PrunedThrough == 0 {
				a.Errorf("seed %d: nothing was pruned", seed)
			}
		})
	}
}

func TestNothingIsPrunedUntilTheArchiveHoldsIt(t *testing.T) {
	withArchive(t, func(a *archiving) {
		a.seal(a.record(acme, 3))
		a.fate = func() fate { return isLost }
		stuck := func(why string) {
			a.sleep(5 * day)
			if err := a.sealer.Upkeep(a.Context(), a.rules); !errors.Is(err, errInjected) || a.latest().PrunedThrough != 0 {
				a.Fatalf("%s: Upkeep = %v, and seq %d is pruned", why, err, a.latest().PrunedThrough)
			}
		}
		stuck("with a file that was never written")
		a.fate = nil
		a.keeps(30)
		a.after(0)

		name := a.names()[0]
		a.files[name].Data, a.fate = []byte("damaged"), func() fate { return isLost }
		a.keeps(2)
		stuck("with a file that was damaged")
		a.fate = nil
		a.after(0)
		a.after(defaults.ArchiveFileAge)
		if a.checkArchived(); a.latest().PrunedThrough != 3 {
			a.Errorf("seq %d is pruned; want 3", a.latest().PrunedThrough)
		}
	})
}

func TestWithAnArchiveTheStoreKeepsAMonthByDefault(t *testing.T) {
	withArchive(t, func(a *archiving) {
		a.keeps(0)
		a.seal(a.record(acme, 3))
		for _, step := range []struct {
			wait   time.Duration
			pruned uint64
		}{{defaults.ArchivedRetentionDays * day, 0}, {time.Hour, 3}} {
			if a.after(step.wait); a.latest().PrunedThrough != step.pruned {
				a.Errorf("at %v seq %d is pruned; want %d", time.Now(), a.latest().PrunedThrough, step.pruned)
			}
		}
	})
}

// A stuckIndexer does not get on with its work.
type stuckIndexer struct{ signedlog.Indexer }

func (stuckIndexer) Update(context.Context, string) error { return nil }

func TestUsageOutlastsTheEventsThatMoveToTheArchive(t *testing.T) {
	withArchive(t, func(a *archiving) {
		began := time.Now()
		intent := a.event(acme, began)
		result := intent
		result.Type, result.Operation, result.Tokens = audit.HopResult, "message/send", 40
		put := audit.RecordIntent(intent)
		a.seal(a.put(put))
		a.seal(a.put(audit.RecordOutcome(put, result)))

		a.sleep(5 * day)
		stuck := signedlog.NewSealer(a.store, a.signer, stuckIndexer{search.NewIndexer(a.store)}, signedlog.Hooks{})
		if a.ok(stuck.Upkeep(a.Context(), a.rules)); a.latest().PrunedThrough != 0 {
			a.Error("events were pruned before they were totalled")
		}
		for range 2 { // one upkeep prunes, and the next finds nothing to
			a.after(time.Hour)
			usage, err := search.NewReader(a.store).Usage(a.Context(), acme, search.UsageQuery{From: began})
			if a.ok(err); a.latest().PrunedThrough != 2 || usage.Total != (search.Totals{Calls: 1, Tokens: 40}) {
				a.Errorf("seq %d is pruned, and the usage is %+v", a.latest().PrunedThrough, usage.Total)
			}
		}
	})
}

func TestExportsAndReceiptsReachWhatHasLeftTheStore(t *testing.T) {
	withArchive(t, func(a *archiving) {
		began := a.event(acme, time.Now())
		again := func() {
			event := a.event(acme, time.Now())
			event.HopID = began.HopID
			a.seal(a.put(audit.Record(event)))
		}
		a.seal(a.put(audit.Record(began)))
		_, behind, err := a.pages(signedlog.Cursor{}, 0)
		a.ok(err)
		a.days(2)
		again()
		a.days(4)
		again()

		page, err := a.reader.ExportPage(a.Context(), io.Discard, acme, signedlog.Cursor{}, 0)
		if a.ok(err); page.ArchivedFrom != 1 || a.latest().PrunedThrough < 12 {
			a.Errorf("the page is %+v, and seq %d is pruned", page, a.latest().PrunedThrough)
		}
		rest, _, err := a.pages(behind, 3000)
		a.ok(err)
		summary, err := proof.Options{From: 2, Kept: a.latest()}.Verify(bytes.NewReader(rest), logtest.Keys(a, a.store))
		if err != nil || summary.First != 2 {
			a.Errorf("the export from a cursor that fell behind is %+v, %v", summary, err)
		}
		receipt, err := a.reader.Receipt(a.Context(), acme, began.HopID)
		a.ok(err)
		if summary, err := a.verify(receipt, nil); err != nil || summary.Events != 3 {
			a.Errorf("the receipt is %+v, %v; want two archived events and a stored one", summary, err)
		}
		if _, _, err := a.pages(signedlog.Cursor{Seq: 3}, 0); !errors.Is(err, signedlog.ErrFrom) ||
			!strings.Contains(err.Error(), "starts at seq 2") {
			a.Errorf("an export from within a batch: %v", err)
		}

		lost := a.names()[1]
		delete(a.files, lost)
		text, _, err := a.pages(signedlog.Cursor{Seq: 1}, 0)
		_, noReceipt := a.reader.Receipt(a.Context(), acme, audit.NewID(began.Time.Add(day)))
		for _, err := range []error{err, noReceipt} {
			if !errors.Is(err, signedlog.ErrArchived) || !strings.Contains(err.Error(), lost) || len(text) == 0 {
				a.Errorf("with a file lost: %v; want it named, after the events before it", err)
			}
		}
		a.reader.Archive = nil
		if _, err := a.reader.Receipt(a.Context(), acme, began.HopID); !errors.Is(err, signedlog.ErrArchived) {
			a.Errorf("with the archive off, Receipt = %v", err)
		}
	})
}

func TestVerifyingNamesEachChangeToTheArchive(t *testing.T) {
	withArchive(t, func(a *archiving) {
		a.days(6)
		a.keeps(30)
		a.after(day)
		names := a.names()
		move := func(files fstest.MapFS, from, to string) { files[to] = files[from]; delete(files, from) }
		rewrite := func(files fstest.MapFS, change func(string) string) {
			text, err := archive.ReadText(bytes.NewReader(files[names[1]].Data))
			var out bytes.Buffer
			w := archive.NewWriter(&out)
			_, _ = io.WriteString(w, change(string(text)))
			a.ok(errors.Join(err, w.Close()))
			files[names[1]] = &fstest.MapFile{Data: out.Bytes()}
		}
		for _, c := range []struct {
			change func(fstest.MapFS)
			fault  proof.Fault
			text   string
		}{
			{func(f fstest.MapFS) { f["workspace=acme/.draft-1"] = &fstest.MapFile{} }, "", ""},
			{func(f fstest.MapFS) { delete(f, names[0]) }, proof.Missing, "seq 1 to 5 belong before this file"},
			{func(f fstest.MapFS) { delete(f, names[1]) }, proof.Missing, names[2] + ": line 1, seq 6"},
			{func(f fstest.MapFS) { delete(f, names[len(names)-1]) }, proof.CutOff, "cut off"},
			{func(f fstest.MapFS) { clear(f) }, proof.Empty, "no files"},
			{func(f fstest.MapFS) { f["workspace=acme/day=2000-01-01/more.json"] = &fstest.MapFile{} }, proof.Inserted, "more.json"},
			{func(f fstest.MapFS) { f[strings.Replace(names[1], "01-02", "01-03", 1)] = f[names[1]] }, proof.Foreign, "moved"},
			{func(f fstest.MapFS) { f["copy/"+names[1]] = f[names[1]] }, proof.Inserted, "no restore"},
			{func(f fstest.MapFS) { move(f, names[1], strings.Replace(names[1], "01-02", "01-09", 1)) }, proof.Foreign, "2000-01-02"},
			{func(f fstest.MapFS) { f[names[1]] = &fstest.MapFile{Data: f[names[1]].Data[:200]} }, proof.Unreadable, names[1]},
			{func(f fstest.MapFS) { rewrite(f, func(string) string { return "" }) }, proof.Empty, names[1]},
			{func(f fstest.MapFS) {
				rewrite(f, func(s string) string { return strings.Replace(s, `"trace_id":"6"`, `"trace_id":"x"`, 1) })
			}, proof.Edited, names[1] + ": line "},
			{func(f fstest.MapFS) { rewrite(f, func(s string) string { return s + `{"seq":11,"a":1}` }) }, proof.Unsealed, names[1]},
		} {
			files := maps.Clone(a.files)
			c.change(files)
			if _, err := a.verifyFiles(files, proof.Options{Kept: a.latest()}); faultOf(err) != c.fault ||
				!strings.Contains(fmt.Sprint(err), c.text) {
				a.Errorf("Verify = %v; want %q and %q", err, c.fault, c.text)
			}
		}

		delete(a.files, names[0])
		for from, want := range map[uint64]proof.Fault{5: proof.Missing, 6: "", 12: "", 1000: proof.CutOff} {
			if _, err := a.verifyFiles(a.files, proof.Options{From: from}); faultOf(err) != want {
				a.Errorf("from seq %d, Verify = %v; want %q", from, err, want)
			}
		}
	})
}

func TestAnArchiveStartsAfreshAfterEventsWerePrunedWithoutIt(t *testing.T) {
	for _, before := range []string{"off", "on", "failing"} {
		withArchive(t, func(a *archiving) {
			a.seal(a.record(acme, 1))
			if before == "failing" {
				a.fate = func() fate { return isLost }
			}
			if before != "off" {
				_ = a.sealer.Upkeep(a.Context(), a.rules)
			}
			a.fate, a.rules.Archive = nil, nil
			a.days(4)
			since := a.latest().PrunedThrough + 1
			a.rules.Archive = a.bucket
			a.days(4)

			first, _, err := a.reader.Archived(a.Context(), acme)
			if a.ok(err); first != since || a.latest().PrunedThrough < since {
				a.Errorf("%s: the archive starts at seq %d, and seq %d is pruned; want %d", before, first, a.latest().PrunedThrough, since)
			}
			_, err = a.verifyFiles(a.files, proof.Options{})
			if gap := before == "on"; (faultOf(err) == proof.Missing) != gap || !gap && err != nil {
				a.Errorf("%s: Verify = %v", before, err)
			}
			_, err = a.verifyFiles(a.files, proof.Options{From: since})
			a.ok(err)
			if _, _, err := a.pages(signedlog.Cursor{Seq: 1}, 0); !errors.Is(err, signedlog.ErrFrom) {
				a.Errorf("%s: an export across the gap: %v", before, err)
			}
		})
	}
}

func TestARestoreSupersedesFilesAndRefusesCursorsOfTheLostHistory(t *testing.T) {
	withArchive(t, func(a *archiving) {
		a.keeps(30)
		a.days(1)
		_, survivor, _ := a.pages(signedlog.Cursor{}, 0)
		a.seal(a.record(acme, 2))
		backup := a.TempDir()
		a.ok(errors.Join(a.disk.Close(), os.CopyFS(backup, os.DirFS(a.disk.dir))))
		a.disk.open(a)
		a.days(2)
		_, lostCursor, _ := a.pages(signedlog.Cursor{}, 0)
		lostFiles := a.names()[1:]

		a.disk.dir = backup
		a.sleep(time.Hour)
		_, err := a.sealer.OpenEpoch(a.Context(), acme, "a drill")
		a.ok(err)
		for range 15 { // so that the cursor is past the head, at it and before it
			if _, _, err := a.pages(lostCursor, 0); !errors.Is(err, signedlog.ErrHistory) {
				a.Errorf("at seq %d, an export from the lost cursor %v: %v", a.latest().Last, lostCursor, err)
			}
			a.seal(a.record(acme, 1))
		}
		_, _, err = a.pages(survivor, 0)
		a.ok(err)

		a.after(defaults.ArchiveFileAge)
		summary, err := a.verifyFiles(a.files, proof.Options{Kept: a.latest()})
		if slices.Sort(summary.Superseded); err != nil || summary.Epoch != 2 || !slices.Equal(summary.Superseded, lostFiles) {
			a.Errorf("Verify = %+v, %v; want %q superseded", summary, err, lostFiles)
		}
		a.files[archive.Name(acme, time.Now(), 7,
			ulid.MustNew(ulid.Now()-uint64(2*time.Hour/time.Millisecond), nil))] = &fstest.MapFile{Data: []byte("forged")}
		if _, err := a.verifyFiles(a.files, proof.Options{}); faultOf(err) != proof.Unreadable {
			a.Errorf("with a forgery among the superseded files, Verify = %v", err)
		}
	})
}

func FuzzACursorHasOneSpelling(f *testing.F) {
	for _, text := range []string{
		"", "0", "7", "07", "-1", "7-", "7-00ff00ff00ff00ff", "7-00FF00FF00FF00FF", "7-00ff", "0-00ff00ff00ff00ff", "18446744073709551616",
	} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		c, err := signedlog.ParseCursor(text)
		if valid := text == "0" || text == "7" || text == "7-00ff00ff00ff00ff"; err == nil && c.String() != text || valid && err != nil {
			t.Errorf("ParseCursor(%q) = %v, %v", text, c, err)
		}
	})
}
