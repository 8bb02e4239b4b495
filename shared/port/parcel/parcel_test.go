package parcel_test

import (
	"bytes"
	"errors"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/hopgate/hopgate/shared/port/keyring"
	"github.com/hopgate/hopgate/shared/port/parcel"
	"github.com/hopgate/hopgate/shared/port/porttest"
)

func TestABodyOfAnySizeOpensOnlyUnderItsBinding(t *testing.T) {
	depot := porttest.Depot(t, porttest.Store(t))
	for _, size := range []int{0, 100, 8 << 10, 1 << 20} {
		body := bytes.Repeat([]byte("x"), size)
		p, err := depot.Pack(t.Context(), "held", body, time.Now().Add(time.Hour), "mine")
		if err != nil || len(p.Encrypted) > 8<<10 {
			t.Fatalf("Pack of %d bytes: %d inline, %v", size, len(p.Encrypted), err)
		}
		if got, err := depot.Open(t.Context(), "held", p, "mine"); err != nil || !bytes.Equal(got, body) {
			t.Errorf("Open of %d bytes: %d, %v", size, len(got), err)
		}
		if _, err := depot.Open(t.Context(), "held", p, "yours"); !errors.Is(err, keyring.ErrNotAuthentic) {
			t.Errorf("Open of %d bytes under another binding: %v", size, err)
		}
	}
}

func FuzzAStoredParcelOpensToItsBodyOrNotAtAll(f *testing.F) {
	depot := porttest.Depot(f, porttest.Store(f))
	f.Add([]byte("body"), uint8(1), `{}`)
	f.Add(bytes.Repeat([]byte{0xff}, 100), uint8(200), `{"sealed":"AQ=="}`)
	f.Add([]byte{}, uint8(0), `{"blob":"../keys.pem"}`)
	f.Fuzz(func(t *testing.T, piece []byte, times uint8, damage string) {
		body := bytes.Repeat(piece[:min(len(piece), 100)], int(times))
		packed, err := depot.Pack(t.Context(), "held", body, time.Now().Add(time.Hour), "mine")
		stored, _ := json.Marshal(packed)
		var p parcel.Parcel
		if err := errors.Join(err, json.Unmarshal(stored, &p)); err != nil || p.IsZero() || len(stored) > 12<<10 {
			t.Fatalf("%d bytes were stored as %.100s: %v", len(body), stored, err)
		}
		if got, err := depot.Open(t.Context(), "held", p, "mine"); err != nil || !bytes.Equal(got, body) {
			t.Fatalf("Open = %d bytes, %v; want the %d that were packed", len(got), err, len(body))
		}
		_ = json.Unmarshal([]byte(damage), &p) // whatever part of it applies
		if got, err := depot.Open(t.Context(), "held", p, "mine"); err == nil && !bytes.Equal(got, body) {
			t.Errorf("after %s it opened as %q", damage, got)
		}
	})
}
