package integration

import (
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2"

	"github.com/hopgate/hopgate/shared/base/rawjson"
)

func TestAPlantedValueReachesNobody(t *testing.T) {
	for _, action := range []string{"REDACT", "TOKENIZE"} {
		for _, d := range []dialect{"0.3", overREST} { // the next test has a JSON-RPC peer on 1.0
			t.Run(action+" with a peer on "+string(d), func(t *testing.T) {
				t.Parallel()
				w := worldOn(t, deployment)
				for where, seen := range w.plantEverywhere(action, d) {
					w.wantNoSeed(where, seen)
				}
				w.wantNoSeed("the audit chain or the log", w.export()+w.Logs())
			})
		}
	}
}

func TestAPlantedValueIsNeverKeptInTheClear(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	process := startProcess(t, dir)
	w := worldOn(t, process)
	for where, seen := range worldOn(t, process).plantEverywhere("TOKENIZE", "1.0") {
		w.wantNoSeed(where, seen)
	}
	contains(t, "under LOG, the peer", w.plantEverywhere("LOG", "0.3")["the peer"], "planted.text")
	w.wantNoSeed("the audit chain", w.export()) // the store holds it compressed
	equal(t, "the exit", process.Close(), nil)
	kept := readData(t, filepath.Join(dir, "data"))
	contains(t, "the store", kept, w.workspace, "pii-token", "refund_false")
	w.wantNoSeed("the store or the log", kept+w.Logs())
}

// plantEverywhere makes every kind of exchange, and returns what each party saw.
func (w *world) plantEverywhere(action string, d dialect) map[string]string {
	ops, mine, seen := newInbox(w.T), newInbox(w.T), map[string]string{}
	w.apply(approvalSettings(ops, "") + fmt.Sprintf("pii: {action: %s}\nagents: [{id: researcher, endpoint: $PEER/a2a, %s}]", action, d.settings()))
	note := func(where string, r *response) *response {
		seen["the caller of "+where] += fmt.Sprint(r.header, r.body)
		return r
	}
	for _, turn := range []struct {
		script
		mark string
	}{{d.answers, "artifactId"}, {d.fails, `"No `}, {babbles, "A2A_PEER_"}} {
		w.peer.plays(turn.script)
		for _, route := range plantedRoutes() {
			r := w.do(route.method, "/a2a/researcher"+route.path, route.body, header("X-Note", plant("<header>")))
			contains(w, route.String(), note(route.String(), r).body, turn.mark)
		}
	}

	w.peer.plays(d.answers)
	w.publishCard(plant("<card>"),
		plant(`,"provider":{"organization":"<provider>","url":"mailto:<providerurl>"},"documentationUrl":"https://example.com/?<docs>","x":"<cardfield>"`))
	contains(w, "the card", note("the card", w.card("?refresh=true")).body, "Researcher")

	params := dialect("0.3").sendParams
	note("a send with a webhook", w.send(withWebhook(rpc("message/send", params("s")), "pushNotificationConfig", mine))).ok()
	config := d.params(w.peer.last()).Get("configuration", d.pick("pushNotificationConfig", "taskPushNotificationConfig"))
	w.post(strings.TrimPrefix(config.Get("url").Text(), w.URL()), d.wrap("task", d.task("completed")),
		header("Authorization", "Bearer "+config.Get("token").Text())).ok()
	seen["the webhook"] = fmt.Sprint(mine.next())

	for _, blocking := range []rawjson.Value{rawjson.True, rawjson.False} {
		before := len(w.peer.calls())
		held := w.hold(rpc("message/send",
			rawjson.MustParse(params("refund_"+blocking.String())).With(blocking, "configuration", "blocking").String()))
		notice := ops.next()
		link := notice.body.Get("url").Text()
		seen["the approver"] += fmt.Sprint(notice, w.visit(http.MethodGet, link, nil).body, w.decide(link, "approve", plant("Asked <reason>")).body)
		note("a held message", <-held).ok()
		w.eventually("the peer has the held message", func() bool { return len(w.peer.calls()) > before })
	}
	for _, call := range w.peer.calls() {
		seen["the peer"] += fmt.Sprint(call.URL, call.Header, call.body)
	}
	return seen
}

type testLog struct{ *testing.T }

func (l testLog) Infof(format string, args ...any) { l.Logf(format, args...) }

// readData returns every item and blob of a gateway that has stopped.
func readData(t *testing.T, dir string) string {
	t.Helper()
	var all strings.Builder
	db, err := pebble.Open(filepath.Join(dir, "store"), &pebble.Options{ReadOnly: true, Logger: testLog{t}})
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	items, err := db.NewIter(nil)
	if err != nil {
		t.Fatal(err)
	}
	for items.First(); items.Valid(); items.Next() {
		fmt.Fprintf(&all, "%s %s\n", items.Key(), items.Value())
	}
	equal(t, "reading the store", items.Close(), nil)
	blobs := os.DirFS(filepath.Join(dir, "blobs"))
	equal(t, "reading the blobs", fs.WalkDir(blobs, ".", func(path string, _ fs.DirEntry, err error) error {
		blob, _ := fs.ReadFile(blobs, path) // a directory has nothing
		all.Write(blob)
		return err
	}), nil)
	return all.String()
}

func TestAnIdentifierThatHoldsAValueIsRefusedWithoutRepeatingIt(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	process := startProcess(t, dir)
	w := worldOn(t, process).apply("pii: {action: REDACT}")
	id := rawjson.String(plant("<id>"))
	for _, name := range []string{"messageId", "contextId", "taskId"} {
		r := w.send(rawjson.MustParse(hello).With(id, "params", "message", name).String())
		equal(t, "the class of the status for "+name, r.status/100, 4)
		w.wantNoSeed("the refusal", r.body)
	}
	w.do(http.MethodGet, plant("/a2a/researcher/rest/tasks?contextId=<id>"), "").refused(403, "A2A_PII_DETECTED")
	w.peer.wantCalls(0)
	for _, name := range []string{"id", "contextId"} {
		w.peer.answers(rawjson.MustParse(working).With(rawjson.String(plant("<peers"+name+">")), name).String())
		w.wantNoSeed("the refusal", w.send(hello).refused(403, "A2A_PII_DETECTED").body)
		w.peer.streams(rawjson.MustParse(working).With(rawjson.String(plant("<streams"+name+">")), name).String())
		w.stream().endsIn("A2A_PII_DETECTED")
	}
	w.peer.answers(completedTask(plantedCard, "A number alone could be anything"))
	w.send(hello).ok()
	w.wantNoSeed("the audit chain", w.export())
	equal(t, "the exit", process.Close(), nil)
	w.wantNoSeed("the store or the log", readData(t, filepath.Join(dir, "data"))+w.Logs())
}
