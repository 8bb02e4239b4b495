package pebblestore

import (
	"fmt"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/hopgate/hopgate/shared/base/defaults"
)

// A disk refuses writes while it is nearly full. Stopping short lets the work
// in hand finish, and writes resume when there is room. A disk that fills all
// the same stalls; see [patientFS].
type disk struct {
	dir   string
	usage func(dir string) (vfs.DiskUsage, error)
	exit  func(format string, args ...any) // ends the process

	looked atomic.Int64 // Unix nanoseconds
	full   atomic.Bool

	serving  atomic.Bool   // between opening and closing
	stalled  atomic.Int64  // writes to files that are waiting for room
	applying atomic.Int64  // commits that are inside Pebble, and cannot give up
	giveUp   chan struct{} // a stalled write sends on it to fail each commit that is waiting
}

const lookEvery = 100 * time.Millisecond

func (d *disk) check(now time.Time) error {
	if last := d.looked.Load(); time.Duration(now.UnixNano()-last).Abs() >= lookEvery && d.looked.CompareAndSwap(last, now.UnixNano()) {
		usage, err := d.usage(d.dir)
		d.full.Store(err == nil && usage.AvailBytes < min(defaults.MinFreeDisk, usage.TotalBytes/4))
	}
	if d.full.Load() || d.stalled.Load() > 0 {
		return d.refusal()
	}
	return nil
}

func (d *disk) refusal() error {
	return fmt.Errorf("the disk that holds %s is full or nearly full; free some space", d.dir)
}
