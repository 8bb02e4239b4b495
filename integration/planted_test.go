package integration

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"net/http"
	"regexp"
	"strings"

	"github.com/hopgate/hopgate/shared/base/rawjson"
)

// In the documents here, <place> stands for an email address that names its
// place, so that a leak says where it came from.
var (
	plot      = regexp.MustCompile(`<(\w+)>`)
	seed      = regexp.MustCompile(`planted\.\w+|plantedword|` + plantedCard)
	base64Run = regexp.MustCompile(`[A-Za-z0-9+/]{20,}`)
)

const plantedCard = "4012888888881881"

func plant(text string) string { return plot.ReplaceAllString(text, "planted.$1@example.com") }

func plantFile(text string) string { return base64.StdEncoding.EncodeToString([]byte(plant(text))) }

// wantNoSeed checks that text holds no planted value, plainly or in base64.
func (w *world) wantNoSeed(where string, content any) {
	w.Helper()
	text := fmt.Sprint(content)
	for _, run := range base64Run.FindAllString(text, -1) {
		decoded, _ := base64.RawStdEncoding.DecodeString(run)
		text += string(decoded)
	}
	if found := seed.FindAllString(text, 20); found != nil {
		w.Errorf("%s holds %v", where, found)
	}
}

// A dialect writes documents, with a value in every place, in one version.
type dialect string

// overREST is 1.0 from a peer that has the HTTP+JSON binding.
const overREST dialect = "1.0 over REST"

// settings are those of an agent that speaks the dialect.
func (d dialect) settings() string {
	if d == overREST {
		return `protocol: "1.0", binding: HTTP+JSON`
	}
	return fmt.Sprintf("protocol: %q", d)
}

// params returns what a call to the peer holds, in or out of an envelope.
func (d dialect) params(call peerCall) rawjson.Value {
	if d == overREST {
		return call.body
	}
	return call.body.Get("params")
}

// envelope returns the body of a reply or of an event.
func (d dialect) envelope(call peerCall, result string) string {
	if d == overREST {
		return result
	}
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"result":%s}`, call.body.Get("id"), result)
}

func (d dialect) pick(v03, v10 string) string {
	if d == "0.3" {
		return v03
	}
	return v10
}

func (d dialect) kind(name string) string { return d.pick(`"kind":"`+name+`",`, "") }

func (d dialect) wrap(name, object string) string { return d.pick(object, `{"`+name+`":`+object+`}`) }

func (d dialect) text(text string) string { return `{` + d.kind("text") + `"text":"` + text + `"}` }

func (d dialect) parts() string {
	file := func(name03, name10, content string) string {
		return d.pick(`{"kind":"file","file":{"name":"<filename>","`+name03+`":"`+content+`"}}`,
			`{"filename":"<filename>","`+name10+`":"`+content+`"}`)
	}
	return `"parts":[` + strings.Join([]string{
		d.text("Ask <text> or planted.split@exa"), d.text("mple.com today. "),
		`{` + d.kind("data") + `"data":{"<key>":[{"deep":["<string>",` + plantedCard + `]}]},"metadata":{"a":"<partmetadata>"},"x":"<partfield>"}`,
		file("bytes", "raw", plantFile("Ask <file>")),
		file("uri", "url", "https://files.example.com/f?to=planted.query%40example.com"),
		file("uri", "url", "data:text/plain;base64,"+plantFile("Ask <datauri>")),
	}, ",") + `]`
}

func (d dialect) message(role string) string {
	return `{` + d.kind("message") + `"messageId":"m","role":"` + d.pick(role, "ROLE_"+strings.ToUpper(role)) + `",` + d.parts() +
		`,"metadata":{"a":"<messagemetadata>"},"x":"<messagefield>"}`
}

func (d dialect) sendParams(skill string) string {
	return plant(`{"message":` + d.message("user") + `,"metadata":{"skill":"` + skill +
		`","a":"<paramsmetadata>"},"configuration":{"url":"<configurationfield>"},"x":"<paramsfield>"}`)
}

func (d dialect) status(state string) string {
	return `"status":{"state":"` + d.pick(state,
		"TASK_STATE_"+strings.ToUpper(state)) + `","message":` + d.message("agent") + `,"url":"<statusfield>"}`
}

func (d dialect) artifact() string {
	return `{"artifactId":"a","name":"<artifactname>","description":"<description>",` + d.parts() + `,"metadata":{"a":"<artifactmetadata>"}}`
}

func (d dialect) task(state string) string {
	return plant(`{` + d.kind("task") + `"id":"t","contextId":"c",` + d.status(state) +
		`,"history":[` + d.message("user") + `],"artifacts":[` + d.artifact() +
		`],"metadata":{"a":"<taskmetadata>"},"x":"<taskfield>"}`)
}

func (d dialect) events() []string {
	const about = `"taskId":"t","contextId":"c","metadata":{"a":"<eventmetadata>"},`
	update := func(rest string) string {
		return plant(d.wrap("artifactUpdate", `{`+d.kind("artifact-update")+about+rest+`}`))
	}
	appended := func(text string) string {
		return update(`"append":true,"artifact":{"artifactId":"a","parts":[` + d.text(text) + `]}`)
	}
	says := func(text string) string {
		return plant(d.wrap("statusUpdate", `{`+d.kind("status-update")+about+`"status":{"state":"`+d.pick("working", "TASK_STATE_WORKING")+
			`","message":{`+d.kind("message")+`"messageId":"m","role":"`+d.pick("agent", "ROLE_AGENT")+`","parts":[`+d.text(text)+`]}}}`))
	}
	return []string{
		d.wrap("task", d.task("working")), update(`"artifact":` + d.artifact()), appended("Ask planted.chunks"), appended("@example.com"),
		says("Ask"), says(" plantedword"), says("@example.com. "),
		plant(d.wrap("statusUpdate", `{`+d.kind("status-update")+about+d.pick(`"final":true,`, "")+d.status("completed")+`}`)),
	}
}

// answers is a peer that puts a value wherever it can.
func (d dialect) answers(w http.ResponseWriter, call peerCall) {
	w.Header().Set("X-Note", plant("<header>"))
	w.Header().Set("Content-Type", "application/json")
	switch cmp.Or(call.body.Get("method").Text(), call.URL.Path) {
	case "message/send", "SendMessage", "/a2a/message:send":
		fmt.Fprint(w, d.envelope(call, d.wrap("task", d.task("working"))))
	case "tasks/get", "GetTask", "/a2a/tasks/t", "tasks/cancel", "CancelTask", "/a2a/tasks/t:cancel":
		fmt.Fprint(w, d.envelope(call, d.task("working")))
	case "tasks/list", "ListTasks", "/a2a/tasks":
		fmt.Fprint(w, d.envelope(call, `{"tasks":[`+d.task("working")+plant(`],"x":"<listfield>"}`)))
	default:
		call.emit(w)
		fmt.Fprint(w, plant(": <comment>\nid: <eventid>\n\n"))
		for _, event := range d.events() {
			fmt.Fprintf(w, "data: %s\n\n", d.envelope(call, event))
		}
	}
}

func (d dialect) fails(w http.ResponseWriter, call peerCall) {
	details := d.pick(`{"a":"<errordata>"}`, `[{"@type":"type.googleapis.com/google.rpc.ErrorInfo","metadata":{"a":"<errordata>"}}]`)
	w.Header().Set("Content-Type", "application/json")
	if d == overREST {
		w.WriteHeader(http.StatusBadRequest)
		fmt.Fprint(w, plant(`{"error":{"code":400,"status":"<errorstatus>","message":"No <error>","details":`+details+`,"x":"<errorfield>"}}`))
		return
	}
	fmt.Fprintf(w, plant(`{"jsonrpc":"2.0","id":%s,"error":{"code":-32603,"message":"No <error>","data":`+details+`}}`), call.body.Get("id"))
}

// babbles is a peer whose answer the gateway has to describe.
func babbles(w http.ResponseWriter, _ peerCall) {
	w.Header().Set("Content-Type", plant("text/<contenttype>"))
	fmt.Fprint(w, plant(`{"<duplicate>":1,"<duplicate>":2}`))
}

// A route is one way to make one call.
type route struct{ method, path, body string }

func (r route) String() string {
	return fmt.Sprint(r.method, " ", r.path, " ", rawjson.MustParse(r.body).Get("method"))
}

// plantedRoutes returns every call that can carry text, on every route.
func plantedRoutes() (routes []route) {
	about := plant(`{"id":"t","metadata":{"a":"<taskcallmetadata>"},"url":"<taskcallfield>"}`)
	for _, d := range []dialect{"0.3", "1.0"} {
		for _, call := range [][4]string{
			{"message:send", "message/send", "SendMessage", d.sendParams("s")},
			{"message:stream", "message/stream", "SendStreamingMessage", d.sendParams("s")},
			{"tasks:get", "tasks/get", "GetTask", about},
			{"tasks:list", "tasks/list", "ListTasks", plant(`{"x":"<listparams>"}`)},
			{"tasks:cancel", "tasks/cancel", "CancelTask", about},
			{"tasks:resubscribe", "tasks/resubscribe", "SubscribeToTask", about},
		} {
			body := rawjson.MustParse(rpc(d.pick(call[1], call[2]), call[3])).With(rawjson.String(plant("<envelopefield>")), "x").String()
			routes = append(routes, route{http.MethodPost, "/" + call[0], body}, route{http.MethodPost, "", body})
		}
	}
	query, send := plant("?x=<restquery>"), dialect("1.0").sendParams("s")
	return append(routes,
		route{http.MethodPost, "/rest/message:send" + query, send}, route{http.MethodPost, "/rest/message:stream" + query, send},
		route{http.MethodGet, "/rest/tasks/t" + query, ""}, route{http.MethodGet, "/rest/tasks" + query, ""},
		route{http.MethodPost, "/rest/tasks/t:cancel" + query, about}, route{http.MethodGet, "/rest/tasks/t:subscribe" + query, ""},
	)
}
