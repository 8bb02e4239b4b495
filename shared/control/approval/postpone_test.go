package approval

import (
	"testing"
	"time"

	"github.com/hopgate/hopgate/shared/base/defaults"
)

func TestAPeerThatAlwaysAsksForASecondDoesNotUseUpTheTimer(t *testing.T) {
	const timerRuns = 500 // half of what the port allows
	now := time.Unix(2e9, 0)
	r := Record{Deadline: now.Add(defaults.MaxApprovalTimeout), Task: Task{ID: "t"}}
	r.approve(now)
	tries := 0
	for ; now.Before(r.Until); now = r.NotBefore {
		r.postpone(now, time.Second)
		tries++
	}
	if tries > timerRuns || now.Before(r.Deadline) {
		t.Errorf("the message was sent %d times, until %v before its deadline", tries, r.Deadline.Sub(now))
	}
}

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
