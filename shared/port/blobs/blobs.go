// Package blobs is the port to bodies too large for a store item. [Blobs] see
// only ciphertext, and package parcel is how the gateway uses them. An [Archive]
// holds the audit chains' files. Package blobstest has the contracts that every
// back end passes.
package blobs

import (
	"context"
	"errors"
	"time"
)

// Blobs hold immutable bodies by name. A name is a folder, by which IAM grants
// are given, then "/" and a unique part; both are letters, digits and "-".
type Blobs interface {
	// Put is durable before it returns. The blob is freed some time after it
	// expires, which must be within MaxLifetime.
	Put(ctx context.Context, name string, data []byte, expires time.Time) error

	// Get returns [ErrNotFound] for a blob that is absent or has expired.
	Get(ctx context.Context, name string) ([]byte, error)
}

// ErrNotFound is the error for a blob that is absent or has expired.
var ErrNotFound = errors.New("blobs: there is no such blob")

// MaxLifetime is when S3's lifecycle rule frees a blob regardless.
const MaxLifetime = 35 * 24 * time.Hour

// An Archive keeps files for good, where other programs can read them. A name
// is a path with forward slashes.
type Archive interface {
	// Put is durable before it returns, and the file appears whole or not at
	// all. It replaces a file of the same name.
	Put(ctx context.Context, name string, data []byte) error

	// Get returns [ErrNotFound] for a file that is absent.
	Get(ctx context.Context, name string) ([]byte, error)
}
