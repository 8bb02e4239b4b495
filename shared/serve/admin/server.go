package admin

import (
	"log/slog"
	"net/http"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/hop"
)

// Handler serves the admin API.
func (s *Service) Handler() http.Handler {
	mux := http.NewServeMux()
	for _, route := range Routes {
		mux.HandleFunc(route.Method+" "+route.Path, func(w http.ResponseWriter, r *http.Request) {
			by, err := s.operators.Authenticate(r.Context(), hop.Bearer(r.Header.Get("Authorization")))
			var out any
			if err == nil {
				out, err = route.serve(s, w, r.WithContext(IfMatch(r.Context(), strings.Trim(r.Header.Get("If-Match"), `"*`))), by)
			}
			respond(w, r, out, err)
		})
	}
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		respond(w, r, nil, refusal.RouteNotFound.New("the admin API has no such operation"))
	})
	return mux
}

// A Document is an output that is served as it is, not as JSON.
type Document struct {
	Type string
	Body []byte

	Next     string // where the next page starts; empty on the last
	Unsealed bool   // the sealer is behind, so the newest events are missing

	// Of an export.
	Cursor       string // where to go on from, even after the last page
	ArchivedFrom string // if earlier events are in the archive, the seq that includes them
}

const (
	nextHeader     = "X-Hopgate-Next"
	cursorHeader   = "X-Hopgate-Cursor"
	archivedHeader = "X-Hopgate-Archived-From"
	unsealedHeader = "X-Hopgate-Unsealed"
)

// A Failure is the error of an operation, as its client sees it.
type Failure struct {
	Code    string `json:"code"`
	Message string `json:"message"`
	Advice  string `json:"advice"`
}

func (f *Failure) Error() string { return f.Code + ": " + f.Message + ". " + f.Advice }

// Transient reports whether the failure is the gateway's own, or one that it says a retry can mend.
func (f *Failure) Transient() bool {
	kind := refusal.From(refusal.Stored{Code: f.Code}.Err())
	return kind.Retryable || kind.Status >= http.StatusInternalServerError
}

type failureBody struct {
	Error Failure `json:"error"`
}

func respond(w http.ResponseWriter, r *http.Request, out any, err error) {
	status := http.StatusOK
	if err != nil {
		refused := refusal.From(err)
		status, out = refused.Status, failureBody{Failure{refused.Code, refused.Detail, refused.Advice}}
		if status >= 500 {
			slog.ErrorContext(r.Context(), "admin", "route", r.Pattern, "code", refused.Code, "cause", refused.Cause)
		}
	}
	document, ok := out.(Document)
	if !ok {
		document.Type = "application/json"
		document.Body, _ = json.Marshal(out, json.Deterministic(true), jsontext.AllowInvalidUTF8(true)) // outputs are plain data
	}
	header := w.Header()
	header.Set("Content-Type", document.Type)
	header.Set("Cache-Control", "no-store")
	places := map[string]string{nextHeader: document.Next, cursorHeader: document.Cursor, archivedHeader: document.ArchivedFrom}
	for name, value := range places {
		if value != "" {
			header.Set(name, value)
		}
	}
	if document.Unsealed {
		header.Set(unsealedHeader, "true")
	}
	w.WriteHeader(status)
	_, _ = w.Write(document.Body) // an operator who has left is told nothing
}
