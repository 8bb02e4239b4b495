package integration

import (
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/hopgate/hopgate/shared/audit"
)

const address = "jo.doe@example.com"

// tokenFor sends the address and returns what the peer got in its place.
func (w *world) tokenFor(options ...option) string {
	w.Helper()
	w.send(say("", "Ask "+address), options...).ok()
	token := regexp.MustCompile(`\[EMAIL_ADDRESS_\w+]`).FindString(w.peer.last().body.String())
	if token == "" {
		w.Fatalf("the peer got %s", w.peer.last().body)
	}
	return token
}

func TestATokenIsStableAndItsSendersAlone(t *testing.T) {
	w := newWorld(t, "pii: {action: TOKENIZE}")
	token := w.tokenFor()
	equal(t, "the token a second time", w.tokenFor(), token)
	equal(t, "another caller has the same token", w.tokenFor(w.as("other")) == token, false)

	w.peer.streams(working, chunk("Asked "+token[:20]), chunk(token[20:]+" and new@exa"), chunk("mple.com"), finished)
	equal(t, "the sender's stream", w.stream().rest(), "Asked "+address+" and [EMAIL_ADDRESS]")
	w.peer.answers(completedTask("u", "Asked "+token+" and new@example.com"))
	contains(t, "the sender's reply", w.send(hello).body, "Asked "+address+" and [EMAIL_ADDRESS]")
	contains(t, "another caller's reply", w.send(say("", token), w.as("other")).body, "Asked "+token)

	equal(t, "the revealed value", w.cli("pii", "reveal", token), address+"\n")
	w.cli("pii", "erase", token)
	contains(t, "the reply after erasing", w.send(hello).body, "Asked "+token)
	_, err := w.tryCLI("pii", "reveal", token, "-w", w.workspace)
	contains(t, "revealing it then", err, "no such token")
	trail := w.trail()
	equal(t, "audited reveals", len(trail.ofType(audit.TokenRevealed)), 1)
	equal(t, "audited erasures", len(trail.ofType(audit.TokenErased)), 1)
	w.wantNowhere(address)
}

func TestATokenExpires(t *testing.T) {
	w := newWorld(t, "pii: {action: TOKENIZE, token-lifetime-seconds: 2}")
	token := w.tokenFor()
	w.peer.answers(completedTask("t", token))
	w.eventually("the token is no longer restored", func() bool { return strings.Contains(w.send(hello).ok().body, token) })
}

func TestAHeldStreamIsReleasedWholeOrNotAtAll(t *testing.T) {
	for settings, want := range map[string]struct{ code, text string }{
		"action: BLOCK": {"A2A_PII_DETECTED", ""},
		"action: BLOCK, types: {EMAIL_ADDRESS: LOG}":        {"", "First ask " + address + " about it"},
		"action: REDACT, stream: hold":                      {"", "First ask [EMAIL_ADDRESS] about it"},
		"action: REDACT, stream: hold, hold-characters: 12": {"A2A_STREAM_UNSCANNABLE", ""},
		"action: REDACT, stream: hold, hold-bytes: 300":     {"A2A_STREAM_UNSCANNABLE", ""},
		"action: BLOCK, hold-events: 2":                     {"A2A_STREAM_UNSCANNABLE", ""},
	} {
		t.Run(settings, func(t *testing.T) {
			w := newWorld(t, "pii: {"+settings+"}")
			w.peer.streams(working, chunk("First ask "), chunk(address[:9]), chunk(address[9:]+" about it"), finished)
			s := w.stream()
			equal(t, "the text", s.rest(), want.text)
			equal(t, "the code", s.code(), want.code)
			summary := w.trail().of(s.response)[audit.StreamSummary]
			equal(t, "the summary says it was held", summary.Held, true)
			equal(t, "something was released", summary.ReleasedEvents > 0, want.code == "")
		})
	}
}

func TestARedactedStreamWithholdsOnlyItsTail(t *testing.T) {
	needsStreaming(t)
	w, seen := newWorld(t, "pii: {action: REDACT}"), make(chan bool, 1)
	w.peer.plays(func(rw http.ResponseWriter, call peerCall) {
		call.emit(rw, working, chunk("First ask "+address[:9]))
		<-seen
		call.emit(rw, chunk(address[9:]+" about it"), finished)
	})
	s := w.stream()
	s.advance()
	s.advance()
	seen <- true
	contains(t, "the chunk before the rest was written", s.body, `"text":"First ask "`)
	equal(t, "the rest", s.rest(), "[EMAIL_ADDRESS] about it")
}

// unmarked is an artifact's event with neither append nor lastChunk.
func unmarked(text string) string { return strings.Replace(chunk(text), `"append":true,`, "", 1) }

func TestAWholeArtifactIsRedactedAsOneEvent(t *testing.T) {
	w := newWorld(t, "pii: {action: REDACT}")
	w.peer.streams(working, unmarked("Ask "+address+" in Oslo"), finished)
	s := w.stream()
	s.advance()
	s.advance()
	contains(t, "the artifact's event", s.body, `"text":"Ask [EMAIL_ADDRESS] in Oslo"`)
	equal(t, "the rest", s.rest()+s.code(), "")
}

func TestAFirstChunkGoesOutThoughItsPeerFallsSilent(t *testing.T) {
	needsStreaming(t)
	w, seen := newWorld(t, "pii: {action: REDACT}"), make(chan bool, 1)
	w.peer.plays(func(rw http.ResponseWriter, call peerCall) {
		call.emit(rw, working, unmarked("First ask "+address[:2]))
		<-seen
		call.emit(rw, chunk(address[2:]+" about it"), finished)
	})
	s := w.stream()
	s.advance()
	s.advance()
	seen <- true
	contains(t, "the chunk before the rest was written", s.body, `"text":"First ask "`)
	equal(t, "the rest", s.rest(), "[EMAIL_ADDRESS] about it")
}

func TestAValueSplitAtAReconnectIsCaught(t *testing.T) {
	for action, want := range map[string]struct{ code, text string }{"REDACT": {"", "[CREDIT_CARD] today"}, "BLOCK": {"A2A_PII_DETECTED", ""}} {
		t.Run(action, func(t *testing.T) {
			w := newWorld(t, "pii: {action: "+action+"}")
			w.peer.streams(working, chunk("Charge 4111 1111"))
			w.stream().rest()
			w.peer.streams(chunk(" 1111 1111 today"), finished)
			s := w.resubscribe()
			equal(t, "the text after the break", s.rest(), want.text)
			equal(t, "the code", s.code(), want.code)
			equal(t, "cards counted", w.trail().of(s.response)[audit.StreamSummary].ResponsePII["CREDIT_CARD"], 1)
		})
	}
}
