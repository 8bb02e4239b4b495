package sse_test

import (
	"strconv"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/hopgate/hopgate/shared/base/sse"
)

func TestAStreamCutAnywhereResumesAfterItsLastWholeEvent(t *testing.T) {
	const stream = "id: 0\r\nretry: 250\r\ndata:\r\n\r\nid: 1\ndata: {\"n\":1}\n\n: beat\n\nid: 2\ndata: {\"n\":\ndata: 2}\n\n"
	for cut := strings.Index(stream, "id: 1"); cut <= len(stream); cut++ {
		var at sse.Position
		whole := 0
		for _, err := range sse.ReadResumable(iotest.OneByteReader(strings.NewReader(stream[:cut])), nil, &at) {
			if err == nil {
				whole++
			}
		}
		if want := (sse.Position{ID: strconv.Itoa(whole), Retry: 250 * time.Millisecond}); at != want {
			t.Errorf("cut after %q, it is at %+v; want %+v", stream[:cut], at, want)
		}
	}
}
