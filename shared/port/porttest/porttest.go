// Package porttest gives tests fresh embedded back ends of the ports.
package porttest

import (
	"path/filepath"
	"sync"
	"testing"

	"github.com/hopgate/hopgate/shared/port/blobs/fileblobs"
	"github.com/hopgate/hopgate/shared/port/keyring"
	"github.com/hopgate/hopgate/shared/port/keys/filekeys"
	"github.com/hopgate/hopgate/shared/port/parcel"
	"github.com/hopgate/hopgate/shared/port/store"
	"github.com/hopgate/hopgate/shared/port/store/pebblestore"
	"github.com/hopgate/hopgate/shared/port/timers"
	"github.com/hopgate/hopgate/shared/port/timers/storetimers"
)

// Store returns an empty store that closes with the test.
func Store(t testing.TB) *pebblestore.Store {
	t.Helper()
	s, err := pebblestore.Open(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { s.Close() })
	return s
}

// Keys returns new root keys.
func Keys(t testing.TB) *filekeys.Keys {
	t.Helper()
	k, err := filekeys.Open(filepath.Join(t.TempDir(), "keys.pem"))
	if err != nil {
		t.Fatal(err)
	}
	return k
}

// Depot returns a depot with new root keys, whose data keys are kept in s.
func Depot(t testing.TB, s store.Store) parcel.Depot {
	t.Helper()
	b, err := fileblobs.Open(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	return parcel.Depot{Keyring: keyring.New(s, Keys(t)), Blobs: b}
}

// Timers returns timers that run the steps until the test ends.
func Timers(t testing.TB, s store.Store, steps map[timers.Kind]timers.Step) timers.Timers {
	port := storetimers.New(s)
	var running sync.WaitGroup
	running.Go(func() { _ = port.Run(t.Context(), steps) }) // it ends with the test's context
	t.Cleanup(running.Wait)
	return port
}
