package registry_test

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/port/keyring"
	"github.com/hopgate/hopgate/shared/port/porttest"
	"github.com/hopgate/hopgate/shared/port/store"
	"github.com/hopgate/hopgate/shared/workspace/registry"
)

// processes returns a store, and a way to start a process on it.
func processes(t *testing.T) (*porttest.Spy, func() *registry.Registry) {
	s, keys := &porttest.Spy{Store: porttest.Store(t)}, porttest.Keys(t)
	return s, func() *registry.Registry { return registry.New(s, keyring.New(s, keys)) }
}

func addAgents(workspace, prefix string, n int) registry.Edit {
	return registry.Edit{Workspace: workspace, Create: true, Apply: func(c *registry.Contents) error {
		hash := registry.HashOf(workspace)
		c.Keys[hash] = registry.Key{ID: "key", SHA256: hash}
		for i := range n {
			id := fmt.Sprint(prefix, i)
			c.Agents[id] = registry.Agent{ID: id, Endpoint: "https://example.com/" + id}
		}
		return nil
	}}
}

func countAgents(t *testing.T, r *registry.Registry, workspace string) int {
	t.Helper()
	view, err := r.View(t.Context(), workspace)
	if errors.Is(err, refusal.NotFound) {
		return 0
	}
	contents, err := view.Contents(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return len(contents.Agents)
}

func TestAChangeOfAnySizeIsAtomicWhereverItFails(t *testing.T) {
	s, start := processes(t)
	for failAt := 1; ; failAt++ {
		s.Watch(func(trip int) error {
			if trip >= failAt {
				return errors.New("the store is down")
			}
			return nil
		})
		_, err := start().Update(t.Context(), "root", addAgents("a", "x", 8000), addAgents("b", "x", 3))
		s.Watch(nil)
		got := fmt.Sprint(countAgents(t, start(), "a"), countAgents(t, start(), "b"))
		if err == nil && got == "8000 3" {
			return
		} else if err == nil || got != "0 0" {
			t.Fatalf("failing from trip %d: error %v, agents %s", failAt, err, got)
		}
		if _, err := start().Identify(t.Context(), "a"); !errors.Is(err, refusal.Unauthenticated) {
			t.Fatalf("failing from trip %d: the key works (%v)", failAt, err)
		}
	}
}

func TestConcurrentChangesLoseNothing(t *testing.T) {
	_, start := processes(t)
	var wg sync.WaitGroup
	for i := range 8 {
		wg.Go(func() {
			if _, err := start().Update(t.Context(), "root", addAgents("a", fmt.Sprint("p", i, "-"), 2)); err != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()
	if got := countAgents(t, start(), "a"); got != 16 {
		t.Errorf("%d agents; want 16", got)
	}
}

func TestAHopReadsTheSameFewItemsHoweverLargeItsWorkspace(t *testing.T) {
	s, start := processes(t)
	if _, err := start().Update(t.Context(), "root", addAgents("a", "x", 5000)); err != nil {
		t.Fatal(err)
	}
	process := start()
	for _, want := range []int{5, 0} { // the index, the pointer, the settings and two pages; then nothing
		s.Watch(nil)
		caller, err := process.Identify(t.Context(), "a")
		if err == nil {
			_, err = caller.Agent(t.Context(), "x4321")
		}
		if err != nil || s.Trips() != want {
			t.Errorf("%d round trips, %v; want %d", s.Trips(), err, want)
		}
	}
}

func TestAnEditThatChangesNothingMakesNoVersion(t *testing.T) {
	_, start := processes(t)
	edit := registry.Edit{Workspace: "a", Create: true, Apply: func(c *registry.Contents) error {
		return c.PutAgent(t.Context(), registry.Agent{ID: "x", Endpoint: "https://example.com"}, "credential")
	}}
	for _, want := range []string{"[{a 1 [{A2A_WORKSPACE_CREATED   []  []} {A2A_AGENT_CREATED  x []  []}]}]", "[{a 1 []}]"} {
		if results, err := start().Update(t.Context(), "root", edit); err != nil || fmt.Sprint(results) != want {
			t.Errorf("got %v, %v; want %s", results, err, want)
		}
	}
}

func TestAnEmptyListOfScopesIsNotTakenForAllOfThem(t *testing.T) {
	key := registry.Key{ID: "key", SHA256: registry.HashOf("secret"), Scopes: []registry.Scope{}}
	if err := key.Validate(); err == nil || !strings.Contains(err.Error(), "scopes") {
		t.Errorf("got %v; want an error that names scopes", err)
	}
}

func allow(workspace string, calls int) registry.Edit {
	return registry.Edit{Workspace: workspace, Create: true, Apply: func(c *registry.Contents) error {
		c.Settings.Limits.MaxOpenCalls = calls
		return nil
	}}
}

func TestTenThousandOpenCallsShareTheirChecksAndAllSeeAChange(t *testing.T) {
	s, start := processes(t)
	update := func(edits ...registry.Edit) {
		if _, err := start().Update(t.Context(), "root", edits...); err != nil {
			t.Fatal(err)
		}
	}
	var many []registry.Edit // more markers than one transaction holds
	for i := range registry.MaxTogether {
		many = append(many, allow(fmt.Sprint("w", i), 10_000))
	}
	update(many...)
	view, err := start().View(t.Context(), "w0")
	if err != nil {
		t.Fatal(err)
	}
	later, reads := time.Now().Add(time.Hour), map[string]int{}
	for range 10_000 {
		reads[store.KeyOf(view.Check(later).Op()).Partition]++
	}
	if busiest := slices.Max(slices.Collect(maps.Values(reads))); busiest > 1500 {
		t.Errorf("one partition takes %d of 10,000 checks", busiest)
	}

	want := func(current bool) {
		for range 50 {
			later = later.Add(time.Hour)
			check := view.Check(later)
			if err := s.Do(t.Context(), check.Op()); err != nil {
				t.Fatal(err)
			}
			if got, err := check.Current(t.Context()); got != current || err != nil {
				t.Fatalf("current is %t, %v; want %t", got, err, current)
			}
		}
	}
	want(true)
	update(allow("w0", 10)) // a version that has no markers of its own
	want(false)
}
