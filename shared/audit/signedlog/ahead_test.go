package signedlog_test

import (
	"testing"
	"time"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/audit/signedlog"
	"github.com/hopgate/hopgate/shared/port/store"
)

func TestEventsFromTheFutureAreSealedOnceAndDoNotSlowSealing(t *testing.T) {
	r := newRig(t)
	var future []store.Item
	for day := range 20 {
		future = append(future, r.put(audit.Record(r.event(acme, time.Now().AddDate(0, 0, 1+day*day))))...)
	}
	r.seal(future)
	for i := range 50 {
		r.seal(r.put(audit.Record(r.event(acme, time.Now().Add(time.Duration(i-60)*time.Second)))))
	}
	counted, reads := r.countingStore()
	r.ok(newSealer(counted, r.signer, signedlog.Hooks{}).Seal(t.Context(), r.record(acme, 5)))
	if reads.Load() != 5 {
		t.Errorf("read %d items, want which key signs, that key, the deployment's ID, and the head before and after", reads.Load())
	}
	for i := range future {
		r.seal(future[i : i+1])
	}
	r.checkSettled()
}
