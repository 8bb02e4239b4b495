// Package pebblestore is the embedded back end of the store port.
//
// All the writes of one call go into one batch, and concurrent batches share
// one sync of the write-ahead log.
package pebblestore

import (
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"log/slog"
	"sync"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/bloom"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/hopgate/hopgate/shared/port/store"
)

// Store implements [store.Store].
type Store struct {
	db *pebble.DB

	// Pebble panics when used after Close, so each call holds open for reading.
	open   sync.RWMutex
	closed bool

	seed     maphash.Seed
	locks    [1024]sync.Mutex // each for the keys that hash to it, from a write's read until it is visible
	unsynced unsynced
	syncer   *syncer

	feeds feeds
	disk  disk
}

var errClosed = errors.New("pebblestore: closed")

// Open opens the store in dir, creating it if need be. Only one process can
// have it open.
func Open(dir string) (*Store, error) {
	s := &Store{
		seed: maphash.MakeSeed(), unsynced: unsynced{writes: map[store.Key]int{}},
		disk: disk{dir: dir, usage: vfs.Default.GetDiskUsage, exit: logger{}.Fatalf, giveUp: make(chan struct{})},
	}
	options := &pebble.Options{
		FS:                 patientFS{vfs.Default, &s.disk},
		FormatMajorVersion: pebble.FormatValueSeparation,
		Logger:             logger{},
		CacheSize:          64 << 20, // the memtables are charged to it
		MemTableSize:       16 << 20,
	}
	options.Levels[0].FilterPolicy = bloom.FilterPolicy(10) // most conditional writes look for an absent key
	var err error
	if s.db, err = pebble.Open(dir, options); err != nil {
		return nil, fmt.Errorf("opening the store in %s (is another gateway using it?): %w", dir, err)
	}
	s.disk.serving.Store(true)
	s.syncer = startSyncer(s.db, &s.disk)
	return s, nil
}

// Close waits for calls in flight; later ones fail.
func (s *Store) Close() error {
	s.open.Lock()
	defer s.open.Unlock()
	if s.closed {
		return nil
	}
	s.closed = true
	s.disk.serving.Store(false)
	s.syncer.stop()
	return s.db.Close()
}

// use runs f while the database is sure to stay open.
func (s *Store) use(ctx context.Context, f func() error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	s.open.RLock()
	defer s.open.RUnlock()
	if s.closed {
		return errClosed
	}
	return f()
}

// Do implements [store.Store].
func (s *Store) Do(ctx context.Context, ops ...store.Op) error {
	if err := store.Check(ops); err != nil {
		return err
	}
	return s.commit(ctx, ops, func(c *change) error {
		for _, op := range ops {
			if err := c.apply(op); err != nil {
				return err
			}
		}
		return nil
	})
}

// Transact implements [store.Store].
func (s *Store) Transact(ctx context.Context, puts ...*store.Put) error {
	if err := store.CheckTransaction(puts); err != nil {
		return err
	}
	ops := make([]store.Op, len(puts))
	for i, put := range puts {
		ops[i] = put
	}
	return s.commit(ctx, ops, func(c *change) error {
		for _, put := range puts {
			if err := c.put(put); err != nil {
				return err
			}
			if put.Conflict {
				return store.ErrConflict
			}
		}
		return nil
	})
}

// logger keeps Pebble's routine messages out of the gateway's log.
type logger struct{}

func (logger) Infof(string, ...any) {}

func (logger) Errorf(format string, args ...any) {
	slog.Error("store", "error", fmt.Sprintf(format, args...))
}

func (logger) Fatalf(format string, args ...any) { pebble.DefaultLogger.Fatalf(format, args...) }
