package api

import (
	"io"
	"net/http"
	"time"

	"github.com/hopgate/hopgate/shared/base/defaults"
)

// Drain reads and discards what is left of a large body once it has been
// answered. Many clients send all of a body before they read anything, and would
// see a broken pipe in place of a refusal. It is for a long-lived process; API
// Gateway has the whole body before a function runs.
func Drain(next http.Handler) http.Handler {
	const drainedByServer = 256 << 10 // net/http does as much itself
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body := r.Body
		next.ServeHTTP(w, r)
		if r.ContentLength >= 0 && r.ContentLength < drainedByServer || r.Header.Get("Expect") != "" { // such a client listens first
			return
		}
		control := http.NewResponseController(w)
		if control.Flush() == nil && control.SetReadDeadline(time.Now().Add(defaults.DrainTimeout)) == nil {
			_, _ = io.CopyN(io.Discard, body, defaults.MaxDrainBytes) // the answer has gone out either way
		}
	})
}
