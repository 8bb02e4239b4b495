// Package keyring keeps the data keys under which everything but audit
// checkpoints is encrypted or authenticated. Each purpose has its own, stored
// wrapped by the root key, and unwrapped once by each process that needs them.
//
// A rotation adds a key to a purpose. A process trusts its list of a purpose's
// keys for [defaults.KeyRefresh], and reads it sooner if it meets a newer key.
package keyring

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"sync"
	"time"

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
	store    store.Store
	wrapper  keys.Wrapper
	loading  singleflight.Group
	versions sync.Map // Purpose → *versions, once it has any
	loaded   sync.Map // keyName → *Key
}

type keyName struct {
	purpose Purpose
	id      uint64
}

// New returns the keyring kept in s.
func New(s store.Store, wrapper keys.Wrapper) *Keyring {
	return &Keyring{store: s, wrapper: wrapper}
}

// Current returns the key that protects the purpose's new data, creating the
// first if need be. What it protects must carry its ID.
func (r *Keyring) Current(ctx context.Context, purpose Purpose) (*Key, error) {
	now := time.Now()
	v, err := r.list(ctx, purpose, now)
	if err != nil {
		return nil, err
	}
	_, current := v.inUse(now)
	return r.unwrap(ctx, purpose, v, current)
}

// First returns the purpose's first key, creating it if need be, even if it is
// retired. It is the key for a hash that must come out the same after a
// rotation. Nothing may be taken as authentic for having such a hash.
func (r *Keyring) First(ctx context.Context, purpose Purpose) (*Key, error) {
	if key, ok := r.loaded.Load(keyName{purpose, 1}); ok {
		return key.(*Key), nil
	}
	v, err := r.list(ctx, purpose, time.Now())
	if err != nil {
		return nil, err
	}
	return r.unwrap(ctx, purpose, v, 1)
}

// Accepted returns the purpose's keys that are not retired, newest first,
// creating the first if need be. They include any that has yet to start.
func (r *Keyring) Accepted(ctx context.Context, purpose Purpose) (accepted []*Key, err error) {
	now := time.Now()
	v, err := r.list(ctx, purpose, now)
	if err != nil {
		return nil, err
	}
	oldest, _ := v.inUse(now)
	for id := v.newest(); id >= oldest; id-- {
		key, err := r.unwrap(ctx, purpose, v, id)
		if err != nil {
			return nil, err
		}
		accepted = append(accepted, key)
	}
	return accepted, nil
}

// Key returns the purpose's key with the given ID, or [ErrNotAuthentic] if
// there is none or it is retired.
func (r *Keyring) Key(ctx context.Context, purpose Purpose, id uint64) (key *Key, err error) {
	if id == 0 {
		return nil, ErrNotAuthentic
	}
	now := time.Now()
	v := r.known(purpose, now)
	if v == nil || id > v.newest() {
		// This read is not shared, because one already under way may be older than the key.
		ctx, cancel := store.Detach(ctx)
		defer cancel()
		if v, err = r.read(ctx, purpose); err != nil {
			return nil, unavailable(purpose, err)
		}
	}
	if oldest, _ := v.inUse(now); id < oldest || id > v.newest() {
		return nil, ErrNotAuthentic
	}
	return r.unwrap(ctx, purpose, v, id)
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

// known returns the purpose's keys if they were read recently enough, or else nil.
func (r *Keyring) known(purpose Purpose, now time.Time) *versions {
	if v, ok := r.versions.Load(purpose); ok && v.(*versions).fresh(now) {
		return v.(*versions)
	}
	return nil
}

// list returns the purpose's keys, of which there is then at least one.
func (r *Keyring) list(ctx context.Context, purpose Purpose, now time.Time) (*versions, error) {
	if v := r.known(purpose, now); v != nil {
		return v, nil
	}
	return loadOnce(ctx, r, keyName{purpose, 0}, func(ctx context.Context) (*versions, error) {
		v, err := r.read(ctx, purpose)
		if err == nil && v.newest() == 0 {
			return r.create(ctx, purpose)
		}
		return v, err
	})
}

// create makes the purpose's first key, or reads it if another process was quicker.
func (r *Keyring) create(ctx context.Context, purpose Purpose) (*versions, error) {
	secret := make([]byte, keys.DataKeyBytes)
	rand.Read(secret)
	wrapped, err := r.wrapper.Wrap(ctx, string(purpose), secret)
	if err != nil {
		return nil, err
	}
	put := &store.Put{Key: versionKey(purpose, 1), Value: wrapped, If: store.IfAbsent}
	if err := r.store.Do(ctx, put); err != nil {
		return nil, err
	}
	if put.Conflict {
		return r.read(ctx, purpose)
	}
	key, err := newKey(1, secret)
	if err != nil {
		return nil, err
	}
	v := &versions{all: []version{{Wrapped: wrapped}}, read: time.Now().Round(0)}
	r.loaded.Store(keyName{purpose, 1}, key)
	r.versions.LoadOrStore(purpose, v)
	return v, nil
}

func (r *Keyring) unwrap(ctx context.Context, purpose Purpose, v *versions, id uint64) (*Key, error) {
	name := keyName{purpose, id}
	if key, ok := r.loaded.Load(name); ok {
		return key.(*Key), nil
	}
	return loadOnce(ctx, r, name, func(ctx context.Context) (*Key, error) {
		secret, err := r.wrapper.Unwrap(ctx, string(purpose), v.all[id-1].Wrapped)
		if err != nil {
			return nil, err
		}
		key, err := newKey(id, secret)
		if err == nil {
			r.loaded.Store(name, key)
		}
		return key, err
	})
}

// loadOnce runs one load for all the callers who want the same thing at once.
func loadOnce[T any](ctx context.Context, r *Keyring, name keyName, load func(context.Context) (*T, error)) (*T, error) {
	loaded, err, _ := r.loading.Do(fmt.Sprint(name), func() (any, error) {
		// Others wait on this load, so one caller's leaving must not end it.
		ctx, cancel := store.Detach(ctx)
		defer cancel()
		return load(ctx)
	})
	if err != nil {
		return nil, unavailable(name.purpose, err)
	}
	return loaded.(*T), nil
}

func unavailable(purpose Purpose, err error) error {
	return fmt.Errorf("%w (%s): %w", ErrUnavailable, purpose, err)
}
