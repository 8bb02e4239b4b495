package a2a_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/protocol/a2a"
)

const send = `{"jsonrpc":"2.0","id":7,"method":"message/send","params":{"message":{"parts":[{"text":"h\u00e9"},{"data":{"a":1}}]}}}`

func TestTheMethodTellsTheOperationAndVersion(t *testing.T) {
	for _, c := range []struct {
		body string
		path a2a.Operation
		want string
	}{
		{send, "", "message/send 0.3 []"},
		{strings.Replace(send, "message/send", "SendMessage", 1), a2a.Send, "message/send 1.0 []"},
		{`{"jsonrpc":"2.0","id":"x","method":"CancelTask","params":{"id":"t"}}`, "", "tasks/cancel 1.0 [t]"},
		{`{"id":"t"}`, a2a.GetTask, "tasks/get 0.3 [t]"},
		{strings.Replace(send, `"parts"`, `"task_id":"b","referenceTaskIds":["a","b"],"parts"`, 1), "", "message/send 0.3 [a b]"},
	} {
		r, err := a2a.ParseRequest([]byte(c.body), c.path)
		if got := fmt.Sprint(r.Op, " ", r.Version, " ", r.TaskIDs()); err != nil || got != c.want {
			t.Errorf("%s: %s, %v; want %s", c.body, got, err, c.want)
		}
	}
}

func TestCompleteAddsOnlyWhatIsMissing(t *testing.T) {
	r, _ := a2a.ParseRequest([]byte(send), "")
	want := strings.Replace(send, "]}}}", `],"messageId":"m","kind":"message"}}}`, 1)
	if r = r.Complete("m").Complete("other"); r.Body.String() != want {
		t.Errorf("got  %s\nwant %s", r.Body, want)
	}
	if r.TextLength() != 2 || len(r.Data()) != 1 {
		t.Errorf("TextLength = %d, Data = %v", r.TextLength(), r.Data())
	}
}

func TestAResultOfAnyShapeNamesItsTask(t *testing.T) {
	for result, want := range map[rawjson.Value]string{
		rawjson.MustParse(`{"kind":"task","id":"t"}`):                         "task t",
		rawjson.MustParse(`{"status":{},"id":"t"}`):                           "task t",
		rawjson.MustParse(`{"task":{"id":"t"}}`):                              "task t",
		rawjson.MustParse(`{"parts":[],"taskId":"t","kind":"message"}`):       "message t",
		rawjson.MustParse(`{"message":{"parts":[]}}`):                         "message ",
		rawjson.MustParse(`{"taskId":"t","status":{"message":{"parts":[]}}}`): "status-update t",
		rawjson.MustParse(`{"status_update":{"task_id":"t"}}`):                "status-update t",
		rawjson.MustParse(`{"artifactUpdate":{"taskId":"t"}}`):                "artifact-update t",
		rawjson.Null: " ",
	} {
		if e := a2a.EventOf(result); string(e.Kind)+" "+e.TaskID() != want {
			t.Errorf("%s: %s %s; want %s", result, e.Kind, e.TaskID(), want)
		}
	}
}

func TestATaskIsRenamedOnlyWhereTheProtocolNamesIt(t *testing.T) {
	for _, want := range []string{
		`{"task":{"id":"new"}}`,
		`{"id":"new","status":{"message":{"task_id":"new","parts":[{"data":{"id":"old"}}]}},"history":[{"taskId":"new"},{"taskId":"other"}]}`,
		`{"configs":[{"id":"old","taskId":"new","url":"u"}]}`,
	} {
		if got := a2a.RenameTask(rawjson.MustParse(strings.ReplaceAll(want, "new", "old")), "old", "new"); got.String() != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestARefusalsDataSuitsTheCallersVersion(t *testing.T) {
	refused := refusal.PolicyDenied.New("no")
	old := a2a.Refuse(a2a.Request{Version: a2a.V03}, refused, "trace")
	if old.Body.Get("id") != rawjson.Null || old.Error.Get("data", "code").Text() != refused.Code {
		t.Errorf("0.3: %s", old.Body)
	}
	data := a2a.Refuse(a2a.Request{Version: a2a.V10, ID: rawjson.Int(7)}, refused, "trace").Error.Get("data")
	if !data.IsArray() || !strings.Contains(data.String(), `"reason":"A2A_POLICY_DENIED"`) {
		t.Errorf("1.0: %s", data)
	}
}

// FuzzParseRequest checks that every body is refused by name or can be forwarded
// with its meaning intact.
func FuzzParseRequest(f *testing.F) {
	f.Add([]byte(send))
	f.Add([]byte(`{"jsonrpc":"2.0","id":"x","method":"GetTask","params":{"id":"t"}}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		r, err := a2a.ParseRequest(data, "")
		forwarded := r.Complete("m").Body
		if err != nil {
			if errors.Is(refusal.From(err), refusal.Internal) {
				t.Fatalf("%q: %v", data, err)
			}
			if _, err := rawjson.Parse([]byte(a2a.Refuse(r, refusal.From(err), "").Body.String())); err != nil {
				t.Fatalf("%q: the refusal: %v", data, err)
			}
			return
		}
		again, err := a2a.ParseRequest([]byte(forwarded.String()), "")
		if err != nil || again.Op != r.Op || strings.Join(again.Skills(), ",") != strings.Join(r.Skills(), ",") || again.TaskID() != r.TaskID() {
			t.Fatalf("%q was forwarded as %q (%v)", data, forwarded, err)
		}
	})
}

func FuzzParseReply(f *testing.F) {
	f.Add([]byte(`{"id":null,"error":{"code":1}}`))
	f.Add([]byte(`{"id":7,"result":{"task":{"id":"t"}}}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		r, err := a2a.ParseReply(a2a.Send, 200, data, rawjson.Int(7))
		if err != nil {
			return
		}
		a2a.EventOf(r.Result).TaskID()
		if body, err := rawjson.Parse([]byte(r.Body.String())); err != nil ||
			body.Get("id").String() != "7" || (r.Result.IsZero()) == (r.Error.IsZero()) {
			t.Fatalf("%q was read as %+v (%v)", data, r, err)
		}
	})
}

func BenchmarkReadAHop(b *testing.B) {
	for name, part := range map[string]string{
		"1 KB of text":  `{"kind":"text","text":"` + strings.Repeat("x", 1000) + `"}`,
		"50 KB of data": `{"kind":"data","data":{"rows":[` + strings.Repeat(`{"sku":"A-17","count":12},`, 2000) + `{}]}}`,
	} {
		request := []byte(`{"jsonrpc":"2.0","id":1,"method":"message/send","params":{"message":` +
			`{"kind":"message","messageId":"m-1","role":"user","metadata":{"skill":"s"},"parts":[` + part + `]}}}`)
		reply := []byte(`{"jsonrpc":"2.0","id":1,"result":{"kind":"task","id":"t","contextId":"c","status":{"state":"completed"},` +
			`"artifacts":[{"artifactId":"a","parts":[` + part + `]}]}}`)
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				r, err := a2a.ParseRequest(request, "")
				answer, _ := a2a.ParseReply(a2a.Send, 200, reply, r.Complete("m").ID)
				if err != nil || strings.Join(r.Skills(), ",") != "s" || len(r.TaskIDs()) > 0 ||
					r.HasPushConfig() || a2a.EventOf(answer.Result).TaskID() != "t" {
					b.Fatal(r, err, answer)
				}
			}
		})
	}
}
