package signedlog_test

import (
	"context"
	"errors"
	"testing"

	"github.com/hopgate/hopgate/shared/audit/signedlog"
)

var errIndex = errors.New("the index is down")

// failingIndexer asks for an update after every batch, and fails it.
type failingIndexer struct {
	signedlog.Indexer
	updates int
}

func (*failingIndexer) Due(_, _ uint64) bool { return true }

func (f *failingIndexer) Update(context.Context, string) error {
	f.updates++
	return errIndex
}

func TestAFailingIndexerFailsUpkeepButNotSealing(t *testing.T) {
	r, indexer := newRig(t), new(failingIndexer)
	r.sealer = signedlog.NewSealer(r.store, r.signer, indexer, signedlog.Hooks{})
	r.seal(r.record(acme, 3))
	r.checkSettled()
	if err := r.sealer.Upkeep(t.Context(), signedlog.Rules{}); !errors.Is(err, errIndex) || indexer.updates != 2 {
		t.Errorf("Upkeep = %v after %d updates, want the indexer's error after two", err, indexer.updates)
	}
}
