package gateway_test

import (
	"strings"
	"testing"
)

func TestAReplyOrEventIsRefusedOnlyIfTheProcessHasNoMemoryForIt(t *testing.T) {
	const largest = 100_000
	inWorld(t, func(w *world) {
		w.gateway.Pipeline.Peers.Largest = largest
		for size, code := range map[int]string{largest - 1000: "", largest: "A2A_RESPONSE_TOO_LARGE"} {
			w.text = strings.Repeat(" ", size)
			_, finish := w.openStream(message("message/stream", "streamed"+code, "work", ""))
			for name, got := range map[string]answer{"an event": finish(), "a reply": w.call(message("message/send", "sent"+code, "work", ""))} {
				if got.code() != code || code != "" && !strings.Contains(string(got), "memory-mb") {
					w.Errorf("%s of %d bytes: got %.600s", name, size, got)
				}
			}
		}
	})
}
