package api

import (
	"io"
	"log/slog"
	"net/http"
	"strconv"
	"time"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/protocol/a2a"
)

func writeJSON(w http.ResponseWriter, status int, body rawjson.Value) {
	header := w.Header()
	header["Content-Type"] = []string{"application/json"}
	header["Content-Length"] = []string{strconv.Itoa(body.Len())}
	limitWrite(w)
	w.WriteHeader(status)
	_, _ = io.WriteString(w, body.String()) // the outcome is recorded; a caller that has left is told nothing
}

// limitWrite keeps a caller that has stopped reading from holding the gateway.
// On Lambda the adapter does the same.
func limitWrite(w http.ResponseWriter) {
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(defaults.WriteTimeout))
}

func setRefusalHeaders(w http.ResponseWriter, refused *refusal.Error, status int) {
	if refused.RetryAfter > 0 {
		w.Header().Set("Retry-After", strconv.Itoa(refused.RetrySeconds()))
	}
	if status == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", "Bearer")
	}
}

// writeError refuses a request that is not a hop.
func writeError(w http.ResponseWriter, r *http.Request, err error) {
	refused := refusal.From(err)
	if refused.Cause != nil {
		slog.ErrorContext(r.Context(), "request", "route", r.Pattern, "code", refused.Code, "cause", refused.Cause)
	}
	setRefusalHeaders(w, refused, refused.Status)
	writeJSON(w, refused.Status, a2a.Refuse(a2a.Request{}, refused, "").Body)
}
