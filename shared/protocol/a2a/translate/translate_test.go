package translate_test

import (
	"errors"
	"net/http"
	"net/url"
	"reflect"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/protocol/a2a"
	"github.com/hopgate/hopgate/shared/protocol/a2a/translate"
	"github.com/hopgate/hopgate/shared/protocol/jsonrpc"
)

const (
	v03, v10 = a2a.V03, a2a.V10

	message03 = `{"kind":"message","messageId":"m","taskId":"t","contextId":"c","role":"user","referenceTaskIds":["r"],"parts":[
		{"kind":"text","text":"hi","metadata":{"kind":1.10}},
		{"kind":"data","data":{"n":9007199254740993}},
		{"kind":"data","data":{"value":[1,2]},"metadata":{"data_part_compat":true}},
		{"kind":"file","file":{"bytes":"aGk=","name":"a.txt","mimeType":"text/plain"}},
		{"kind":"file","file":{"uri":"https://files.example/a"}}]}`
	message10 = `{"messageId":"m","taskId":"t","contextId":"c","role":"ROLE_USER","referenceTaskIds":["r"],"parts":[
		{"text":"hi","metadata":{"kind":1.10}},
		{"data":{"n":9007199254740993}},
		{"data":[1,2]},
		{"raw":"aGk=","filename":"a.txt","mediaType":"text/plain"},
		{"url":"https://files.example/a"}]}`
	task03 = `{"kind":"task","id":"t","contextId":"c","status":{"state":"input-required","timestamp":"2026-01-02T03:04:05Z","message":` +
		message03 + `},
		"artifacts":[{"artifactId":"a","name":"n","parts":[{"kind":"text","text":""}]}],"history":[` + message03 + `]}`
	task10 = `{"id":"t","contextId":"c","status":{"state":"TASK_STATE_INPUT_REQUIRED","timestamp":"2026-01-02T03:04:05Z","message":` + message10 + `},
		"artifacts":[{"artifactId":"a","name":"n","parts":[{"text":""}]}],"history":[` + message10 + `]}`
	hook03 = `"id":"p","url":"https://hook.example","token":"k","authentication":{"schemes":["Bearer"],"credentials":"s"}`
	hook10 = `"id":"p","url":"https://hook.example","token":"k","authentication":{"scheme":"Bearer","credentials":"s"}`
	push03 = `{"taskId":"t","pushNotificationConfig":{` + hook03 + `}}`
	push10 = `{"taskId":"t",` + hook10 + `}`
)

// A pair is one value as each version writes it.
type pair struct {
	op       a2a.Operation
	v03, v10 rawjson.Value
}

var requests = []pair{
	{a2a.Send, rawjson.MustParse(`{"message":` + message03 + `,"configuration":{"blocking":true,"historyLength":0},"metadata":{"skill":"s"}}`),
		rawjson.MustParse(`{"message":` + message10 + `,"configuration":{"returnImmediately":false,"historyLength":0},"metadata":{"skill":"s"}}`)},
	{a2a.Stream, rawjson.MustParse(`{"message":` + message03 + `,"configuration":{"blocking":false,"pushNotificationConfig":{` + hook03 + `}}}`),
		rawjson.MustParse(`{"message":` + message10 + `,"configuration":{"returnImmediately":true,"taskPushNotificationConfig":{` + hook10 + `}}}`)},
	{a2a.GetTask, rawjson.MustParse(`{"id":"t"}`), rawjson.MustParse(`{"id":"t"}`)},
	{a2a.GetTask, rawjson.MustParse(`{"id":"t","historyLength":0}`), rawjson.MustParse(`{"id":"t","historyLength":0}`)},
	{a2a.ListTasks, rawjson.MustParse(
		`{"context_id":"c","status":"working","page_size":5,"page_token":"x","last_updated_after":"2026-01-02T03:04:05Z","include_artifacts":true}`),
		rawjson.MustParse(`{"contextId":"c","status":"TASK_STATE_WORKING","pageSize":5,"pageToken":"x","statusTimestampAfter":"2026-01-02T03:04:05Z","includeArtifacts":true}`)},
	{a2a.CancelTask, rawjson.MustParse(`{"id":"t","metadata":{"why":"late"}}`), rawjson.MustParse(`{"id":"t","metadata":{"why":"late"}}`)},
	{a2a.Resubscribe, rawjson.MustParse(`{"id":"t"}`), rawjson.MustParse(`{"id":"t"}`)},
	{a2a.SetPush, rawjson.MustParse(push03), rawjson.MustParse(push10)},
	{a2a.GetPush, rawjson.MustParse(`{"id":"t","pushNotificationConfigId":"p"}`), rawjson.MustParse(`{"taskId":"t","id":"p"}`)},
	{a2a.ListPush, rawjson.MustParse(`{"id":"t"}`), rawjson.MustParse(`{"taskId":"t"}`)},
	{a2a.DeletePush, rawjson.MustParse(`{"id":"t","pushNotificationConfigId":"p"}`), rawjson.MustParse(`{"taskId":"t","id":"p"}`)},
	{a2a.ExtendedCard, rawjson.Value{}, rawjson.EmptyObject},
}

var results = []pair{
	{a2a.Send, rawjson.MustParse(message03), rawjson.MustParse(`{"message":` + message10 + `}`)},
	{a2a.Send, rawjson.MustParse(task03), rawjson.MustParse(`{"task":` + task10 + `}`)},
	{a2a.Stream, rawjson.MustParse(`{"kind":"status-update","taskId":"t","contextId":"c","status":{"state":"working"},"final":false}`),
		rawjson.MustParse(`{"statusUpdate":{"taskId":"t","contextId":"c","status":{"state":"TASK_STATE_WORKING"}}}`)},
	{a2a.Resubscribe, rawjson.MustParse(`{"kind":"status-update","taskId":"t","contextId":"c","status":{"state":"canceled"},"final":true}`),
		rawjson.MustParse(`{"statusUpdate":{"taskId":"t","contextId":"c","status":{"state":"TASK_STATE_CANCELED"}}}`)},
	{a2a.Stream, rawjson.MustParse(
		`{"kind":"artifact-update","taskId":"t","contextId":"c","append":true,"lastChunk":true,"artifact":{"artifactId":"a","parts":[{"kind":"text","text":"x"}]}}`),
		rawjson.MustParse(`{"artifactUpdate":{"taskId":"t","contextId":"c","append":true,"lastChunk":true,"artifact":{"artifactId":"a","parts":[{"text":"x"}]}}}`)},
	{a2a.GetTask, rawjson.MustParse(task03), rawjson.MustParse(task10)},
	{a2a.CancelTask, rawjson.MustParse(task03), rawjson.MustParse(task10)},
	{a2a.ListTasks, rawjson.MustParse(`{"tasks":[` + task03 + `],"next_page_token":"x","page_size":1,"total_size":2}`),
		rawjson.MustParse(`{"tasks":[` + task10 + `],"nextPageToken":"x","pageSize":1,"totalSize":2}`)},
	{a2a.SetPush, rawjson.MustParse(push03), rawjson.MustParse(push10)},
	{a2a.GetPush, rawjson.MustParse(push03), rawjson.MustParse(push10)},
	{a2a.ListPush, rawjson.MustParse(`[` + push03 + `]`), rawjson.MustParse(`{"configs":[` + push10 + `]}`)},
	{a2a.DeletePush, rawjson.Null, rawjson.EmptyObject},
}

func other(v a2a.Version) a2a.Version {
	if v == v03 {
		return v10
	}
	return v03
}

func params(op a2a.Operation, v rawjson.Value, to a2a.Version) (rawjson.Value, error) {
	r, err := translate.Request(a2a.NewRequest(op, other(to), rawjson.Int(7), v), to)
	return r.Params, err
}

func result(op a2a.Operation, v rawjson.Value, to a2a.Version) (rawjson.Value, error) {
	r, err := translate.Reply(op, jsonrpc.NewResult(rawjson.Int(7), v), other(to), to)
	return r.Result, err
}

// normal orders members and drops space, but leaves the digits of numbers.
func normal(t *testing.T, v rawjson.Value) string {
	t.Helper()
	text := jsontext.Value(v.String())
	if err := text.Format(jsontext.ReorderRawObjects(true)); err != nil && !v.IsZero() {
		t.Fatalf("%s: %v", v, err)
	}
	return string(text)
}

func check(
	t *testing.T, convert func(a2a.Operation, rawjson.Value, a2a.Version) (rawjson.Value, error), op a2a.Operation, to a2a.Version, in, want rawjson.Value,
) {
	t.Helper()
	if got, err := convert(op, in, to); err != nil || normal(t, got) != normal(t, want) {
		t.Errorf("%s to %s of %s\n got %s, %v\nwant %s", op, to, in, got, err, want)
	}
}

func TestEveryOperationTranslatesBothWays(t *testing.T) {
	for _, p := range requests {
		check(t, params, p.op, v10, p.v03, p.v10)
		check(t, params, p.op, v03, p.v10, p.v03)
	}
	for _, p := range results {
		check(t, result, p.op, v10, p.v03, p.v10)
		check(t, result, p.op, v03, p.v10, p.v03)
	}
}

func TestTheEnvelopeKeepsItsIDAndNamesTheNewMethod(t *testing.T) {
	r, err := translate.Request(a2a.NewRequest(a2a.GetTask, v03, rawjson.MustParse("12345678901234567890"), rawjson.MustParse(`{"id":"t"}`)), v10)
	if want := `{"jsonrpc":"2.0","id":12345678901234567890,"method":"GetTask","params":{"id":"t"}}`; err != nil || r.Body.String() != want {
		t.Errorf("Request = %s, %v", r.Body, err)
	}
	reply, err := translate.Reply(a2a.DeletePush, jsonrpc.NewResult(rawjson.String("x"), rawjson.EmptyObject), v10, v03)
	if want := `{"jsonrpc":"2.0","id":"x","result":null}`; err != nil || reply.Body.String() != want {
		t.Errorf("Reply = %s, %v", reply.Body, err)
	}
}

func TestTheSameVersionIsUntouched(t *testing.T) {
	r := a2a.NewRequest(a2a.Send, v10, rawjson.Int(1), rawjson.MustParse(`{ "odd" : 1.0 }`))
	if got, err := translate.Request(r, v10); err != nil || got != r {
		t.Errorf("Request = %v, %v", got, err)
	}
	reply := jsonrpc.NewResult(rawjson.Int(1), rawjson.MustParse(`{ "odd" : 1.0 }`))
	if got, err := translate.Reply(a2a.Send, reply, v03, v03); err != nil || got != reply {
		t.Errorf("Reply = %v, %v", got, err)
	}
}

func TestLooseRequestsAreMadeExplicit(t *testing.T) {
	check(t, params, a2a.Send, v03,
		rawjson.MustParse(`{"tenant":"x","later":1e400,"message":{"role":1,"task_id":"t","PARTS":[{"text":"a","media_type":"text/markdown"}]}}`),
		rawjson.MustParse(`{"later":1e400,"configuration":{"blocking":true},"message":{"kind":"message","role":"user","taskId":"t","parts":[{"kind":"text","text":"a","mediaType":"text/markdown"}]}}`))
	check(t, params, a2a.Send, v10,
		rawjson.MustParse(`{"skill":"s","configuration":null,"message":{"odd":1,"taskId":null,"parts":[{"text":"a","data":null}]}}`),
		rawjson.MustParse(`{"metadata":{"skill":"s"},"configuration":{"returnImmediately":false},"message":{"parts":[{"text":"a"}]}}`))
	check(t, params, a2a.GetTask, v03, rawjson.MustParse(`{"id":"t","history_length":"3"}`), rawjson.MustParse(`{"id":"t","historyLength":3}`))
	check(t, params, a2a.ListTasks, v03, rawjson.MustParse(`{"status":"TASK_STATE_UNSPECIFIED"}`), rawjson.EmptyObject)
	check(t, params, a2a.ListTasks, v10, rawjson.Value{}, rawjson.EmptyObject)
	check(t, params, a2a.GetPush, v10, rawjson.MustParse(`{"id":"t"}`), rawjson.MustParse(`{"taskId":"t","id":"t"}`))
}

func TestLooseResultsAreMadeExplicit(t *testing.T) {
	check(t, result, a2a.GetTask, v03, rawjson.MustParse(`{"id":"t","status":{},"artifacts":[{"artifactId":"a"}]}`),
		rawjson.MustParse(`{"kind":"task","id":"t","contextId":"","status":{"state":"unknown"},"artifacts":[{"artifactId":"a","parts":[]}]}`))
	check(t, result, a2a.Stream, v03, rawjson.MustParse(`{"status_update":{"task_id":"t","context_id":"c","status":{"state":3},"final":false}}`),
		rawjson.MustParse(`{"kind":"status-update","taskId":"t","contextId":"c","status":{"state":"completed"},"final":true}`))
	check(t, result, a2a.Send, v10, rawjson.MustParse(`{"task":{"id":"t","status":{"state":"paused","timestamp":"2026-01-02T03:04:05.123456"}}}`),
		rawjson.MustParse(`{"task":{"id":"t","status":{"state":"TASK_STATE_UNSPECIFIED","timestamp":"2026-01-02T03:04:05.123456Z"}}}`))
	check(t, result, a2a.ListTasks, v10, rawjson.MustParse(`[{"id":"t"}]`), rawjson.MustParse(`{"tasks":[{"id":"t"}],"nextPageToken":""}`))
	check(t, result, a2a.ListTasks, v10, rawjson.EmptyObject, rawjson.MustParse(`{"tasks":[],"nextPageToken":""}`))
	check(t, result, a2a.ListPush, v03, rawjson.EmptyObject, rawjson.Array())
}

func TestAFieldOfTheOtherVersionCannotBeSmuggled(t *testing.T) {
	check(t, params, a2a.GetPush, v10, rawjson.MustParse(`{"id":"mine","task_id":"theirs","pushNotificationConfigId":"p"}`),
		rawjson.MustParse(`{"taskId":"mine","id":"p"}`))
	check(t, params, a2a.ListPush, v03, rawjson.MustParse(`{"taskId":"mine","ID":"theirs"}`), rawjson.MustParse(`{"id":"mine"}`))
	check(t, params, a2a.SetPush, v10,
		rawjson.MustParse(`{"taskId":"mine","url":"https://b.example","pushNotificationConfig":{"taskId":"theirs","tenant":"x","url":"https://a.example"}}`),
		rawjson.MustParse(`{"taskId":"mine","url":"https://a.example"}`))
	check(t, params, a2a.Send, v03,
		rawjson.MustParse(`{"configuration":{"Blocking":false,"push_notification_config":{}},"message":{"KIND":"task","parts":[{"text":"a","Kind":"file","file":{"uri":"x"}}]}}`),
		rawjson.MustParse(`{"configuration":{"blocking":true},"message":{"kind":"message","parts":[{"kind":"text","text":"a"}]}}`))
	check(t, params, a2a.Send, v10,
		rawjson.MustParse(`{"tenant":"x","configuration":{"taskPushNotificationConfig":{}},"message":{"parts":[{"text":"a","raw":"eA=="},{"data":{"value":{"amount":9}},"metadata":{"data_part_compat":true}}]}}`),
		rawjson.MustParse(`{"configuration":{"returnImmediately":false},"message":{"parts":[{"text":"a"},{"data":{"value":{"amount":9}},"metadata":{"data_part_compat":true}}]}}`))
}

func TestWhatCannotBeTranslatedIsRefused(t *testing.T) {
	for in, cause := range map[rawjson.Value]string{
		rawjson.MustParse(`{"message":{"parts":[{"text":"a","data":{}}]}}`):          "more than one",
		rawjson.MustParse(`{"message":{"parts":[{"metadata":{}}]}}`):                 "no text",
		rawjson.MustParse(`{"message":{"parts":{}}}`):                                "parts must be an array",
		rawjson.MustParse(`{"message":{"messageId":"a","message_id":"b"}}`):          `"messageId" under two spellings`,
		rawjson.MustParse(`{"message":{},"configuration":{"return_immediately":1}}`): "true or false",
	} {
		if _, err := params(a2a.Send, in, v03); !errors.Is(err, refusal.InvalidParams) || !strings.Contains(err.Error(), cause) {
			t.Errorf("%s: %v; want %q", in, err, cause)
		}
	}
	for _, in := range []rawjson.Value{
		rawjson.Null, rawjson.String("done"), rawjson.MustParse(`{"odd":1}`), rawjson.MustParse(`{"task":{"id":"t","status":"done"}}`),
	} {
		if _, err := result(a2a.Send, in, v03); !errors.Is(err, refusal.PeerInvalidReply) {
			t.Errorf("%s: %v", in, err)
		}
	}
}

func TestPeerErrorsKeepTheirData(t *testing.T) {
	const info = `[{"@type":"type.googleapis.com/google.rpc.ErrorInfo","reason":"TASK_NOT_FOUND"}]`
	for _, c := range []struct {
		to       a2a.Version
		in, want rawjson.Value
	}{
		{v03, rawjson.MustParse(info), rawjson.MustParse(`{"details":` + info + `}`)},
		{v10, rawjson.MustParse(`{"details":` + info + `}`), rawjson.MustParse(info)},
		{v10, rawjson.MustParse(`{"task":"t"}`), rawjson.MustParse(`[{"task":"t","@type":"type.googleapis.com/google.protobuf.Struct"}]`)},
		{v10, rawjson.String("why"), rawjson.MustParse(`[{"@type":"type.googleapis.com/google.protobuf.Value","value":"why"}]`)},
		{v10, rawjson.Value{}, rawjson.Value{}},
	} {
		var failure = rawjson.MustParse(`{"code":-32603,"message":"no"}`)
		got, err := translate.Reply(a2a.GetTask, jsonrpc.NewError(rawjson.Int(1), failure.With(c.in, "data")), other(c.to), c.to)
		if err != nil || got.Error != failure.With(c.want, "data") {
			t.Errorf("%s to %s = %s, %v", c.in, c.to, got.Error, err)
		}
	}
}

func TestTheProtocolsOwnErrorsAreNamedOnceIn10(t *testing.T) {
	var (
		failure = rawjson.MustParse(`{"code":-32002,"message":"no"}`)
		info    = rawjson.MustParse(`{"@type":"type.googleapis.com/google.rpc.ErrorInfo","domain":"a2a-protocol.org","reason":"TASK_NOT_CANCELABLE"}`)
	)
	for data, want := range map[rawjson.Value]rawjson.Value{
		{}: rawjson.MustParse(`[` + info.String() + `]`),
		rawjson.MustParse(`{"details":[` + info.String() + `]}`): rawjson.MustParse(`[` + info.String() + `]`),
		rawjson.MustParse(`{"task":"t"}`): rawjson.MustParse(
			`[` + info.String() + `,{"task":"t","@type":"type.googleapis.com/google.protobuf.Struct"}]`),
	} {
		got, err := translate.Reply(a2a.CancelTask, jsonrpc.NewError(rawjson.Int(1), failure.With(data, "data")), v03, v10)
		if err != nil || got.Error != failure.With(want, "data") {
			t.Errorf("%s = %s, %v", data, got.Error, err)
		}
	}
}

func TestNotificationsAreWrappedAndUnwrapped(t *testing.T) {
	notification := func(_ a2a.Operation, v rawjson.Value, to a2a.Version) (rawjson.Value, error) {
		return translate.Notification(v, other(to), to)
	}
	check(t, notification, "", v10, rawjson.MustParse(task03), rawjson.MustParse(`{"task":`+task10+`}`))
	check(t, notification, "", v03, rawjson.MustParse(`{"task":`+task10+`}`), rawjson.MustParse(task03))
	if _, err := translate.Notification(rawjson.EmptyObject, v03, v10); !errors.Is(err, refusal.InvalidParams) {
		t.Errorf("an empty notification: %v", err)
	}
}

func TestOnlyThePeersInterfaceChoosesTheTenant(t *testing.T) {
	const in = `{"Tenant":"theirs","configuration":{"taskPushNotificationConfig":{"tenant":"theirs"}}}`
	const rest = `"configuration":{"taskPushNotificationConfig":{}}}`
	for _, c := range []struct {
		version      a2a.Version
		tenant, want string
	}{{v10, "ours", `{"tenant":"ours",` + rest}, {v10, "", `{` + rest}, {v03, "ours", `{` + rest}} {
		if got := translate.WithTenant(a2a.NewRequest(a2a.Send, c.version, rawjson.Int(1), rawjson.MustParse(in)),
			c.tenant); got.Body.Get("params").String() != c.want {
			t.Errorf("%v: %s", c, got.Body)
		}
	}
}

func TestHeadersFollowTheVersion(t *testing.T) {
	src := http.Header{}
	src.Add("A2A-Extensions", "urn:b, urn:a,")
	src.Add("X-A2A-Extensions", "urn:a")
	for to, name := range map[a2a.Version]string{v03: "X-A2a-Extensions", v10: "A2a-Extensions"} {
		got := src.Clone()
		translate.RequestHeaders(got, src, to)
		if want := (http.Header{"A2a-Version": {string(to)}, name: {"urn:a", "urn:b"}}); !reflect.DeepEqual(got, want) {
			t.Errorf("to %s: %v", to, got)
		}
	}
	for asked, ok := range map[string]bool{"": true, "0.3": true, "1.0.1": true, "2.0": false, "x": false} {
		for _, err := range []error{
			translate.CheckVersion(http.Header{"A2a-Version": {asked}}, nil),
			translate.CheckVersion(nil, url.Values{"A2A-Version": {asked}}),
		} {
			if errors.Is(err, refusal.VersionUnsupported) == ok {
				t.Errorf("version %q: %v", asked, err)
			}
		}
	}
}
