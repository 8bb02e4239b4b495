//go:build unix

package logtest

import (
	"syscall"
	"testing"
	"time"
)

// CPUTime returns what the process has used, which is steadier than the clock on a busy machine.
func CPUTime(t testing.TB) time.Duration {
	var usage syscall.Rusage
	check(t, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
