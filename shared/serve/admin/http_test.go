package admin_test

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/hopgate/hopgate/shared/port/porttest"
	"github.com/hopgate/hopgate/shared/serve/admin"
)

// direct is a transport to a handler in this process.
type direct func(http.ResponseWriter, *http.Request)

func (serve direct) RoundTrip(r *http.Request) (*http.Response, error) {
	answer := httptest.NewRecorder()
	serve(answer, r)
	return answer.Result(), nil
}

func clientOf(serve direct) admin.Client {
	return admin.Client{URL: "https://gateway.example", Token: rootToken, HTTP: &http.Client{Transport: serve}}
}

func get(api http.Handler, path, query string) *httptest.ResponseRecorder {
	r, answer := httptest.NewRequest(http.MethodGet, strings.Replace(path, "{workspace}", "acme", 1), nil), httptest.NewRecorder()
	r.URL.RawQuery = query
	r.Header.Set("Authorization", "Bearer "+rootToken)
	api.ServeHTTP(answer, r)
	return answer
}

func TestABadParameterIsNamedAndNeverDropped(t *testing.T) {
	api := start(t, porttest.Store(t), 1).Handler()
	for query, want := range map[string]string{
		"session=50%": "percent-encode", "session=a;b": "percent-encode",
		"agent=a&agent=b": "agent: give it once", "agent=%ff": "agent: give at most",
		"sesion=": `no parameter \"sesion\"`, "limit=x": "limit: give a JSON integer",
		"limit=null": "limit: give a JSON integer", "wait=1": "wait: give a JSON boolean",
		"since=yesterday": "since: give an RFC 3339 time", "decision=maybe": `"decision: \"maybe\" is not known`,
	} {
		if got := get(api, admin.ListHops.Path, query); got.Code != http.StatusBadRequest || !strings.Contains(got.Body.String(), want) {
			t.Errorf("%s: got %d %s; want %s", query, got.Code, got.Body, want)
		}
	}
	for _, route := range admin.Routes {
		if _, paged := route.In.FieldByName("Limit"); paged && get(api, route.Path, "limit=-1").Code != http.StatusBadRequest {
			t.Errorf("%s ignores its limit", route.Path)
		}
	}
}

func TestAnAnswerFromSomethingElseIsNotTakenForSuccess(t *testing.T) {
	for want, serve := range map[string]direct{
		"redirects to https://other.example": func(w http.ResponseWriter, r *http.Request) {
			if r.Method == http.MethodPost {
				http.Redirect(w, r, "https://other.example/", http.StatusMovedPermanently)
				return
			}
			_, _ = w.Write([]byte(`{"items":[]}`))
		},
		"not as a gateway would": func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("<html>Sign in</html>")) },
	} {
		_, err := admin.CreateKey.Call(t.Context(), clientOf(serve), admin.NewKey{Named: admin.Named{Workspace: "acme", ID: "k"}})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v; want %q", err, want)
		}
	}
}

func FuzzANameReachesOnlyItsOwnRoute(f *testing.F) {
	for _, name := range []string{"researcher", "..", ".", "", "../..", "a/b", "%2e%2e", "{id}", "a?b#c"} {
		f.Add(name)
	}
	f.Fuzz(func(t *testing.T, name string) {
		mux := http.NewServeMux()
		mux.HandleFunc(admin.SuspendAgent.Path, func(_ http.ResponseWriter, r *http.Request) {
			if got := []string{r.PathValue("workspace"), r.PathValue("id")}; got[0] != name || got[1] != name {
				t.Errorf("%q arrived as %q", name, got)
			}
		})
		_, _ = admin.SuspendAgent.Call(t.Context(), clientOf(func(_ http.ResponseWriter, r *http.Request) {
			answer := httptest.NewRecorder()
			if mux.ServeHTTP(answer, r); answer.Header().Get("Location") != "" {
				t.Errorf("%q leads to %s", name, answer.Header().Get("Location"))
			}
		}), admin.Named{Workspace: name, ID: name})
	})
}

func FuzzAListAnswersItsWholeQueryOrRefusesIt(f *testing.F) {
	for _, query := range []string{
		"", "from=a3&limit=2", "from=n9&decision=denied&since=2030-01-01T00:00:00Z", "from=01KDY6V2T1B7Q0M9W3X5Z8C4RE", "session=%00&limit=1e1",
	} {
		f.Add(query)
	}
	api := start(f, porttest.Store(f), 6).Handler()
	f.Fuzz(func(t *testing.T, encoded string) {
		query, err := url.ParseQuery(encoded)
		if query.Has("wait") { // this deployment has no sealer to wait for
			return
		}
		for _, route := range admin.Routes {
			if _, paged := route.In.FieldByName("From"); paged && route.Method == http.MethodGet && route.Path != admin.Export.Path {
				if got := get(api, route.Path, encoded); got.Code != http.StatusBadRequest && (got.Code != http.StatusOK || err != nil) {
					t.Errorf("%s: %d %s", route.Path, got.Code, got.Body)
				}
			}
		}
		var page admin.Page[admin.AgentInfo]
		if got := get(api, admin.ListAgents.Path, encoded); got.Code != http.StatusOK || json.Unmarshal(got.Body.Bytes(), &page) != nil {
			return
		}
		want := slices.DeleteFunc([]string{"a0", "a1", "a2", "a3", "a4", "a5"}, func(id string) bool { return id < query.Get("from") })
		if limit, _ := strconv.Atoi(strings.TrimSpace(query.Get("limit"))); limit > 0 {
			want = want[:min(len(want), limit+1)]
		}
		var listed []string
		for _, agent := range page.Items {
			listed = append(listed, agent.ID)
		}
		if got := strings.Fields(strings.Join(listed, " ") + " " + page.Next); !slices.Equal(got, want) {
			t.Errorf("the page and its next are %v; want %v", got, want)
		}
	})
}
