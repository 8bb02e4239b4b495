// Package logtest reads audit chains back for tests, verifying them on the way.
package logtest

import (
	"bytes"
	"errors"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/audit/proof"
	"github.com/hopgate/hopgate/shared/audit/search"
	"github.com/hopgate/hopgate/shared/audit/signedlog"
	"github.com/hopgate/hopgate/shared/port/porttest"
	"github.com/hopgate/hopgate/shared/port/store"
)

// Warm seals and reads a chain. Call it before a test does so on a fake clock: the
// process's one compressor makes channels on first use, which must belong to no bubble.
func Warm(t testing.TB) {
	s := porttest.Store(t)
	check(t, s.Do(t.Context(), audit.Record(audit.Event{Type: audit.KeyCreated, Time: time.Now(), Workspace: "warm"})))
	check(t, signedlog.NewSealer(s, porttest.Keys(t), search.NewIndexer(s), signedlog.Hooks{}).Sweep(t.Context()))
	Events(t, s, "warm")
}

// Events returns a workspace's sealed events, in order. It fails the test
// unless the whole chain exports and verifies against its newest checkpoint.
func Events(t testing.TB, s store.Store, workspace string) []audit.Event {
	t.Helper()
	reader := signedlog.NewReader(s)
	latest, err := reader.Latest(t.Context(), workspace)
	if errors.Is(err, signedlog.ErrEmpty) {
		return nil
	}
	check(t, err)
	kept, err := proof.ParseCheckpoint(latest)
	check(t, err)
	export := Export(t, s, workspace)
	_, err = proof.Verify(bytes.NewReader(export), Keys(t, s), kept)
	check(t, err)

	var events []audit.Event
	for line := range bytes.Lines(export) {
		var event audit.Event
		check(t, json.Unmarshal(line, &event))
		if event.Type != proof.CheckpointType {
			events = append(events, event)
		}
	}
	return events
}

// Export returns a workspace's whole export.
func Export(t testing.TB, s store.Store, workspace string) []byte {
	t.Helper()
	var export bytes.Buffer
	_, err := signedlog.NewReader(s).Export(t.Context(), &export, workspace, 0, 0)
	check(t, err)
	return export.Bytes()
}

// Keys returns the deployment's public keys.
func Keys(t testing.TB, s store.Store) proof.Keys {
	t.Helper()
	file, err := signedlog.NewReader(s).PublicKeys(t.Context())
	check(t, err)
	keys, err := proof.ParsePublicKeys(file)
	check(t, err)
	return keys
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("audit chain: %v", err)
	}
}
