package approval

import (
	"testing"
	"time"
)

func TestAnApprovalLastsThroughItsPeersWaitButNotForever(t *testing.T) {
	now := time.Unix(2e9, 0)
	for wait, want := range map[time.Duration]time.Duration{
		time.Minute:    15 * time.Minute,
		time.Hour:      61 * time.Minute,
		24 * time.Hour: 15 * time.Minute,
	} {
		r := Record{Deadline: now}
		r.approve(now)
		if r.postpone(now, wait); r.Until.Sub(now) != want || r.NotBefore.Sub(now) != wait {
			t.Errorf("after a wait of %v it lasts %v, from %v; want %v", wait, r.Until.Sub(now), r.NotBefore.Sub(now), want)
		}
	}
}
