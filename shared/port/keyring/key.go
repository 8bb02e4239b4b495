package keyring

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/hmac"
	"crypto/sha256"

	"github.com/hopgate/hopgate/shared/base/varint"
)

// A Key is one unwrapped data key. Each use gets its own derived key, so a
// purpose can both encrypt and authenticate.
type Key struct {
	ID uint64 // from 1; whatever the key protects carries it

	secret []byte
	aead   cipher.AEAD
	mac    []byte
}

func newKey(id uint64, secret []byte) (*Key, error) {
	k := &Key{ID: id, secret: secret}
	k.mac = k.Derive("mac")
	block, err := aes.NewCipher(k.Derive("seal"))
	if err != nil {
		return nil, err
	}
	k.aead, err = cipher.NewGCMWithRandomNonce(block)
	return k, err
}

// Derive returns 32 secret bytes that depend on the key and the label.
func (k *Key) Derive(label string) []byte {
	derived, err := hkdf.Expand(sha256.New, k.secret, label, 32)
	if err != nil {
		panic(err) // only a length beyond 8,160 fails
	}
	return derived
}

// MAC returns the HMAC-SHA-256 of a list of fields.
func (k *Key) MAC(fields ...string) []byte {
	mac := hmac.New(sha256.New, k.mac)
	mac.Write(join(fields))
	return mac.Sum(nil)
}

// join encodes fields so that no two lists give the same bytes.
func join(fields []string) []byte { return varint.AppendBytes(nil, fields...) }
