package restore_test

import (
	"slices"
	"testing"

	"github.com/hopgate/hopgate/shared/port/porttest"
	"github.com/hopgate/hopgate/shared/port/store"
	"github.com/hopgate/hopgate/shared/serve/operator"
	"github.com/hopgate/hopgate/shared/serve/restore"
)

func TestAnOperatorRevokedSinceTheBackupIsListedAndRevokedAgain(t *testing.T) {
	ctx, r := t.Context(), restore.Restore{Store: porttest.Store(t), Old: porttest.Store(t)}
	ok := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	for s, revoked := range map[store.Store][]string{r.Store: {"before"}, r.Old: {"before", "since"}} {
		directory := &operator.Directory{Store: s}
		for _, name := range []string{"before", "kept", "since"} {
			_, _, err := directory.Issue(ctx, operator.Root(), operator.Operator{Name: name, Grants: operator.Root().Grants})
			if ok(err); slices.Contains(revoked, name) {
				_, err = directory.Revoke(ctx, operator.Root(), name)
				ok(err)
			}
		}
		// A person's address is encrypted under a key that a restore does not have.
		ok(s.Do(ctx, &store.Put{Key: operator.Space.Key("accounts", "person"), Value: []byte(`{"name":"person","sealed-person":"AQID"}`)}))
	}
	check := func(r restore.Restore, want ...restore.Operator) {
		t.Helper()
		if got, err := r.Operators(ctx); err != nil || !slices.Equal(got, want) {
			t.Errorf("Operators = %v, %v; want %v", got, err, want)
		}
	}
	since := restore.Operator{Name: "since", Since: restore.Revoked}
	check(r, since)
	ok(r.RevokeOperators(ctx, []restore.Operator{since}))
	check(r)
	check(restore.Restore{Store: r.Store}, restore.Operator{Name: "kept", Since: restore.Unknown},
		restore.Operator{Name: "person", Since: restore.Unknown})
}

func TestAPersonWhoseSessionsWereEndedSinceTheBackupIsListed(t *testing.T) {
	ctx, r := t.Context(), restore.Restore{Store: porttest.Store(t), Old: porttest.Store(t)}
	for s, reinstated := range map[store.Store][]string{r.Store: {"before", "twice"}, r.Old: {"before", "since", "twice", "twice"}} {
		for _, name := range []string{"before", "since", "twice"} {
			if err := s.Do(ctx, &store.Put{Key: operator.Space.Key("accounts", name), Value: []byte(`{"name":"` + name + `"}`)}); err != nil {
				t.Fatal(err)
			}
		}
		directory := &operator.Directory{Store: s}
		for _, name := range reinstated {
			if _, err := directory.Revoke(ctx, operator.Root(), name); err != nil {
				t.Fatal(err)
			} else if _, err := directory.Restore(ctx, operator.Root(), name); err != nil {
				t.Fatal(err)
			}
		}
	}
	want := []restore.Operator{{Name: "since", Since: restore.Reinstated}, {Name: "twice", Since: restore.Reinstated}}
	if got, err := r.Operators(ctx); err != nil || !slices.Equal(got, want) {
		t.Errorf("Operators = %v, %v; want %v", got, err, want)
	}
}
