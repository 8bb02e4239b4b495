package integration

import (
	"crypto/rand"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/hopgate/hopgate/shared/base/rawjson"
)

// A peer is a scripted agent that remembers every call. Unless told otherwise
// it answers each with a new, completed task, and has no Agent Card.
type peer struct {
	*httptest.Server
	t    testing.TB
	open atomic.Int64 // connections

	mu     sync.Mutex
	script script
	pages  map[string]string // what GET serves, by path
	seen   []peerCall
}

type script func(http.ResponseWriter, peerCall)

type peerCall struct {
	*http.Request
	body rawjson.Value
}

func newPeer(t testing.TB) *peer {
	p := &peer{t: t, pages: map[string]string{}}
	p.script = func(w http.ResponseWriter, call peerCall) { call.answer(w, completedTask(rand.Text(), "Done")) }
	p.Server = httptest.NewUnstartedServer(p)
	p.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		p.open.Add(map[http.ConnState]int64{http.StateNew: 1, http.StateClosed: -1}[state])
	}
	p.Start()
	t.Cleanup(func() { retire(p.Server) })
	return p
}

func completedTask(id, text string) string {
	return fmt.Sprintf(`{"kind":"task","id":%q,"contextId":"c","status":{"state":"completed"},"artifacts":[{"artifactId":"a","parts":[%s]}]}`,
		id, textPart(text))
}

func (p *peer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	parsed, _ := rawjson.AdoptOwn(body) // absent unless it is JSON
	call := peerCall{r, parsed}
	p.mu.Lock()
	play, page := p.script, p.pages[r.URL.Path]
	isPage := page != "" || strings.Contains(r.URL.Path, "/.well-known/")
	if !isPage {
		p.seen = append(p.seen, call)
	}
	p.mu.Unlock()
	switch {
	case !isPage:
		play(w, call)
	case page == "":
		http.NotFound(w, r)
	default:
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, page)
	}
}

// answer writes a JSON-RPC result.
func (c peerCall) answer(w http.ResponseWriter, result string) {
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"result":%s}`, c.body.Get("id"), result)
}

func (p *peer) plays(s script) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.script = s
}

func (p *peer) answers(result string) {
	p.plays(func(w http.ResponseWriter, call peerCall) { call.answer(w, result) })
}

func (p *peer) serves(path, page string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.pages[path] = page
}

func (p *peer) calls() []peerCall {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.seen)
}

func (p *peer) last() peerCall {
	p.t.Helper()
	calls := p.calls()
	if len(calls) == 0 {
		p.t.Fatal("the peer was not called")
	}
	return calls[len(calls)-1]
}

func (p *peer) wantCalls(n int) {
	p.t.Helper()
	equal(p.t, "the number of calls at the peer", len(p.calls()), n)
}
