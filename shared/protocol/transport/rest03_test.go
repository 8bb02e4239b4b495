package transport_test

import (
	"fmt"
	"io"
	"net/http"
	"testing"

	"github.com/hopgate/hopgate/shared/protocol/a2a"
)

func replying(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	}
}

func TestA03RESTRequestHasTheProtoFilesShape(t *testing.T) {
	r := newRig(t, a2a.REST, a2a.V03)
	r.url += "/a/?k=v"
	seen := make(chan string, 1)
	r.handler = func(_ http.ResponseWriter, req *http.Request) {
		body, _ := io.ReadAll(req.Body)
		seen <- fmt.Sprintf("%s %s %s", req.Method, req.RequestURI, body)
	}
	for _, c := range []struct {
		op           a2a.Operation
		params, want string
	}{
		{a2a.Send, `{"message":{"kind":"message","role":"user","x":1,"referenceTaskIds":["r"],"parts":[{"kind":"data","data":{"n":1}},{"kind":"file","file":{"bytes":"aGk="}}]}}`,
			`POST /a/v1/message:send?k=v {"message":{"content":[{"data":{"data":{"n":1}}},{"file":{"fileWithBytes":"YUdrPQ=="}}],"role":"ROLE_USER"},"configuration":{"blocking":true}}`},
		{a2a.GetTask, `{"id":"a b","historyLength":2}`, "GET /a/v1/tasks/a%20b?k=v&historyLength=2 "},
		{a2a.CancelTask, aTask, `POST /a/v1/tasks/t:cancel?k=v {"name":"tasks/t"}`},
		{a2a.SetPush, `{"taskId":"t","pushNotificationConfig":{"url":"u","authentication":{"schemes":["Bearer"],"credentials":"c"}}}`,
			`POST /a/v1/tasks/t/pushNotificationConfigs?k=v {"parent":"tasks/t","configId":"t","config":{"name":"tasks/t/pushNotificationConfigs/t",` +
				`"pushNotificationConfig":{"id":"t","url":"u","authentication":{"schemes":["Bearer"],"credentials":"c"}}}}`},
		{a2a.GetPush, aTask, "GET /a/v1/tasks/t/pushNotificationConfigs/t?k=v "},
		{a2a.ExtendedCard, `{}`, "GET /a/v1/card?k=v "},
	} {
		r.call(c.op, c.params)
		if got := <-seen; got != c.want {
			t.Errorf("%s:\n got %s\nwant %s", c.op, got, c.want)
		}
	}
}

func TestAnIDCannotNameAnotherTask(t *testing.T) {
	for _, binding := range []a2a.Binding{a2a.REST, a2a.GRPC} {
		r := newRig(t, binding, a2a.V03)
		r.handler = func(http.ResponseWriter, *http.Request) { t.Error("the agent was called") }
		contains(t, "a task", r.call(a2a.GetTask, `{"id":"theirs/mine"}`), "A2A_INVALID_PARAMS")
		contains(t, "a configuration", r.call(a2a.DeletePush, `{"id":"mine","pushNotificationConfigId":"../../tasks/theirs"}`), "A2A_INVALID_PARAMS")
	}
}

func TestEachServersDialectOf03RESTIsRead(t *testing.T) {
	r := newRig(t, a2a.REST, a2a.V03)
	withPart := func(part string) string { return `{"id":"t","artifacts":[{"parts":[` + part + `]}]}` }
	for name, c := range map[string]struct {
		op         a2a.Operation
		status     int
		body, want string
	}{
		"a message alone":      {a2a.GetTask, 404, `{"message":"Task not found"}`, `{"code":-32001,"message":"Task not found"}`},
		"a conflict":           {a2a.CancelTask, 409, `{"message":"Done"}`, `"code":-32002`},
		"no push":              {a2a.GetPush, 501, `{"message":"No"}`, `"code":-32003`},
		"a JSON-RPC code":      {a2a.GetTask, 400, `{"code":-32004,"message":"No"}`, `"code":-32004`},
		"an error's name":      {a2a.CancelTask, 501, `{"error":"io.a2a.spec.TaskNotCancelableError","message":"No"}`, `"code":-32002`},
		"an error in a stream": {a2a.Resubscribe, 200, "event: error\ndata: {\"code\":-32001,\"message\":\"No\"}\n\n", `"code":-32001`},
		"a web server's 404":   {a2a.GetTask, 404, `{"detail":"Not Found"}`, "no A2A error"},
		"a proxy's failure":    {a2a.GetTask, 502, `{"message":"Internal server error"}`, "no A2A error"},
		"a file encoded twice": {a2a.GetTask, 200, withPart(`{"file":{"fileWithBytes":"YUdrPQ=="}}`), `"bytes":"aGk="`},
		"a file encoded once":  {a2a.GetTask, 200, withPart(`{"file":{"file_with_bytes":"aGk="}}`), `"bytes":"aGk="`},
		"empty data":           {a2a.GetTask, 200, withPart(`{"data":{}}`), `{"kind":"data","data":{}}`},
		"a status's own name": {
			a2a.GetTask, 200, `{"id":"t","status":{"update":{"content":[{"text":"a"}]}}}`, `"parts":[{"kind":"text","text":"a"}]`,
		},
		"a bare list": {
			a2a.ListPush, 200, `[{"name":"tasks/t/pushNotificationConfigs/n","pushNotificationConfig":{"url":"u"}}]`,
			`[{"taskId":"t","pushNotificationConfig":{"id":"n","url":"u"}}]`,
		},
		"a final wait for leave": {
			a2a.Resubscribe, 200, "data: {\"statusUpdate\":{\"status\":{\"state\":\"TASK_STATE_AUTH_REQUIRED\"},\"final\":true}}\n\n", `"final":true`,
		},
	} {
		r.handler = replying(c.status, c.body)
		contains(t, name, r.call(c.op, aTask), c.want)
	}
}

func TestASubscriptionFallsBackToGET(t *testing.T) {
	for version, prefix := range map[a2a.Version]string{a2a.V03: "/v1", a2a.V10: ""} {
		r, mux := newRig(t, a2a.REST, version), http.NewServeMux()
		mux.Handle("GET "+prefix+"/tasks/t:subscribe", replying(http.StatusOK, ": hello\n\ndata: ping\n\ndata: {\"task\":"+aTask+"}\n\n"))
		r.handler = mux.ServeHTTP
		if got := r.call(a2a.Resubscribe, aTask); got[0] != '{' {
			t.Errorf("%s: got %s; want the task", version, got)
		}
	}
}
