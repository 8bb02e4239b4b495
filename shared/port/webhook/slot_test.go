package webhook_test

import (
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/port/porttest"
	"github.com/hopgate/hopgate/shared/port/webhook"
)

func TestSlotsAreSharedByWorkspaceAndHost(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := porttest.Store(t)
		takeAll := func(workspace, address string) (releases []func()) {
			for {
				release, err := webhook.Reserve(t.Context(), s, workspace, fmt.Sprint(address, len(releases)))
				if errors.Is(err, webhook.ErrBusy) {
					return releases
				} else if err != nil {
					t.Fatal(err)
				}
				releases = append(releases, release)
			}
		}
		want := func(what string, got []func(), least, most int) {
			t.Helper()
			if len(got) < least || len(got) > most {
				t.Fatalf("%s: %d slots; want %d to %d", what, len(got), least, most)
			}
		}
		const all = defaults.WebhookHostSlots
		first := takeAll("one", "https://hung.example/")
		want("one host", first, all, all)
		want("another workspace", takeAll("two", "https://hung.example/"), all, all)
		want("another host", takeAll("one", "https://well.example/"), all/4, all)
		first[0]()
		want("after a release", takeAll("one", "https://hung.example/"), 1, 1)

		time.Sleep(time.Minute)
		want("after their holders died", takeAll("one", "https://hung.example/"), all, all)
		first[1]()
		want("after a late release", takeAll("one", "https://hung.example/"), 0, 0)
	})
}
