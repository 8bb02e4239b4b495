package signedlog_test

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/audit/signedlog"
	"github.com/hopgate/hopgate/shared/audit/signedlog/logtest"
	"github.com/hopgate/hopgate/shared/port/store"
)

func TestPagesJoinIntoTheWholeExport(t *testing.T) {
	r := newRig(t)
	for i := range 70 {
		r.seal(r.record(acme, 1+i%3))
	}
	whole := logtest.Export(t, r.store, acme)
	for _, limit := range []int{1, 5000, len(whole) - 1, len(whole)} {
		var joined []byte
		for from, more := uint64(0), true; more; more = from != 0 {
			var page bytes.Buffer
			var err error
			from, err = r.reader.Export(t.Context(), &page, acme, from, limit)
			r.ok(err)
			if batches := bytes.Count(page.Bytes(), []byte(`"checkpoint"`)); batches == 0 || batches > 1 && page.Len() > limit {
				t.Fatalf("a page of %d batches and %d bytes, with a limit of %d", batches, page.Len(), limit)
			}
			joined = append(joined, page.Bytes()...)
		}
		if !bytes.Equal(joined, whole) {
			t.Errorf("pages of %d bytes differ from the whole", limit)
		}
	}
}

func TestExportSaysWhyItCannotStart(t *testing.T) {
	r := newRig(t)
	r.seal(r.record(acme, 3))
	for _, c := range []struct {
		workspace string
		from      uint64
		want      error
	}{{"globex", 0, signedlog.ErrEmpty}, {acme, 2, signedlog.ErrFrom}, {acme, 4, nil}, {acme, 5, signedlog.ErrFrom}} {
		var page bytes.Buffer
		if _, err := r.reader.Export(t.Context(), &page, c.workspace, c.from, 0); !errors.Is(err, c.want) || page.Len() > 0 {
			t.Errorf("Export(%s, %d) wrote %d bytes and returned %v, want %v", c.workspace, c.from, page.Len(), err, c.want)
		}
	}
}

func TestExportFailsRatherThanSkipADamagedBatch(t *testing.T) {
	segment := store.Key{Partition: segmentPartition(3)}
	link := signedlog.Space.Key("links#acme", "00000000000000000003")
	for name, damage := range map[string]store.Op{
		"no segment":  &store.Delete{Key: segment},
		"bad segment": &store.Put{Key: segment, Value: []byte("\x00\x00\x00\x00garbage")},
		"no link":     &store.Delete{Key: link},
		"bad link":    &store.Put{Key: link, Value: []byte("{")},
	} {
		r := newRig(t)
		for range 3 {
			r.seal(r.recordBulky(2))
		}
		r.ok(r.store.Do(t.Context(), damage))
		if _, err := r.reader.Export(t.Context(), io.Discard, acme, 0, 0); err == nil || !strings.Contains(err.Error(), "3") {
			t.Errorf("%s: Export = %v, want an error that names seq 3", name, err)
		}
	}
}

// checkReceipt asserts that the hop's receipt verifies and has that many events.
func (r *rig) checkReceipt(reader *signedlog.Reader, hopID string, events int) {
	r.Helper()
	receipt, err := reader.Receipt(r.Context(), acme, hopID)
	r.ok(err)
	if summary, err := r.verify(receipt, nil); err != nil || summary.Events != events || summary.HopID != strings.ToUpper(hopID) {
		r.Fatalf("the receipt of %s: %+v, %v; want %d events", hopID, summary, err, events)
	}
}

func TestAReceiptHasEveryEventOfItsHopHoweverLate(t *testing.T) {
	r := newRig(t)
	random := rand.New(rand.NewPCG(5, 6))
	now := time.Now().Add(-24 * time.Hour)
	var hops []string
	events := map[string]int{}
	for range 40 {
		now = now.Add(time.Duration(random.IntN(600)) * time.Second)
		var puts []*store.Put
		for range 1 + random.IntN(6) {
			event := r.event(acme, now.Add(-time.Duration(random.IntN(90))*time.Second))
			if len(hops) > 0 && random.IntN(3) == 0 {
				event.HopID = hops[random.IntN(len(hops))]
			}
			hops = append(hops, event.HopID)
			events[event.HopID]++
			puts = append(puts, audit.Record(event))
		}
		r.seal(r.put(puts...))
		r.seal(r.put(audit.Record(audit.Event{Type: audit.ConfigApplied, Time: now, Workspace: acme})))
	}
	for hop, n := range events {
		r.checkReceipt(r.reader, hop, n)
	}
	r.checkReceipt(r.reader, strings.ToLower(hops[0]), events[hops[0]])
}

func TestAReceiptReadsLittleOfTheChain(t *testing.T) {
	r := newRig(t)
	var hops []string
	for i := range 200 {
		event := r.event(acme, time.Now().Add(time.Duration(i-200)*5*time.Minute))
		hops = append(hops, event.HopID)
		r.seal(r.put(audit.Record(event)))
	}
	counted, reads := r.countingStore()
	r.checkReceipt(signedlog.NewReader(counted), hops[70], 1)
	if reads.Load() > 20 {
		t.Errorf("read %d items of a chain of 200 batches", reads.Load())
	}
}

func TestAReceiptIsOnlyForAHopOfThatWorkspace(t *testing.T) {
	r := newRig(t)
	theirs := r.event("globex", time.Now())
	mention := r.event(acme, time.Now())
	mention.HopID, mention.Skill = "", `,"hop_id":"`+theirs.HopID+`"`
	r.seal(r.put(audit.Record(theirs), audit.Record(mention), audit.Record(r.event(acme, theirs.Time))))
	for _, workspace := range []string{acme, "initech"} {
		if _, err := r.reader.Receipt(t.Context(), workspace, theirs.HopID); !errors.Is(err, signedlog.ErrNoHop) {
			t.Errorf("Receipt in %s = %v", workspace, err)
		}
	}
	if _, err := r.reader.Receipt(t.Context(), acme, "not-an-id"); !errors.Is(err, signedlog.ErrHopID) {
		t.Errorf("Receipt of a malformed ID = %v", err)
	}
}

func TestPendingCountsOnlyTheWorkspacesUnsealedEventsUpToThen(t *testing.T) {
	r := newRig(t)
	now := time.Now()
	check := func(workspace string, at time.Time, want bool) {
		t.Helper()
		if got, err := r.reader.Pending(t.Context(), workspace, at); got != want || err != nil {
			t.Errorf("Pending(%s, %v) = %v, %v", workspace, at.Sub(now), got, err)
		}
	}
	items := r.put(audit.Record(r.event(acme, now)))
	check(acme, now, true)
	check(acme, now.Add(-time.Millisecond), false)
	check("globex", now, false)
	r.sealWithoutClearing(items)
	check(acme, now, false)
}
