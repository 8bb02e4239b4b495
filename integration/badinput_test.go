package integration

import (
	"net/http"
	"strings"
	"testing"
)

func TestBadInputIsRefusedBeforeThePeer(t *testing.T) {
	w := newWorld(t, "")
	nested := func(depth int) string { // the data sits five levels down
		return sendParts("", `{"kind":"data","data":`+strings.Repeat("[", depth-5)+strings.Repeat("]", depth-5)+`}`)
	}
	edited := func(old, with string) string { return strings.Replace(hello, old, with, 1) }
	for _, c := range []struct {
		body         string
		status       int
		code, detail string
	}{
		{"", 400, "A2A_INVALID_JSON", "empty"},
		{hello[:40], 400, "A2A_INVALID_JSON", "ends too early"},
		{"{'a': 1}", 400, "A2A_INVALID_JSON", "malformed at byte 1"},
		{hello + hello, 400, "A2A_INVALID_JSON", "more text follows"},
		{edited("Hello", "H\xe9llo"), 400, "A2A_INVALID_JSON", "not UTF-8"},
		{edited(`"role"`, `"role":"agent","role"`), 400, "A2A_INVALID_JSON", "duplicate key"},
		{edited(`"skill"`, `"Skill":"delete","skill"`), 400, "A2A_INVALID_JSON", "two spellings"},
		{edited(`"method"`, `"method":"message/send","METHOD"`), 400, "A2A_INVALID_JSON", "two spellings"},
		{nested(65), 400, "A2A_NESTING_TOO_DEEP", "64 levels"},
		{strings.Repeat("[", 1<<20), 400, "A2A_NESTING_TOO_DEEP", "64 levels"},
		{hello + strings.Repeat(" ", 4<<20), 413, "A2A_REQUEST_TOO_LARGE", "4 MiB"},
		{"[" + hello + "]", 400, "A2A_BATCH_NOT_SUPPORTED", "batch"},
		{`"hello"`, 400, "A2A_INVALID_REQUEST", "JSON object"},
		{edited("message/send", "tasks/cancel"), 400, "A2A_METHOD_MISMATCH", "message/send"},
		{edited(`"2.0"`, `"1.0"`), 400, "A2A_INVALID_REQUEST", "jsonrpc"},
		{edited(`"call-1"`, `{}`), 400, "A2A_INVALID_REQUEST", "id must be"},
		{rpc("message/send", `{}`), 400, "A2A_INVALID_PARAMS", "params.message is missing"},
		{edited(`"summarize"`, `["delete"]`), 400, "A2A_INVALID_PARAMS", "skill must be a string"},
		{edited(`"Hello"`, `{"hidden":1}`), 400, "A2A_INVALID_PARAMS", "text must be a string"},
	} {
		w.send(c.body).refused(c.status, c.code, c.detail)
	}
	w.post("/a2a/researcher", rpc("message/sned", `{}`)).refused(200, "A2A_METHOD_NOT_FOUND", `"id":"call-1"`, "-32601")
	w.send(hello, inSession(strings.Repeat("s", 257))).refused(400, "A2A_INVALID_REQUEST", "X-Session-Id")
	w.send(hello, header("Content-Encoding", "gzip")).refused(400, "A2A_INVALID_REQUEST", "compressed")
	w.peer.wantCalls(0)

	w.send(nested(64)).ok()
	w.send("\ufeff\r\n" + hello + "\r\n").ok()
}

func TestASessionThatIsNamedTwiceIsRefused(t *testing.T) {
	needsRepeatedHeaders(t)
	w := newWorld(t, "")
	w.send(hello, inSession("a"), func(r *http.Request) { r.Header.Add("X-Session-Id", "b") }).refused(400, "A2A_INVALID_REQUEST", "twice")
	w.peer.wantCalls(0)
}

func TestOversizedHeadersAreRefused(t *testing.T) {
	w := newWorld(t, "")
	r := w.send(hello, header("X-Padding", strings.Repeat("x", 17<<10)))
	if target == "embedded" { // API Gateway refuses these itself, in its own words
		r.refused(431, "A2A_HEADERS_TOO_LARGE", "16384")
	}
	equal(t, "the class of the status", r.status/100, 4)
	w.peer.wantCalls(0)
}
