package function

import (
	"os"
	"runtime/debug"

	"github.com/aws/aws-lambda-go/lambdacontext"
)

// Lambda ends a function that outgrows its memory, so the hop's outcome would be
// lost with it. The rig's tests hold these figures to what the functions really take.
const (
	outsideHeap = 56 << 20 // the binary's own pages, what Lambda runs beside it, and a margin
	spentAtRest = 48 << 20 // by the process and its request, before there is a reply
	replyCopies = 5        // held at once, as a reply is translated, screened and kept for retries
)

// LargestReply returns the most bytes of a reply, or of one event, that a function
// with the given memory holds. At Lambda's least, 128 MB, that is the default limit on a reply.
func LargestReply(memoryMB int) int64 {
	return (int64(memoryMB)<<20 - spentAtRest) / replyCopies &^ (1<<20 - 1)
}

// limitMemory has Go collect before the function's memory runs out, where it would
// otherwise let the heap grow to twice what is live. It returns the largest reply,
// or zero if Lambda has not said how much memory there is.
func limitMemory() (largestReply int64) {
	memoryMB := lambdacontext.MemoryLimitInMB
	if memoryMB == 0 {
		return 0
	}
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(int64(memoryMB)<<20 - outsideHeap)
	}
	return LargestReply(memoryMB)
}
