// Package store is the port to durable state.
//
// It offers what DynamoDB can do in one call and no more, under DynamoDB's
// limits, so logic that passes its tests on the embedded back end behaves the
// same on AWS. Package storetest holds the contract that every back end passes.
package store

import (
	"context"
	"errors"
	"iter"
	"time"

	"github.com/hopgate/hopgate/shared/base/defaults"
)

// A Store holds items by key. Every read is strongly consistent, and every
// write is durable before its call returns.
//
// A back end retries throttling, stalls and conflicts itself. After any error other
// than [ErrConflict] and [ErrLimit], each write may or may not have landed.
type Store interface {
	// Do runs operations on distinct keys, together, in one round trip, and
	// fills in their results. Each is atomic; the set is not. An unmet
	// condition is a result, not an error.
	Do(ctx context.Context, ops ...Op) error

	// Transact applies all the puts, on distinct keys, or none. It returns
	// [ErrConflict] if a condition is unmet.
	Transact(ctx context.Context, puts ...*Put) error

	// Query yields the items in a range, paging as needed. It is not a
	// snapshot: it sees every write that ended before it began, and perhaps
	// later ones.
	Query(ctx context.Context, r Range) iter.Seq2[Item, error]
}

// A Feed hands consume the items newly put or replaced in a space, in batches and in no
// particular order, until ctx ends. It can repeat an item, and it drops items
// when consume keeps failing or falls far behind, so a consumer must be
// idempotent and must also sweep.
type Feed func(ctx context.Context, space Space, consume func(context.Context, []Item) error) error

// Errors that callers branch on.
var (
	ErrConflict = errors.New("store: a condition was not met")
	ErrLimit    = errors.New("store: a call is outside the port's limits")
	ErrFormat   = errors.New("store: an item was written by a newer release")
)

// Format is the version that back ends stamp on every item. They refuse to
// read a later one with [ErrFormat].
const Format = 1

// A Space is the prefix that the partitions of one kind of item share. IAM
// grants are given by space.
type Space string

// Prefix returns what every partition in the space starts with.
func (s Space) Prefix() string { return string(s) + "#" }

// Partition returns the named partition of the space.
func (s Space) Partition(name string) string { return string(s) + "#" + name }

// Key returns a key in the named partition of the space.
func (s Space) Key(partition, sort string) Key { return Key{s.Partition(partition), sort} }

// A Key names an item. Both halves are UTF-8 and Sort may be empty. One
// partition takes about 1,000 KB of writes a second on AWS.
type Key struct {
	Partition string
	Sort      string
}

// An Item is what a key holds.
type Item struct {
	Key
	Value    []byte
	Revision string    // new with each Put and Compact; empty before the first
	Log      [][]byte  // what Append has added
	Count    int64     // what Add has added
	Expires  time.Time // in whole seconds; zero for never
}

// Expired reports whether reads must hide the item at the given time.
func (i Item) Expired(now time.Time) bool { return !i.Expires.IsZero() && !now.Before(i.Expires) }

// A Range is a run of one partition's items, ordered by the bytes of Sort.
type Range struct {
	Partition  string
	From       string // the lowest Sort, inclusive
	To         string // the highest Sort, inclusive; empty for no bound
	Descending bool
	Limit      int // zero for no limit
}

// Read returns the item at key, in a round trip of its own.
func Read(ctx context.Context, s Store, key Key) (item Item, found bool, err error) {
	get := &Get{Key: key}
	err = s.Do(ctx, get)
	return get.Item, get.Found, err
}

// Detach returns a context for a round trip that must finish even if the
// caller of ctx has gone.
func Detach(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), defaults.StoreTimeout)
}
