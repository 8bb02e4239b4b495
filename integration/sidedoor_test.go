package integration

import (
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hopgate/hopgate/shared/base/rawjson"
)

func TestARefusalRepeatsNothingOfThePeers(t *testing.T) {
	w := newWorld(t, "pii: {action: REDACT}")
	for _, result := range []string{
		`{"kind":"<kind>"}`, `{"kind":"task","id":"t","status":{"state":"<state>"}}`,
		`{"kind":"message","role":"<role>","parts":[{"kind":"<partkind>"}]}`,
		`{"<key>":{"a":1,"a":2}}`, `{"kind":"task","id":"t","<key>":1,"<key>":2}`, `"<result>"`, `{"<key>":<bare>}`,
	} {
		w.peer.answers(plant(result))
		w.wantNoSeed("the answer to "+result, w.send(hello).body+w.post("/a2a/researcher", rpc("SendMessage", message10)).body)
	}
	for _, status := range []int{http.StatusFound, http.StatusUnauthorized, http.StatusInternalServerError} {
		w.peer.plays(func(rw http.ResponseWriter, _ peerCall) {
			rw.Header().Set("Location", plant("/<location>"))
			http.Error(rw, plant("<body>"), status)
		})
		r := w.send(hello)
		w.wantNoSeed(fmt.Sprint("the answer to a ", status), fmt.Sprint(r.header, r.body))
	}
	for _, card := range []string{
		`{"name":"R","<key>":1,"<key>":2}`, `{"name":"R","skills":"<skills>"}`, `{"name":"R","securitySchemes":{"<scheme>":7}}`,
		`{"name":"R","skills":[{"id":"<skill>"}]}`, `{"name":"R","version":"<version>"}`,
		`{"name":"R","securitySchemes":{"<scheme>":{"type":"<type>"}},"security":[{"<scheme>":[]}]}`,
	} {
		w.peer.serves("/.well-known/agent-card.json", plant(card))
		w.wantNoSeed("the answer to the card "+card, w.card("?refresh=true").body)
	}
	w.wantNoSeed("the audit chain or the log", w.export()+w.Logs())
}

func TestACardsExtensionParametersAreScreened(t *testing.T) {
	w := newWorld(t, "pii: {action: REDACT}")
	w.peer.serves("/.well-known/agent-card.json",
		plant(`{"name":"R","capabilities":{"extensions":[{"uri":"urn:x","params":{"id":"<id>","ownerUrl":"<owner>"}}]}}`))
	contains(t, "the card", w.card("").ok().body, `"id":"[EMAIL_ADDRESS]"`, `"ownerUrl":"[EMAIL_ADDRESS]"`)
}

func TestAnEnvelopesStringsAreScreened(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	process := startProcess(t, dir)
	var w *world
	for _, action := range []string{"LOG", "REDACT"} {
		w = worldOn(t, process).apply("pii: {action: " + action + "}")
		envelope := plant(`{"title":"Ask <title>","authority_scope":["read:<scope>"],"idempotency_key":"<idempotency>"}`)
		w.send(rawjson.MustParse(hello).With(rawjson.MustParse(envelope), "params", "metadata", "delegation").String()).ok()
		if action == "REDACT" {
			w.wantNoSeed("the peer", fmt.Sprint(w.peer.last().Header, w.peer.last().body))
		}
		w.send(plant(strings.Replace(hello, `"role"`, `"<key>":1,"<key>":2,"role"`, 1))).refused(400, "A2A_INVALID_JSON")
		w.wantNoSeed("the audit chain", w.export())
	}
	equal(t, "the exit", process.Close(), nil)
	w.wantNoSeed("the store or the log", readData(t, filepath.Join(dir, "data"))+w.Logs())
}
