package keyring_test

import (
	"bytes"
	"errors"
	"slices"
	"sync"
	"testing"

	"github.com/hopgate/hopgate/shared/port/keyring"
	"github.com/hopgate/hopgate/shared/port/porttest"
)

func TestSealedDataOpensOnlyAsItWasSealed(t *testing.T) {
	s, k := porttest.Store(t), porttest.Keys(t)
	sealed, err := keyring.New(s, k).Seal(t.Context(), "links", []byte("secret"), "acme", "agent")
	if err != nil || bytes.Contains(sealed, []byte("secret")) {
		t.Fatalf("Seal = %q, %v", sealed, err)
	}
	other := keyring.New(s, k) // as another process
	if got, err := other.Open(t.Context(), "links", sealed, "acme", "agent"); err != nil || string(got) != "secret" {
		t.Errorf("Open = %q, %v", got, err)
	}
	refused := func(what string, purpose keyring.Purpose, sealed []byte, binding ...string) {
		if _, err := other.Open(t.Context(), purpose, sealed, binding...); !errors.Is(err, keyring.ErrNotAuthentic) {
			t.Errorf("Open with %s: %v; want ErrNotAuthentic", what, err)
		}
	}
	refused("another purpose", "chain", sealed, "acme", "agent")
	refused("a shifted binding", "links", sealed, "acmea", "gent")
	refused("no data", "links", nil)
	refused("an overlong key ID", "links", bytes.Repeat([]byte{0xff}, 20))
	for i := range sealed {
		altered := bytes.Clone(sealed)
		altered[i] ^= 2
		refused("an altered byte", "links", altered, "acme", "agent")
	}
}

func TestRacingProcessesAgreeOnTheFirstKey(t *testing.T) {
	s, k := porttest.Store(t), porttest.Keys(t)
	macs := make([][]byte, 16)
	var wg sync.WaitGroup
	for i := range macs {
		wg.Go(func() {
			key, err := keyring.New(s, k).Current(t.Context(), "chain")
			if err != nil {
				t.Error(err)
				return
			}
			macs[i] = key.MAC("same")
		})
	}
	wg.Wait()
	for _, mac := range macs {
		if !bytes.Equal(mac, macs[0]) {
			t.Fatal("two processes hold different keys")
		}
	}
}

func FuzzOnlyWhatWasSealedOpens(f *testing.F) {
	ring := keyring.New(porttest.Store(f), porttest.Keys(f))
	f.Add([]byte("secret"), "acme", "agent", []byte{1}, uint8(1), uint8(4))
	f.Add([]byte{}, "", "", []byte{}, uint8(200), uint8(0))
	f.Add([]byte("a padded key ID"), "a", "b", []byte{0x81, 0}, uint8(1), uint8(1))
	f.Add([]byte("a shifted binding"), "a", "b", []byte{}, uint8(0), uint8(2))
	f.Fuzz(func(t *testing.T, plain []byte, first, second string, prefix []byte, cut, shift uint8) {
		sealed, err := ring.Seal(t.Context(), "links", plain, first, second)
		if err != nil {
			t.Fatal(err)
		}
		offered := slices.Concat(prefix, sealed[min(int(cut), len(sealed)):])
		binding := first + second
		split := min(int(shift), len(binding))
		got, err := ring.Open(t.Context(), "links", offered, binding[:split], binding[split:])
		if same := bytes.Equal(offered, sealed) && split == len(first); same && (err != nil || !bytes.Equal(got, plain)) {
			t.Errorf("Open = %q, %v; want %q", got, err, plain)
		} else if !same && !errors.Is(err, keyring.ErrNotAuthentic) {
			t.Errorf("%x opened as %q, %v, and %x was sealed", offered, got, err, sealed)
		}
	})
}
