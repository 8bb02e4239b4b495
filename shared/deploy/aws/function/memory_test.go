package function_test

import (
	"testing"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/deploy/aws/function"
)

// The manual gives these figures.
func TestTheLargestReplyGrowsWithMemoryFromTheDefaultLimit(t *testing.T) {
	for memoryMB, want := range map[int]int64{128: defaults.MaxBodyBytes, 256: 41 << 20, 368: 64 << 20} {
		if got := function.LargestReply(memoryMB); got != want {
			t.Errorf("LargestReply(%d) = %d; want %d", memoryMB, got, want)
		}
	}
}
