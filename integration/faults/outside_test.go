package faults

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/hopgate/hopgate/shared/base/rawjson"
)

// large makes a body too large for a store item.
var large = strings.Repeat(" and so on", 1000)

// A message is one that a peer got. The task that it began has its number.
type message struct {
	path   string
	header http.Header
	params rawjson.Value
	tokens int64 // that its task may spend, or has spent
}

func (m message) skill() string {
	return cmp.Or(m.params.Get("metadata", "skill"), m.params.Get("name")).Text()
}

// outside serves the peers, the approver's webhook and the caller's.
func (w *world) outside() http.Handler {
	return http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		data, _ := io.ReadAll(r.Body)
		body, _ := rawjson.AdoptOwn(data) // absent unless it is JSON
		w.wantNone("a post to "+r.URL.Path, string(data), callersPII, peersPII)
		switch {
		case r.Method == http.MethodGet: // for a card
			http.NotFound(rw, r)
		case r.URL.Path == "/approver":
			w.links <- body.Get("url").Text()
		case r.URL.Path == "/webhook":
			rw.WriteHeader(w.takePush(body))
		default:
			w.servePeer(rw, r, body)
		}
	})
}

func (w *world) takePush(body rawjson.Value) (status int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.refusals--; w.refusals >= 0 {
		return http.StatusServiceUnavailable
	}
	w.pushed = append(w.pushed, body.String())
	return http.StatusOK
}

func (w *world) servePeer(rw http.ResponseWriter, r *http.Request, call rawjson.Value) {
	results := w.work(r, call.Get("method").Text(), call.Get("params"))
	form := `{"jsonrpc":"2.0","id":%s,"result":%s}`
	if len(results) > 1 {
		rw.Header().Set("Content-Type", "text/event-stream")
		form = "data: " + form + "\n\n"
	}
	for _, result := range results {
		if result == toolProgress {
			fmt.Fprintf(rw, "data: %s\n\n", result)
			continue
		}
		fmt.Fprintf(rw, form, call.Get("id"), result)
	}
}

// spent is what a task reports when it is asked for, and so completes.
const spent = 10

func (w *world) work(r *http.Request, method string, params rawjson.Value) []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.checkIntent(r.Header.Get("X-Trace-Id"))
	if got, want := r.Header.Get("Authorization"), "Bearer credential"+r.URL.Path; got != want {
		w.Errorf("the peer got %q with its endpoint; want %q", got, want)
	}
	switch {
	case strings.HasPrefix(method, "tools/"):
		return w.workAsTool(r, method, params)
	case method == "tasks/get":
		n, _ := strconv.Atoi(strings.TrimPrefix(params.Get("id").Text(), "t"))
		w.messages[n].tokens = spent
		return []string{task(n, "completed", "Done")}
	case !strings.HasPrefix(method, "message/"):
		return []string{params.String()}
	}
	n := len(w.messages)
	tokens, _ := params.Get("metadata", "delegation", "budget", "tokens").Int()
	w.messages = append(w.messages, message{r.URL.Path, r.Header, params, tokens})
	w.checkBudget()
	if method == "message/send" {
		return []string{task(n, "working", large)}
	}
	chunk := `{"kind":"artifact-update","taskId":"t%d","contextId":"c","append":true,"artifact":{"artifactId":"b","parts":[{"kind":"text","text":%q}]}}`
	return []string{
		task(n, "working", ""), fmt.Sprintf(chunk, n, "Ask "+peersPII[:9]), fmt.Sprintf(chunk, n, peersPII[9:]+" today"),
		fmt.Sprintf(`{"kind":"status-update","taskId":"t%d","contextId":"c","status":{"state":"completed"},"final":true}`, n),
	}
}

func task(n int, state, text string) string {
	return fmt.Sprintf(`{"kind":"task","id":"t%d","contextId":"c","status":{"state":%q},"metadata":{"delegation":{"usage":{"tokens":%d}}},`+
		`"artifacts":[{"artifactId":"a","parts":[{"kind":"text","text":"For %s: %s"}]}]}`, n, state, spent, peersPII, text)
}

// received returns the messages that peers have got for a skill.
func (w *world) received(skill string) []message {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(w.messages), func(m message) bool { return !strings.HasPrefix(m.skill(), skill) })
}
