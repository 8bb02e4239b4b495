// Package keys is the port to the deployment's two root keys: one signs audit
// checkpoints and one wraps data keys. It offers what KMS does, under KMS's
// limits. Package keystest holds the contract that every back end passes.
package keys

import (
	"context"
	"crypto/ecdsa"
	"errors"
	"fmt"
)

// A Signer holds a P-256 key that never leaves it.
type Signer interface {
	// Sign returns the ASN.1 ECDSA signature of the SHA-256 of message.
	Sign(ctx context.Context, message []byte) ([]byte, error)

	// PublicKey returns the key that verifies Sign's signatures.
	PublicKey(ctx context.Context) (*ecdsa.PublicKey, error)

	// Name returns what the key is known by. It is no secret, and takes no call.
	Name() string

	// NewSuccessor makes a durable key to sign in this one's place, and returns
	// its name. It can be some minutes before the new key may be used.
	NewSuccessor(ctx context.Context) (name string, err error)

	// Successor returns the key that NewSuccessor named. It takes no call, so a
	// key that is not there fails when it is used.
	Successor(name string) Signer
}

// A Wrapper encrypts data keys. The purpose is bound to the ciphertext, and on
// AWS it is the encryption context by which a role is granted access.
type Wrapper interface {
	Wrap(ctx context.Context, purpose string, key []byte) ([]byte, error)

	// Generate returns a new key of [DataKeyBytes], already wrapped. On AWS a
	// role can be allowed this and still be unable to learn or choose a key.
	Generate(ctx context.Context, purpose string) (wrapped []byte, err error)

	// Unwrap returns [ErrUnwrap] if wrapped was altered, or made under another
	// purpose or root key.
	Unwrap(ctx context.Context, purpose string, wrapped []byte) ([]byte, error)
}

// Keys is the whole port. Each call is slow and billed on AWS, so none belongs
// on a warm hop.
type Keys interface {
	Signer
	Wrapper
}

// Errors that callers branch on.
var (
	ErrUnwrap = errors.New("keys: the data key does not belong to this root key and purpose")
	ErrSize   = errors.New("keys: the input is outside the port's limits")
)

// DataKeyBytes is the size of a data key.
const DataKeyBytes = 32

// MaxBytes is the most that can be signed or wrapped.
const MaxBytes = 4096

// CheckSize returns [ErrSize] unless data can be signed or wrapped.
func CheckSize(data []byte) error {
	if len(data) == 0 || len(data) > MaxBytes {
		return fmt.Errorf("%w: %d bytes", ErrSize, len(data))
	}
	return nil
}
