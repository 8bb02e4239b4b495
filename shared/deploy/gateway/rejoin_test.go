package gateway_test

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/control/approval"
	"github.com/hopgate/hopgate/shared/port/store"
)

// expiring is a store in which a message's earlier approval lasts for one read.
type expiring struct {
	store.Store
	expired atomic.Bool
}

func (s *expiring) Do(ctx context.Context, ops ...store.Op) error {
	err := s.Store.Do(ctx, ops...)
	for _, op := range ops {
		if get, ok := op.(*store.Get); ok && strings.HasPrefix(get.Partition, approval.Space.Partition("same#")) {
			get.Found = !s.expired.Swap(true)
		}
	}
	return err
}

func TestARetryWhoseApprovalHasJustExpiredStillMeetsItsLimits(t *testing.T) {
	for code, c := range map[string]struct{ settings, envelope string }{
		"A2A_CALL_CAP_EXCEEDED": {settings: "caps: {daily: 1},"},
		"DEADLINE_EXCEEDED":     {envelope: `{"deadline":"2020-01-01T00:00:00Z"}`},
	} {
		f := start(t)
		f.apply(c.settings + fmt.Sprintf(`approval: {required-skills: [refund], approvers: [{id: ops, webhook: %q}]},`, f.peer.URL))
		f.store.Store = &expiring{Store: f.store.Store}
		g := f.instance()
		f.want(g, "", 200, "task") // all that the cap allows
		body := rawjson.MustParse(hello).With(rawjson.MustParse(`{"blocking":false}`), "params",
			"configuration").With(rawjson.MustParse(`{"skill":"refund"}`), "params", "metadata").
			With(rawjson.MustParse(c.envelope), "params", "metadata", "delegation")
		for _, want := range []string{"A2A_APPROVAL_PENDING", code} {
			if got := f.post(g, "message:send", body.String(), "").Body.String(); !strings.Contains(got, want) {
				t.Errorf("got %s; want %s", got, want)
			}
		}
	}
}
