package pin_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/control/pin"
	"github.com/hopgate/hopgate/shared/port/porttest"
)

func newServer(t *testing.T) pin.Server {
	return pin.Server{Store: porttest.Store(t), Workspace: "acme", ID: "tools", Pinned: true}
}

// list reviews a page of tools, each given as name=description, and returns those that are shown.
func list(t *testing.T, s pin.Server, last bool, tools ...string) (shown []string) {
	t.Helper()
	l := pin.Listing{Last: last, Record: func(d pin.Definition) (pin.Definition, error) { return d, nil }}
	for _, tool := range tools {
		name, _, _ := strings.Cut(tool, "=")
		l.Tools = append(l.Tools, pin.Definition{Name: name, JSON: rawjson.String(tool)})
	}
	passed, err := s.Review(t.Context(), l)
	if err != nil {
		t.Error(err)
	}
	for _, d := range passed {
		shown = append(shown, d.JSON.Text())
	}
	return shown
}

func callable(t *testing.T, s pin.Server, name string) bool {
	t.Helper()
	check := s.Check(name)
	if err := s.Store.Do(t.Context(), check.Ops()...); err != nil {
		t.Fatal(err)
	}
	return check.Verdict(t.Context(), s.Store) == nil
}

func TestTheFirstListingIsTrustedOnlyForSoLong(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newServer(t)
		if !callable(t, s, "a") {
			t.Error("a tool is withheld before any was listed")
		}
		got := slices.Concat(list(t, s, false, "a=1"), list(t, s, false, "a=2", "b=1"))
		time.Sleep(defaults.FirstListing)
		if got = append(got, list(t, s, false, "c=1")...); !slices.Equal(got, []string{"a=1", "b=1"}) || callable(t, s, "d") {
			t.Errorf("the pages showed %q", got)
		}
	})
}

func TestListingsAtOnceAllSeeTheFirstTools(t *testing.T) {
	s := newServer(t)
	var listing sync.WaitGroup
	for range 8 {
		listing.Go(func() {
			if got := list(t, s, true, "a=1", "b=1", "c=1"); len(got) != 3 {
				t.Errorf("one listing showed %q", got)
			}
		})
	}
	listing.Wait()
}

func TestOnlyAnAcceptedDefinitionIsEverShownOrCalled(t *testing.T) {
	s, random := newServer(t), rand.New(rand.NewPCG(1, 2))
	list(t, s, true, "a=0")
	accepted, latest := map[string]bool{"a=0": true}, "a=0"
	for range 200 {
		if random.IntN(8) > 0 {
			latest = fmt.Sprint("a=", random.IntN(6))
			if shown := len(list(t, s, true, latest)) == 1; shown != accepted[latest] {
				t.Fatalf("%s is shown: %t", latest, shown)
			}
		} else {
			tools, _ := s.Tools(t.Context())
			change, err := s.Change(t.Context(), tools[0])
			if err != nil || change.After.Text() != latest || !accepted[latest] && !accepted[change.Before.Text()] {
				t.Fatalf("the change to %s is shown as %+v: %v", latest, change, err)
			}
			if _, err := s.Accept(t.Context(), tools[0].Previous, audit.Event{}); !errors.Is(err, pin.ErrNotListed) {
				t.Fatalf("accepting a definition that has been replaced: %v", err)
			}
			if _, err := s.Accept(t.Context(), tools[0].Digest, audit.Event{Time: time.Now()}); err != nil {
				t.Fatal(err)
			}
			accepted[latest] = true
		}
		if callable(t, s, "a") != accepted[latest] {
			t.Fatalf("%s can be called: %t", latest, !accepted[latest])
		}
	}
}
