package signedlog

import (
	"bytes"
	"os"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/audit/proof"
)

// drafted returns the link, with its segment inline, that would seal inbox items.
func drafted(values ...[]byte) (l *link, ids []ulid.ULID, lines []byte) {
	var entries []entry
	for _, value := range values {
		entries = append(entries, entry{id: ulid.Make(), lines: value, events: countEvents(value)})
	}
	ids, lines = numberEvents(entries, 1)
	l = new(link).next("acme", ids, lines)
	l.Deployment, l.KeyID, l.Signature = "one", "0a1b", []byte{1}
	l.Inline, l.Frames = newSegment(ids, lines)
	proof.JoinRound(&l.Checkpoint)
	return l, ids, lines
}

func intent() []byte {
	return audit.Record(audit.Event{Type: audit.HopIntent, Time: time.Now(), Workspace: "acme", Hop: audit.Hop{HopID: audit.NewID(time.Now())}}).Value
}

// FuzzInboxItem checks that whatever the sealer accepts comes back from the
// stored link line for line, whole and frame by frame.
func FuzzInboxItem(f *testing.F) {
	f.Add(intent(), uint16(1))
	f.Add(slices.Concat(intent(), []byte(`{"type":"","hop_id":"?"}`+"\n")), uint16(900))
	f.Fuzz(func(t *testing.T, value []byte, copies uint16) {
		value = bytes.Repeat(value, min(int(copies), 3*frameBytes/(1+len(value))))
		events := countEvents(value)
		if events == 0 {
			return
		}
		written, ids, lines := drafted(value)
		written.Ahead, written.Hops.Late = futureTimes{{1, uint64(copies)}}, copies%2 == 1
		var l link
		if !l.decode(written.encode()) || !reflect.DeepEqual(&l, written) || l.events() != events {
			t.Fatalf("%+v is read back as %+v", written, l)
		}
		if got, err := l.Inline.ids(); err != nil || !slices.Equal(got, ids) {
			t.Errorf("ids = %v, %v", got, err)
		}
		if got, err := l.lines(l.Inline); err != nil || !bytes.Equal(got, lines) {
			t.Errorf("lines = %q, %v", got, err)
		}
		if got, err := joinFrames(&l); err != nil || !bytes.Equal(got, lines) {
			t.Errorf("the frames hold %q, %v", got, err)
		}
	})
}

func joinFrames(l *link) (lines []byte, err error) {
	frames, err := l.loadFrames(l.Inline)
	for _, f := range frames {
		if err := new(Snapshot).decode(f); err != nil {
			return nil, err
		}
		lines = append(append(lines, bytes.Join(f.events, []byte("\n"))...), '\n')
	}
	return lines, err
}

// FuzzDamagedLink checks that damage in the store gives an error, or a link
// that can be printed, stored again and read for just the events it claims.
func FuzzDamagedLink(f *testing.F) {
	for _, events := range []int{1, 700} {
		l, _, _ := drafted(bytes.Repeat(intent(), events))
		f.Add(l.encode())
		l.Deployment = "\xff" // which JSON cannot spell
		f.Add(l.encode())
	}
	f.Fuzz(func(t *testing.T, stored []byte) {
		var l, again link
		if !l.decode(stored) {
			return
		}
		if !again.decode(l.encode()) || !bytes.Equal(l.Line(), again.Line()) {
			t.Errorf("%+v is read back as %+v", l, again)
		}
		if lines, err := joinFrames(&l); err == nil && bytes.Count(lines, []byte("\n")) != l.events() {
			t.Errorf("seq %d to %d hold %q", l.First, l.Last, lines)
		}
	})
}

// The file stands for what deployments have stored. Never regenerate it.
func TestAStoredLinkStaysReadable(t *testing.T) {
	stored, err := os.ReadFile("testdata/link.bin")
	var l link
	if err != nil || !l.decode(stored) {
		t.Fatalf("the link cannot be read: %v", err)
	}
	if lines, err := l.lines(l.Inline); err != nil || proof.Root(leavesOf(lines)) != l.Root || l.Workspace != "acme" || l.events() != 2 {
		t.Errorf("%+v holds %q, %v", l, lines, err)
	}
	if again := l.encode(); !bytes.Equal(again, stored) {
		t.Errorf("the link is now stored as %x", again)
	}
}
