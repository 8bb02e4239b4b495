// Package retention says how long a workspace keeps its audit events.
package retention

import (
	"time"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/field"
)

// Settings is a workspace's audit block.
type Settings struct {
	Days int `json:"retention-days,omitzero"` // zero keeps events for ever, in the archive if there is one
}

// Validate reports a retention that cannot be honoured.
func (s Settings) Validate() error {
	if s.Days != 0 && (s.Days < defaults.MinRetentionDays || s.Days > defaults.MaxRetentionDays) {
		return field.Errorf("retention-days", "is %d; use %d to %d, or leave it out to keep events for ever",
			s.Days, defaults.MinRetentionDays, defaults.MaxRetentionDays)
	}
	return nil
}

// Cutoff returns the time before which events are to go, or the zero time. It
// moves hourly, because each prune is itself an event.
func (s Settings) Cutoff(now time.Time) time.Time {
	if s.Days == 0 {
		return time.Time{}
	}
	return now.Add(-time.Duration(s.Days) * 24 * time.Hour).Truncate(time.Hour)
}
