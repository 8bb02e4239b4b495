package peer_test

import (
	"errors"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/hopgate/hopgate/shared/protocol/peer"
)

func TestEveryStatusSaysWhetherTheCallWasTakenAndWhetherToRetry(t *testing.T) {
	comeBack, unknown := []int{408, 421, 423, 425, 429, 503, 529}, []int{302, 303, 424}
	for status := 300; status <= 999; status++ {
		passing := slices.Contains(comeBack, status)
		taken := slices.Contains(unknown, status) || status >= 500 && !passing && !slices.Contains([]int{501, 505, 511}, status)
		retry := passing || taken && status >= 400
		got := peer.StatusRefusal(status, nil, time.Now())
		if errors.Is(got, peer.ErrNotTaken) == taken || got.Retryable != retry || got.RetryAfter != 0 {
			t.Errorf("%d: %v, because %v; want taken %v, retryable %v", status, got, got.Cause, taken, retry)
		}
	}
}

func TestAWaitIsPassedOnWhereARetryCanHelp(t *testing.T) {
	now := time.Unix(2e9, 0)
	for _, c := range []struct {
		status int
		header string
		want   time.Duration
	}{
		{429, "7", 7 * time.Second},
		{503, now.Add(time.Minute).UTC().Format(http.TimeFormat), time.Minute},
		{503, "99999999999", 24 * time.Hour},
		{503, "soon", 0},
		{500, "7", 7 * time.Second},
		{413, "7", 7 * time.Second},
		{404, "7", 0},
	} {
		got := peer.StatusRefusal(c.status, http.Header{"Retry-After": {c.header}}, now)
		if got.RetryAfter != c.want || c.want > 0 && !got.Retryable {
			t.Errorf("%d with %q: %v after %v; want %v", c.status, c.header, got, got.RetryAfter, c.want)
		}
	}
}
