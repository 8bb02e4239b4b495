package registry_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/port/porttest"
	"github.com/hopgate/hopgate/shared/port/store"
	"github.com/hopgate/hopgate/shared/workspace/registry"
)

// secondFails is a store whose second transaction fails.
type secondFails struct {
	store.Store
	transactions int
}

func (s *secondFails) Transact(ctx context.Context, puts ...*store.Put) error {
	if s.transactions++; s.transactions == 2 {
		return errors.New("injected fault")
	}
	return s.Store.Transact(ctx, puts...)
}

func TestAnUpdateThatFailsMidwaySaysHowFarItGot(t *testing.T) {
	r := registry.New(&secondFails{Store: porttest.Store(t)}, nil)
	var edits []registry.Edit
	for i := range 90 {
		edits = append(edits, registry.Edit{Workspace: fmt.Sprint("w", i), Create: true, Apply: func(*registry.Contents) error { return nil }})
	}
	_, err := r.Update(t.Context(), "ops", edits...)
	const want = "40 of 90 changed workspaces were applied. The next 40, from w40 to w79, failed together, and the other 10 were not tried"
	if !errors.Is(err, refusal.StoreUnavailable) || !strings.Contains(err.Error(), want) {
		t.Errorf("Update: %v", err)
	}
	if made, err := r.Workspaces(t.Context()); err != nil || len(made) != 40 {
		t.Errorf("%d workspaces were made: %v", len(made), err)
	}
	results, err := r.Update(t.Context(), "ops", edits...)
	if err != nil || len(results[39].Changes) != 0 || len(results[40].Changes) == 0 || results[89].Version != 1 {
		t.Errorf("a second Update: %v, %v", results, err)
	}
}
