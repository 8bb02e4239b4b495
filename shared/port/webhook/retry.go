package webhook

import (
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/hopgate/hopgate/shared/base/backoff"
	"github.com/hopgate/hopgate/shared/base/defaults"
)

// Backoff returns the wait after the given number of failed tries, from 1.
// Jitter, from 0 to 1 as rand.Float64 gives it, takes off up to half.
func Backoff(failures int, jitter float64) time.Duration {
	wait := backoff.Schedule{First: defaults.WebhookFirstRetry, Longest: defaults.WebhookLastRetry}.Delay(failures)
	return wait - time.Duration(jitter*float64(wait/2))
}

// RetryAfter reads a Retry-After header, in seconds or as a date. It returns
// zero for one that is absent, past or unreadable. The wait can be years, so
// the caller bounds it.
func RetryAfter(value string, now time.Time) time.Duration {
	if strings.Trim(value, "0123456789") == "" {
		seconds, _ := strconv.ParseUint(value, 10, 32) // the largest, if it is too large
		return time.Duration(seconds) * time.Second
	}
	if at, err := http.ParseTime(value); err == nil {
		return max(at.Sub(now), 0)
	}
	return 0
}
