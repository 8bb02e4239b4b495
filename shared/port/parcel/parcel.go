// Package parcel keeps a body of any size, encrypted, behind a value that fits
// in a store item.
package parcel

import (
	"context"
	"crypto/rand"
	"time"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/memory"
	"github.com/hopgate/hopgate/shared/port/blobs"
	"github.com/hopgate/hopgate/shared/port/keyring"
)

// maxInline is about where rewriting an item starts to cost more than a blob.
const maxInline = 8 << 10

// A Parcel is an encrypted body, or the name of the blob that holds one. The zero
// Parcel holds nothing.
type Parcel struct {
	Encrypted []byte `json:"sealed,omitzero"`
	Blob      string `json:"blob,omitzero"` // in the folder named for its purpose
}

// A Depot packs and opens parcels.
type Depot struct {
	Keyring *keyring.Keyring
	Blobs   blobs.Blobs
}

// Pack encrypts a body as [keyring.Keyring.Encrypt] does. The parcel can be opened
// until it expires.
func (d Depot) Pack(ctx context.Context, purpose keyring.Purpose, body []byte, expires time.Time, binding ...string) (Parcel, error) {
	encrypted, err := d.Keyring.Encrypt(ctx, purpose, body, binding...)
	if err != nil || len(encrypted) <= maxInline {
		return Parcel{Encrypted: encrypted}, err
	}
	p := Parcel{Blob: string(purpose) + "/" + rand.Text()}
	return p, d.Blobs.Put(ctx, p.Blob, encrypted, expires)
}

// Open returns the body that was packed under the same purpose and binding.
func (d Depot) Open(ctx context.Context, purpose keyring.Purpose, p Parcel, binding ...string) (body []byte, err error) {
	if p.Blob != "" { // it can be a whole reply, whose size is not known until it has been read
		claim := memory.Reply(ctx)
		if err := claim.Grow(ctx, defaults.MaxBodyBytes, defaults.MaxBodyBytes); err != nil {
			return nil, err
		}
		defer func() { claim.Settle(int64(len(body))) }()
		if p.Encrypted, err = d.Blobs.Get(ctx, p.Blob); err != nil {
			return nil, err
		}
	}
	return d.Keyring.Decrypt(ctx, purpose, p.Encrypted, binding...)
}

// IsZero reports whether the parcel holds nothing.
func (p Parcel) IsZero() bool { return p.Encrypted == nil && p.Blob == "" }
