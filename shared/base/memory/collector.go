package memory

import (
	"runtime/debug"
	"sync"
)

// Go lets its heap grow in proportion to what was live at the last collection, so
// one large body would make room for the remains of several more. A body holds no
// pointers, and costs the collector nothing to look at. So while a large one is
// in hand, the process collects sooner.
const (
	largeBytes     = 4 << 20
	largeGCPercent = 25
)

var collector struct {
	sync.Mutex
	large        int // claims, in all pools
	usualPercent int
}

// tuneCollector is told of each change in a claim's size.
func tuneCollector(before, after int64) {
	if (before >= largeBytes) == (after >= largeBytes) {
		return
	}
	collector.Lock()
	defer collector.Unlock()
	if after >= largeBytes {
		if collector.large++; collector.large == 1 {
			collector.usualPercent = debug.SetGCPercent(largeGCPercent)
		}
	} else if collector.large--; collector.large == 0 {
		debug.SetGCPercent(collector.usualPercent)
	}
}
