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
	t.Run("a successor is another key, found by its name", func(t *testing.T) { succession(t, open(t), open(t)) })
	t.Run("a generated key is new and bound to its purpose", func(t *testing.T) { generating(t, open(t)) })
	t.Run("sizes outside the limits are refused", func(t *testing.T) { limits(t, open(t)) })
}

func signing(t *testing.T, k keys.Signer) {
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

func succession(t *testing.T, k, other keys.Keys) {
	name, err := k.NewSuccessor(t.Context())
	if err != nil || name == k.Name() || k.Name() == other.Name() {
		t.Fatalf("NewSuccessor = %q, %v, beside %q and %q; want three names", name, err, k.Name(), other.Name())
	}
	signing(t, k.Successor(name))
	own, _ := k.PublicKey(t.Context())
	first, _ := k.Successor(name).PublicKey(t.Context())
	again, _ := k.Successor(name).PublicKey(t.Context())
	if first.Equal(own) || !first.Equal(again) {
		t.Error("the successor is the same key as its predecessor, or a different one each time")
	}
	if _, err := k.Successor(name+"0").Sign(t.Context(), []byte("m")); err == nil {
		t.Error("a key that was never made has signed")
	}
}

func generating(t *testing.T, k keys.Keys) {
	var last []byte
	for range 2 {
		wrapped, err := k.Generate(t.Context(), "links")
		if err != nil {
			t.Fatal(err)
		}
		key, err := k.Unwrap(t.Context(), "links", wrapped)
		if err != nil || len(key) != keys.DataKeyBytes || bytes.Equal(key, last) {
			t.Errorf("Unwrap = %x, %v; want a new key of %d bytes", key, err, keys.DataKeyBytes)
		}
		if _, err := k.Unwrap(t.Context(), "credentials", wrapped); !errors.Is(err, keys.ErrUnwrap) {
			t.Errorf("Unwrap with another purpose: %v; want ErrUnwrap", err)
		}
		last = key
	}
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
