package integration

import (
	"bufio"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/hopgate/hopgate/shared/base/rawjson"
)

// Cases in which a gateway is apt to come between a stock client and its agent.

func TestTheCardNamesThePublicURLWhateverTheRequestOrThePeerSays(t *testing.T) {
	t.Parallel()
	w := worldOn(t, startProcess(t, t.TempDir(), "--public-url", "https://gateway.example/prod"))
	w.apply("agents: [{id: researcher, endpoint: $PEER/a2a/tock}]")
	w.peer.serves("/a2a/tock/.well-known/agent-card.json",
		`{"name":"Tock","supportedInterfaces":[{"url":"http://tock.svc:8080/a2a/tock","protocolBinding":"JSONRPC","protocolVersion":"1.0"}]}`)
	r := w.card("", header("X-Forwarded-Proto", "http"), header("Forwarded", "proto=http;host=elsewhere.example")).ok()
	urls := []string{r.get("url").Text()}
	for i := range r.get("supportedInterfaces").Elements() {
		urls = append(urls, i.Get("url").Text())
	}
	const public = "https://gateway.example/prod/a2a/researcher"
	equal(t, "the card's URLs", fmt.Sprint(urls), fmt.Sprint([]string{public, public, public + "/rest", public}))
	equal(t, "the card names the peer", strings.Contains(r.body, "tock"), false)
}

func TestAConversationsIdentifiersReachThePeerUnchanged(t *testing.T) {
	const (
		ids    = `"messageId":"m-2","taskId":"t","contextId":"c",`
		turn03 = `{"message":{` + ids + `"role":"user","parts":[{"kind":"text","text":"Oslo"}]}}`
		turn10 = `{"message":{` + ids + `"role":"ROLE_USER","parts":[{"text":"Oslo"}]}}`
	)
	for version, task := range map[string]string{"0.3": working, "1.0": `{"task":` + task10 + `}`} {
		t.Run(version, func(t *testing.T) {
			w := newWorld(t, `agents: [{id: researcher, endpoint: $PEER/a2a, protocol: "`+version+`"}]`)
			w.peer.answers(task)
			w.send(hello).ok()
			for _, turn := range []string{rpc("message/send", turn03), rpc("SendMessage", turn10)} {
				equal(t, "the reply's id", w.post("/a2a/researcher", turn).ok().get("id"), rawjson.String("call-1"))
				call := w.peer.last().body
				message := call.Get("params", "message")
				equal(t, "the identifiers at the peer",
					call.Get("id").String()+message.Get("messageId").String()+message.Get("taskId").String()+message.Get("contextId").String(),
					`"call-1""m-2""t""c"`)
			}
		})
	}
}

func TestTheUsersTokenAndAllowedHeadersReachThePeerOnEveryRoute(t *testing.T) {
	w := newWorld(t, `agents: [{id: researcher, endpoint: $PEER/a2a, protocol: "0.3", auth: {mode: DELEGATED}, forward-headers: [X-User]}]`)
	const task = `{"id":"t"}`
	for i, c := range []struct{ method, path, body string }{
		{http.MethodPost, "/message:send", hello},
		{http.MethodPost, "/message:stream", helloStream},
		{http.MethodPost, "/tasks:get", task},
		{http.MethodPost, "/tasks:list", `{}`},
		{http.MethodPost, "/tasks:cancel", task},
		{http.MethodPost, "/tasks:resubscribe", task},
		{http.MethodPost, "", rpc("SendMessage", message10)},
		{http.MethodPost, "", helloStream},
		{http.MethodPost, "/rest/message:send", message10},
		{http.MethodGet, "/rest/tasks/t", ""},
	} {
		w.peer.answers(completedTask("t", "Done"))
		user := fmt.Sprint("user-number-", i)
		w.do(c.method, "/a2a/researcher"+c.path, c.body,
			header("X-Delegated-Authorization", "Bearer token-of-"+user), header("X-User", user), header("X-Other", "private")).ok()
		seen := w.peer.last().Header
		equal(t, "the headers by way of "+c.path, fmt.Sprint(seen["Authorization"], seen["X-User"], seen["X-Other"]),
			fmt.Sprintf("[Bearer token-of-%s] [%[1]s] []", user))
	}
}

func TestHeartbeatsGoOnWhileAReplyIsHeldForScanning(t *testing.T) {
	needsStreaming(t)
	w := newWorld(t, "pii: {action: BLOCK}")
	heard := make(chan bool)
	w.peer.plays(func(rw http.ResponseWriter, call peerCall) {
		call.emit(rw, working, chunk("held"))
		select {
		case <-heard:
			call.emit(rw, finished)
		case <-call.Context().Done():
		}
	})
	r, err := w.open(http.MethodPost, "/a2a/researcher/message:stream", helloStream)
	if err != nil {
		t.Fatal(err)
	}
	defer r.Body.Close()
	var frames string // the first byte of each line: a colon for a comment, and d for data
	for lines := bufio.NewScanner(r.Body); lines.Scan(); {
		if line := lines.Text(); line != "" {
			if frames += line[:1]; frames == "::" {
				close(heard)
			}
		}
	}
	equal(t, "the frames", frames, "::ddd")
}
