package sealer_test

import (
	"strings"
	"testing"
	"time"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/audit/search"
	"github.com/hopgate/hopgate/shared/audit/signedlog"
	"github.com/hopgate/hopgate/shared/audit/signedlog/logtest"
	"github.com/hopgate/hopgate/shared/deploy/aws/sealer"
	"github.com/hopgate/hopgate/shared/port/porttest"
	"github.com/hopgate/hopgate/shared/port/store"
)

func TestADamagedChainDoesNotStopTheUpkeepOfOthers(t *testing.T) {
	s, old := porttest.Store(t), time.Now().Add(-time.Hour)
	err := s.Do(t.Context(),
		&store.Put{Key: signedlog.Space.Key("links#broken", "1"), Value: []byte("damaged")},
		audit.Record(audit.Event{Type: audit.KeyCreated, Time: old, Workspace: "broken"}),
		audit.Record(audit.Event{Type: audit.HopIntent, Time: old, Workspace: "acme", Hop: audit.Hop{HopID: audit.NewID(old)}}))
	if err != nil {
		t.Fatal(err)
	}
	err = sealer.Scheduled(t.Context(), signedlog.NewSealer(s, porttest.Keys(t), search.NewIndexer(s), signedlog.Hooks{}), s, nil)
	if err == nil || !strings.Contains(err.Error(), `"broken"`) {
		t.Errorf("Scheduled = %v, want the damage", err)
	}
	if events := logtest.Events(t, s, "acme"); len(events) != 2 || events[1].ErrorCode != audit.OutcomeUnknown {
		t.Errorf("events = %+v, want the intent and its unknown outcome", events)
	}
}
