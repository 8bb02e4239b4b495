//go:build aws && linux

package rig_test

import (
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/deploy/aws/function"
)

// The rig reports a function that has used more than its memory.
func wantNoViolations(t *testing.T) {
	t.Helper()
	if err := shared.TakeViolations(); err != nil {
		t.Error(err)
	}
}

// replies has the peer answer with a task of the given parts, with no declared length.
func (w *world) replies(parts string) {
	w.peer = func(rw http.ResponseWriter, r *http.Request) {
		form := `{"jsonrpc":"2.0","id":1,"result":{"kind":"task","id":"%s","contextId":"c","status":{"state":"completed"},"artifacts":[{"artifactId":"a","parts":[%s]}]}}`
		if r.Header.Get("Accept") == "text/event-stream" {
			rw.Header().Set("Content-Type", "text/event-stream")
			form = "data: " + form + "\n\n"
		}
		fmt.Fprintf(rw, form, rand.Text(), parts)
	}
}

// filled returns open, as many of piece as bring it close to size, and end.
func filled(size int64, open, piece, end string) string {
	return open + strings.Repeat(piece, (int(size)-1000)/len(piece)) + end
}

const textPart, addressAtEnd = `{"kind":"text","text":"`, ` jo@example.com"}`

func TestTheSmallestFunctionTranslatesRedactsAndKeepsTheLargestDefaultReply(t *testing.T) {
	const size = defaults.MaxBodyBytes
	w := worldNamed(t, "w"+rand.Text(), "{scheme: NONE}", "pii: {action: REDACT}")
	for name, parts := range map[string]string{
		"one text":   filled(size, textPart, "word ", addressAtEnd),
		"many parts": filled(size, "", textPart+`word"},`, textPart+addressAtEnd),
	} {
		w.replies(parts)
		key := rand.Text()
		for _, call := range [][2]string{{"SendMessage", key}, {"SendMessage", key}, {"SendStreamingMessage", rand.Text()}} { // the second is a retry
			request := must(http.NewRequestWithContext(t.Context(), http.MethodPost, shared.URL()+"/a2a/researcher", strings.NewReader(
				`{"jsonrpc":"2.0","id":1,"method":"`+call[0]+
					`","params":{"message":{"messageId":"m","role":"ROLE_USER","parts":[{"text":"Hello"}]}}}`)))(t)
			request.Header = http.Header{"Authorization": {"Bearer " + w.key}, "A2a-Version": {"1.0"}, "Idempotency-Key": {call[1]}}
			response, err := http.DefaultClient.Do(request)
			if err != nil {
				t.Fatal(err)
			}
			got := string(must(io.ReadAll(response.Body))(t))
			response.Body.Close()
			if len(got) < size/3 || !strings.Contains(got, "TASK_STATE_COMPLETED") || strings.Contains(got, "jo@example.com") {
				t.Errorf("%s, %s: got %d bytes, %.300s", name, call[0], len(got), got)
			}
		}
	}
	wantNoViolations(t)
}

func TestWhatAFunctionHasNoMemoryForIsRefusedWhateverTheWorkspaceAllows(t *testing.T) {
	const generous, refused = "response-limits: {max-body-bytes: 67108864, max-stream-bytes: 188743680}", "memory-mb"
	w := worldNamed(t, "w"+rand.Text(), "{scheme: NONE}", generous, "pii: {action: REDACT}")
	w.replies(filled(64<<20, textPart, "word ", addressAtEnd))
	w.send(502, refused)
	w.post(streamPath, helloStream, "", 200, refused)
	w.post("/a2a/researcher", helloStream, "", 200, refused)

	w.replies(filled(function.LargestReply(256), textPart, "word ", addressAtEnd))
	w.post(streamPath, helloStream, "", 200, `"completed"`)

	// A stream of small events can be any length, unless it is all held.
	long := func(rw http.ResponseWriter, _ *http.Request) {
		const event = `data: {"jsonrpc":"2.0","id":1,"result":{"kind":"status-update","taskId":"t","contextId":"c","status":{"state":%q},"final":%t,"metadata":{"a":%q}}}` +
			"\n\n"
		rw.Header().Set("Content-Type", "text/event-stream")
		for range 48 {
			fmt.Fprintf(rw, event, "working", false, filled(1<<20, "", "word ", ""))
		}
		fmt.Fprintf(rw, event, "completed", true, "")
	}
	w.peer = long
	w.post("/a2a/researcher", helloStream, "", 200, `"completed"`)
	w = worldNamed(t, "w"+rand.Text(), "{scheme: NONE}", generous, "pii: {action: BLOCK, hold-bytes: 67108864, hold-characters: 67108864}")
	w.peer = long
	w.post("/a2a/researcher", helloStream, "", 200, refused)
	wantNoViolations(t)
}
