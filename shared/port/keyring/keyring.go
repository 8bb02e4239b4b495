// Package keyring keeps the data keys under which everything but audit
// checkpoints is encrypted or authenticated: one for each purpose, stored
// wrapped by the root key, and unwrapped once by each process that needs it.
package keyring

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"strconv"
	"sync"

	"golang.org/x/sync/singleflight"

	"github.com/hopgate/hopgate/shared/port/keys"
	"github.com/hopgate/hopgate/shared/port/store"
)

// Space holds the wrapped keys, in a partition for each purpose.
const Space store.Space = "keyring"

// A Purpose names what a data key protects. On AWS a role is granted purposes
// one by one.
type Purpose string

// ErrNotAuthentic is the error for encrypted data that was altered, or encrypted
// under another key or binding.
var ErrNotAuthentic = errors.New("keyring: the encrypted data is not authentic")

// ErrUnavailable is the error for a data key that the store or the root key
// did not give up.
var ErrUnavailable = errors.New("keyring: a data key cannot be loaded")

// A Keyring loads and caches data keys.
type Keyring struct {
	store   store.Store
	wrapper keys.Wrapper
	loading singleflight.Group
	loaded  sync.Map // keyName → *Key
}

type keyName struct {
	purpose Purpose
	id      uint64
}

// newest stands in a keyName for whichever key has the highest ID.
const newest = 0

// New returns the keyring kept in s.
func New(s store.Store, wrapper keys.Wrapper) *Keyring {
	return &Keyring{store: s, wrapper: wrapper}
}

// Current returns the purpose's newest key, creating the first if need be.
func (r *Keyring) Current(ctx context.Context, purpose Purpose) (*Key, error) {
	return r.cached(ctx, keyName{purpose, newest})
}

// Key returns the purpose's key with the given ID, or [ErrNotAuthentic] if
// there is none.
func (r *Keyring) Key(ctx context.Context, purpose Purpose, id uint64) (*Key, error) {
	if id == newest {
		return nil, ErrNotAuthentic
	}
	return r.cached(ctx, keyName{purpose, id})
}

// Check finds out whether the root key can serve the purpose now. Current alone
// would answer from memory.
func (r *Keyring) Check(ctx context.Context, purpose Purpose) error {
	wrapped, err := r.wrapper.Wrap(ctx, string(purpose), []byte("check"))
	if err == nil {
		_, err = r.wrapper.Unwrap(ctx, string(purpose), wrapped)
	}
	if err == nil {
		_, err = r.Current(ctx, purpose)
	}
	return err
}

// Encrypt protects plaintext under the purpose's current key. The binding says
// what the data belongs to: it is not stored, and Decrypt must be given the same.
func (r *Keyring) Encrypt(ctx context.Context, purpose Purpose, plaintext []byte, binding ...string) ([]byte, error) {
	key, err := r.Current(ctx, purpose)
	if err != nil {
		return nil, err
	}
	return key.aead.Seal(binary.AppendUvarint(nil, key.ID), nil, plaintext, join(binding)), nil
}

// Decrypt returns the plaintext of what Encrypt returned, under the key that it names.
func (r *Keyring) Decrypt(ctx context.Context, purpose Purpose, encrypted []byte, binding ...string) ([]byte, error) {
	id, n := binary.Uvarint(encrypted)
	if n != len(binary.AppendUvarint(nil, id)) { // or padding would make a second token of the first
		return nil, ErrNotAuthentic
	}
	key, err := r.Key(ctx, purpose, id)
	if err != nil {
		return nil, err
	}
	plaintext, err := key.aead.Open(nil, nil, encrypted[n:], join(binding))
	if err != nil {
		return nil, ErrNotAuthentic
	}
	return plaintext, nil
}

func (r *Keyring) cached(ctx context.Context, name keyName) (*Key, error) {
	if key, ok := r.loaded.Load(name); ok {
		return key.(*Key), nil
	}
	key, err, _ := r.loading.Do(fmt.Sprint(name), func() (any, error) {
		// Others wait on this load, so one caller's leaving must not end it.
		ctx, cancel := store.Detach(ctx)
		defer cancel()
		key, err := r.load(ctx, name)
		if errors.Is(err, ErrNotAuthentic) {
			return nil, err
		} else if err != nil {
			return nil, fmt.Errorf("%w (%s): %w", ErrUnavailable, name.purpose, err)
		}
		r.loaded.Store(name, key)
		r.loaded.Store(keyName{name.purpose, key.ID}, key)
		return key, nil
	})
	if err != nil {
		return nil, err
	}
	return key.(*Key), nil
}

func (r *Keyring) load(ctx context.Context, name keyName) (*Key, error) {
	span := store.Range{Partition: Space.Partition(string(name.purpose)), Descending: true, Limit: 1}
	if name.id != newest {
		span.From, span.To = sortKey(name.id), sortKey(name.id)
	}
	for item, err := range r.store.Query(ctx, span) {
		if err != nil {
			return nil, err
		}
		id, err := strconv.ParseUint(item.Sort, 10, 64)
		if err != nil {
			return nil, err
		}
		secret, err := r.wrapper.Unwrap(ctx, string(name.purpose), item.Value)
		if err != nil {
			return nil, err
		}
		return newKey(id, secret)
	}
	if name.id != newest {
		return nil, ErrNotAuthentic
	}
	return r.create(ctx, keyName{name.purpose, 1})
}

// create makes the named key, or loads it if another process was quicker.
func (r *Keyring) create(ctx context.Context, name keyName) (*Key, error) {
	secret := make([]byte, 32)
	rand.Read(secret)
	wrapped, err := r.wrapper.Wrap(ctx, string(name.purpose), secret)
	if err != nil {
		return nil, err
	}
	put := &store.Put{Key: Space.Key(string(name.purpose), sortKey(name.id)), Value: wrapped, If: store.IfAbsent}
	if err := r.store.Do(ctx, put); err != nil {
		return nil, err
	}
	if put.Conflict {
		return r.load(ctx, name)
	}
	return newKey(name.id, secret)
}

func sortKey(id uint64) string { return fmt.Sprintf("%010d", id) }
