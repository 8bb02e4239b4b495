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

func TestEncryptedDataOpensOnlyAsItWasEncrypted(t *testing.T) {
	s, k := porttest.Store(t), porttest.Keys(t)
	encrypted, err := keyring.New(s, k).Encrypt(t.Context(), "links", []byte("secret"), "acme", "agent")
	if err != nil || bytes.Contains(encrypted, []byte("secret")) {
		t.Fatalf("Encrypt = %q, %v", encrypted, err)
	}
	other := keyring.New(s, k) // as another process
	if got, err := other.Decrypt(t.Context(), "links", encrypted, "acme", "agent"); err != nil || string(got) != "secret" {
		t.Errorf("Open = %q, %v", got, err)
	}
	refused := func(what string, purpose keyring.Purpose, encrypted []byte, binding ...string) {
		if _, err := other.Decrypt(t.Context(), purpose, encrypted, binding...); !errors.Is(err, keyring.ErrNotAuthentic) {
			t.Errorf("Open with %s: %v; want ErrNotAuthentic", what, err)
		}
	}
	refused("another purpose", "chain", encrypted, "acme", "agent")
	refused("a shifted binding", "links", encrypted, "acmea", "gent")
	refused("no data", "links", nil)
	refused("an overlong key ID", "links", bytes.Repeat([]byte{0xff}, 20))
	for i := range encrypted {
		altered := bytes.Clone(encrypted)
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

func FuzzOnlyWhatWasEncryptedOpens(f *testing.F) {
	ring := keyring.New(porttest.Store(f), porttest.Keys(f))
	f.Add([]byte("secret"), "acme", "agent", []byte{1}, uint8(1), uint8(4))
	f.Add([]byte{}, "", "", []byte{}, uint8(200), uint8(0))
	f.Add([]byte("a padded key ID"), "a", "b", []byte{0x81, 0}, uint8(1), uint8(1))
	f.Add([]byte("a shifted binding"), "a", "b", []byte{}, uint8(0), uint8(2))
	f.Fuzz(func(t *testing.T, plain []byte, first, second string, prefix []byte, cut, shift uint8) {
		encrypted, err := ring.Encrypt(t.Context(), "links", plain, first, second)
		if err != nil {
			t.Fatal(err)
		}
		offered := slices.Concat(prefix, encrypted[min(int(cut), len(encrypted)):])
		binding := first + second
		split := min(int(shift), len(binding))
		got, err := ring.Decrypt(t.Context(), "links", offered, binding[:split], binding[split:])
		if same := bytes.Equal(offered, encrypted) && split == len(first); same && (err != nil || !bytes.Equal(got, plain)) {
			t.Errorf("Open = %q, %v; want %q", got, err, plain)
		} else if !same && !errors.Is(err, keyring.ErrNotAuthentic) {
			t.Errorf("%x opened as %q, %v, and %x was encrypted", offered, got, err, encrypted)
		}
	})
}
