package rest_test

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	sdk "github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2aclient"

	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/protocol/a2a"
	"github.com/hopgate/hopgate/shared/protocol/a2a/rest"
	"github.com/hopgate/hopgate/shared/protocol/jsonrpc"
)

const message = `{"message":{"parts":[{"data":9007199254740993}]},"later":1.0}`

var calls = []struct {
	op           a2a.Operation
	params       rawjson.Value
	method, path string
}{
	{a2a.Send, rawjson.MustParse(message), "POST", "/message:send"},
	{a2a.Stream, rawjson.MustParse(message), "POST", "/message:stream"},
	{a2a.GetTask, rawjson.MustParse(`{"historyLength":0,"id":"t"}`), "GET", "/tasks/t?historyLength=0"},
	{a2a.GetTask, rawjson.MustParse(`{"id":".."}`), "GET", "/tasks/%2E%2E"},
	{a2a.GetTask, rawjson.MustParse(`{"id":"a/../b?c#d:e %"}`), "GET", "/tasks/a%2F..%2Fb%3Fc%23d%3Ae%20%25"},
	{a2a.ListTasks, rawjson.MustParse(`{"contextId":"a&b","status":"TASK_STATE_WORKING","pageSize":5,"includeArtifacts":true}`),
		"GET", "/tasks?contextId=a%26b&includeArtifacts=true&pageSize=5&status=TASK_STATE_WORKING"},
	{a2a.CancelTask, rawjson.MustParse(`{"id":".","metadata":{"a":1}}`), "POST", "/tasks/%2E:cancel"},
	{a2a.Resubscribe, rawjson.MustParse(`{"id":"t"}`), "POST", "/tasks/t:subscribe"},
	{a2a.SetPush, rawjson.MustParse(`{"taskId":"t","id":"p","url":"https://hook.example"}`), "POST", "/tasks/t/pushNotificationConfigs"},
	{a2a.ListPush, rawjson.MustParse(`{"pageToken":"x","taskId":"t"}`), "GET", "/tasks/t/pushNotificationConfigs?pageToken=x"},
	{a2a.GetPush, rawjson.MustParse(`{"taskId":"t","id":"p"}`), "GET", "/tasks/t/pushNotificationConfigs/p"},
	{a2a.DeletePush, rawjson.MustParse(`{"taskId":"t","id":"p"}`), "DELETE", "/tasks/t/pushNotificationConfigs/p"},
	{a2a.ExtendedCard, rawjson.EmptyObject, "GET", "/extendedAgentCard"},
}

func parse(method, target, body string) (a2a.Request, error) {
	path, query, _ := strings.Cut(target, "?")
	return rest.ParseRequest(method, path, query, []byte(body))
}

func TestEveryCallGoesOutAndComesBack(t *testing.T) {
	for _, c := range calls {
		call, err := rest.NewCall("https://peer.example/v1/", a2a.NewRequest(c.op, a2a.V10, rawjson.Int(1), c.params))
		if err != nil || call.Method != c.method || call.URL != "https://peer.example/v1"+c.path {
			t.Fatalf("NewCall(%s) = %v, %v", c.params, call, err)
		}
		if u, err := url.Parse(call.URL); err != nil || u.RequestURI() != "/v1"+c.path {
			t.Errorf("%s is sent as %v, %v", call.URL, u, err)
		}
		if r, err := parse(c.method, c.path, call.Body.String()); err != nil || r.Op != c.op || r.Params != c.params || r.Version != a2a.V10 {
			t.Errorf("ParseRequest(%s) = %v, %v", c.path, r, err)
		}
	}
}

func TestTheTenantLeadsThePathAndTheBasesQueryStays(t *testing.T) {
	call, err := rest.NewCall("https://peer.example/v1?code=1",
		a2a.NewRequest(a2a.GetTask, a2a.V10, rawjson.Int(1), rawjson.MustParse(`{"tenant":"a/b","id":"t","historyLength":"2"}`)))
	if err != nil || call.URL != "https://peer.example/v1/a%2Fb/tasks/t?code=1&historyLength=2" {
		t.Errorf("NewCall = %v, %v", call, err)
	}
}

func TestAnIDCannotChangeTheCall(t *testing.T) {
	for op, params := range map[a2a.Operation]rawjson.Value{
		a2a.GetTask:    rawjson.MustParse(`{"id":"t:subscribe"}`),
		a2a.CancelTask: rawjson.MustParse(`{"id":"t/pushNotificationConfigs/p"}`), a2a.GetPush: rawjson.MustParse(`{"taskId":"t"}`),
	} {
		if call, err := rest.NewCall("https://peer.example",
			a2a.NewRequest(op, a2a.V10, rawjson.Int(1), params)); !errors.Is(err, refusal.InvalidParams) {
			t.Errorf("NewCall(%s) = %v, %v", params, call, err)
		}
	}
}

func TestCallsAreReadAsClientsWriteThem(t *testing.T) {
	for _, c := range [][4]string{
		{"GET", "/tasks/t:subscribe", "", `{"id":"t"}`},
		{"POST", "tasks/t:cancel/", " \r\n", `{"id":"t"}`},
		{"POST", "/tasks/t:cancel", "null", `{"id":"t"}`},
		{"GET", "/tasks/urn:x?history_length=2&id=other&A2A-Version=1.0", `{"id":"other"}`, `{"historyLength":2,"id":"urn:x"}`},
		{"GET", "/tasks?status=2&pageToken=&includeArtifacts=True", "", `{"status":2,"includeArtifacts":true}`},
		{"POST", "/tasks/t/pushNotificationConfigs", `{"task_id":"t","TaskId":""}`, `{"taskId":"t"}`},
	} {
		if r, err := parse(c[0], c[1], c[2]); err != nil || r.Params.String() != c[3] {
			t.Errorf("%v: %s, %v", c, r.Params, err)
		}
	}
}

func TestBadCallsAreRefused(t *testing.T) {
	for c, want := range map[[3]string]*refusal.Kind{
		{"POST", "/tasks/t:cancel", `{"ID":"other"}`}:                                    refusal.InvalidParams,
		{"POST", "/tasks/t:cancel", `{"id":7}`}:                                          refusal.InvalidParams,
		{"POST", "/tasks/t/pushNotificationConfigs", `{"taskId":"t","task_id":"other"}`}: refusal.InvalidParams,
		{"GET", "/tasks?pageSize=1&page_size=2"}:                                         refusal.InvalidParams,
		{"GET", "/tasks?pageSize=many"}:                                                  refusal.InvalidParams,
		{"GET", "/tasks/a%00b"}:                                                          refusal.InvalidParams,
		{"POST", "/message:send", `{}`}:                                                  refusal.InvalidParams,
		{"POST", "/message:send", `[]`}:                                                  refusal.InvalidRequest,
		{"POST", "/message:send", `{`}:                                                   refusal.InvalidJSON,
		{"GET", "/message:send"}:                                                         refusal.RouteNotFound,
		{"POST", "/tasks/:cancel"}:                                                       refusal.RouteNotFound,
		{"GET", "/tasks/%zz"}:                                                            refusal.RouteNotFound,
	} {
		if _, err := parse(c[0], c[1], c[2]); !errors.Is(err, want) {
			t.Errorf("%v: %v; want %v", c, err, want)
		}
	}
}

func TestErrorsKeepTheirCodeOverREST(t *testing.T) {
	for code, want := range map[int64]int{-32001: 404, -32002: 400, -32004: 400, -32006: 500, -32009: 400, -32602: 400, -32000: 500} {
		status, body := rest.Response(
			jsonrpc.NewError(rawjson.Int(1), rawjson.MustParse(`{"code":`+rawjson.Int(code).String()+`,"message":"no","data":{"n":1}}`)))
		for _, sent := range []int{status, http.StatusOK} { // alone, and in a stream
			reply, err := rest.ParseReply(sent, []byte(body.String()), rawjson.Int(1))
			if got, _ := reply.Error.Get("code").Int(); err != nil || status != want ||
				got != code || !strings.Contains(reply.Error.String(), `"n":1`) {
				t.Errorf("%d: %d %s came back as %s, %v", code, status, body, reply.Body, err)
			}
		}
	}
}

func TestPeersAnswersAreRead(t *testing.T) {
	for _, c := range []struct {
		status     int
		body, want string
	}{
		{200, `{"id":"t"}`, `"result":{"id":"t"}`},
		{204, ``, `"result":{}`},
		{404, `{"error":{"message":"gone"}}`, `"error":{"code":-32001,"message":"gone"}`},
		{502, `<html>`, refusal.PeerFailed.Code},
		{200, `<html>`, refusal.PeerInvalidReply.Code},
		{200, `[]`, refusal.PeerInvalidReply.Code},
	} {
		reply, err := rest.ParseReply(c.status, []byte(c.body), rawjson.Int(1))
		got := reply.Body.String()
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%v: %s", c, got)
		}
	}
}

func TestTheGoClientIsUnderstoodAndShowsARefusal(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		data, _ := io.ReadAll(r.Body)
		call, err := rest.ParseRequest(r.Method, r.URL.EscapedPath(), r.URL.RawQuery, data)
		status, body := rest.Response(jsonrpc.NewResult(call.ID, rawjson.MustParse(`{"id":`+rawjson.String(call.TaskID()).String()+`}`)))
		if err != nil || call.TaskID() != "mine" {
			status, body = rest.Refuse(refusal.TaskNotFound.New("no such task"), "trace")
		}
		w.Header().Set("Content-Type", rest.ContentType)
		w.WriteHeader(status)
		io.WriteString(w, body.String()) //nolint:errcheck // the client's result shows it
	}))
	defer server.Close()
	client, err := a2aclient.NewFromEndpoints(t.Context(), []*sdk.AgentInterface{sdk.NewAgentInterface(server.URL, sdk.TransportProtocolHTTPJSON)})
	if err != nil {
		t.Fatal(err)
	}
	if task, err := client.CancelTask(t.Context(), &sdk.CancelTaskRequest{ID: "mine"}); err != nil || task.ID != "mine" {
		t.Errorf("CancelTask = %v, %v", task, err)
	}
	if _, err = client.GetTask(t.Context(), &sdk.GetTaskRequest{ID: "theirs"}); !errors.Is(err, sdk.ErrTaskNotFound) ||
		!strings.Contains(err.Error(), "A2A_TASK_NOT_FOUND") {
		t.Errorf("GetTask: %v", err)
	}
}

// Whatever is accepted reaches a REST peer as the same call on the same task.
func FuzzParseRequest(f *testing.F) {
	for _, c := range calls {
		f.Add(c.method, c.path, c.params.String())
	}
	f.Fuzz(func(t *testing.T, method, target, body string) {
		in, err := parse(method, target, body)
		if err != nil {
			return
		}
		call, err := rest.NewCall("", in.WithParam(rawjson.Value{}, "tenant"))
		if err != nil {
			return
		}
		if out, err := parse(call.Method, call.URL, call.Body.String()); err != nil || out.Op != in.Op || out.TaskID() != in.TaskID() {
			t.Errorf("%s went out as %v: %v", in.Body, call, err)
		}
	})
}

func FuzzParseReply(f *testing.F) {
	f.Add(404, `{"error":{"details":[{"domain":"a2a-protocol.org","reason":"TASK_NOT_FOUND"},1]}}`)
	f.Fuzz(func(t *testing.T, status int, data string) {
		reply, err := rest.ParseReply(status, []byte(data), rawjson.Int(1))
		if err != nil {
			return
		}
		_, body := rest.Response(reply)
		if _, err := rawjson.Parse([]byte(body.String())); err != nil && !errors.Is(err, rawjson.ErrTooDeep) {
			t.Errorf("%s became %s: %v", data, body, err)
		}
	})
}
