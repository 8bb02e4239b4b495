// Package keystest is the contract of the keys port, as a test.
package keystest

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/sha256"
	"errors"
	"testing"

	"github.com/hopgate/hopgate/shared/port/keys"
)

// Run tests a back end. Each call of open returns one with new root keys.
func Run(t *testing.T, open func(*testing.T) keys.Keys) {
	t.Run("signatures verify offline", func(t *testing.T) { signing(t, open(t)) })
	t.Run("a data key unwraps only as it was wrapped", func(t *testing.T) { wrapping(t, open(t), open(t)) })
	t.Run("sizes outside the limits are refused", func(t *testing.T) { limits(t, open(t)) })
}

func signing(t *testing.T, k keys.Keys) {
	public, err := k.PublicKey(t.Context())
	if err != nil || public.Curve != elliptic.P256() {
		t.Fatalf("PublicKey = %v, %v; want a P-256 key", public, err)
	}
	for _, message := range [][]byte{{0}, bytes.Repeat([]byte("m"), keys.MaxBytes)} {
		signature, err := k.Sign(t.Context(), message)
		digest := sha256.Sum256(message)
		if err != nil || !ecdsa.VerifyASN1(public, digest[:], signature) {
			t.Errorf("the signature of %d bytes does not verify (error %v)", len(message), err)
		}
	}
}

func wrapping(t *testing.T, k, other keys.Keys) {
	key := []byte("0123456789abcdef0123456789abcdef")
	wrapped, err := k.Wrap(t.Context(), "links", key)
	if err != nil || bytes.Contains(wrapped, key) {
		t.Fatalf("Wrap = %x, %v; want ciphertext", wrapped, err)
	}
	if got, err := k.Unwrap(t.Context(), "links", wrapped); err != nil || !bytes.Equal(got, key) {
		t.Errorf("Unwrap = %q, %v; want %q", got, err, key)
	}
	refused := func(what string, k keys.Keys, purpose string, wrapped []byte) {
		if _, err := k.Unwrap(t.Context(), purpose, wrapped); !errors.Is(err, keys.ErrUnwrap) {
			t.Errorf("Unwrap with %s: %v; want ErrUnwrap", what, err)
		}
	}
	refused("another purpose", k, "credentials", wrapped)
	refused("another root key", other, "links", wrapped)
	wrapped[len(wrapped)-1] ^= 1
	refused("an altered ciphertext", k, "links", wrapped)
}

func limits(t *testing.T, k keys.Keys) {
	for _, data := range [][]byte{nil, make([]byte, keys.MaxBytes+1)} {
		if _, err := k.Sign(t.Context(), data); !errors.Is(err, keys.ErrSize) {
			t.Errorf("Sign of %d bytes: %v; want ErrSize", len(data), err)
		}
		if _, err := k.Wrap(t.Context(), "links", data); !errors.Is(err, keys.ErrSize) {
			t.Errorf("Wrap of %d bytes: %v; want ErrSize", len(data), err)
		}
	}
}
