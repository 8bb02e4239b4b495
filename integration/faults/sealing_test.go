//go:build aws && linux

package faults

import (
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/hopgate/hopgate/integration/rig"
	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/audit/signedlog/logtest"
	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/port/store"
)

// sealing has the sealer's function take a batch from the stream, sweep up an
// outcome that the stream never brings, and close a hop that died long ago.
var sealing = scenario{"sealing", redact, func(w *world) {
	d := w.deployment.(*onRig)
	table, _ := d.backEnd()
	record := func(kind audit.Type, hop string, at time.Time, status int) {
		event := audit.Event{Type: kind, Time: at, Workspace: "acme"}
		event.HopID, event.Status = hop, status
		put := audit.Record(event)
		w.must(table.Do(w.running, put))
		witness(w, []*store.Put{put})
	}
	longAgo := time.Now().Add(-defaults.LongestHop - time.Minute)
	dead, slow := audit.NewID(longAgo), audit.NewID(longAgo)
	record(audit.HopIntent, dead, longAgo, 0)
	record(audit.HopIntent, slow, longAgo, 0)
	w.must(d.rig.DeliverStream(w.running))
	record(audit.HopResult, slow, time.Now(), 200)

	sweep := func() error {
		_, err := d.rig.Function("sealer").Invoke([]byte(rig.ScheduledEvent))
		return err
	}
	if sweep() != nil { // the next minute's must finish the work
		w.heal()
		w.must(sweep())
	}
	w.checkOutcomes(table)
	d.checkCopies(string(logtest.Export(w.T, table, "acme")))
}}

// checkCopies wants each checkpoint of an export in the locked bucket.
func (d *onRig) checkCopies(export string) {
	bucket := d.rig.Output("Checkpoints")
	copies, err := s3.NewFromConfig(d.rig.Moto.Config()).ListObjectsV2(d.running, &s3.ListObjectsV2Input{
		Bucket: &bucket, Prefix: new("checkpoints/acme/"),
	})
	d.must(err)
	if got, want := len(copies.Contents), strings.Count(export, `"type":"checkpoint"`); got != want {
		d.Errorf("the bucket has %d of the chain's %d checkpoints", got, want)
	}
}
