package push_test

import (
	"errors"
	"net/url"
	"strings"
	"testing"

	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/control/push"
	"github.com/hopgate/hopgate/shared/protocol/a2a"
)

// splice replaces a stretch of text.
func splice(text string, at, cut uint8, insert string) string {
	return text[:min(int(at), len(text))] + insert + text[min(int(at)+int(cut), len(text)):]
}

func FuzzOnlyTheCallbackAndTokenThatWereGivenOutAreAccepted(f *testing.F) {
	r := newRig(f)
	held := r.set(config03)
	base, path, _ := strings.Cut(held.Get("url").Text(), "/push/")
	token := held.Get("token").Text()
	for _, inPath := range []bool{true, false} {
		f.Add(inPath, uint8(0), uint8(0), "")
		f.Add(inPath, uint8(7), uint8(0), "0")
		f.Add(inPath, uint8(7), uint8(1), "18446744073709551616")
		f.Add(inPath, uint8(255), uint8(0), "_")
	}
	f.Fuzz(func(t *testing.T, inPath bool, at, cut uint8, insert string) {
		r.t = t
		givenPath, givenToken, want := path, splice(token, at, cut, insert), 401
		if inPath {
			givenPath, givenToken, want = splice(path, at, cut, insert), token, 404
		}
		if strings.Trim(givenPath, ".") == "" {
			t.Skip("the router answers")
		} else if givenPath == path && givenToken == token {
			want = 200
		}
		got := r.postWith(base+"/push/"+url.PathEscape(givenPath), update("t1", 1), "A2A-Notification-Token", givenToken)
		equal(t, givenPath+" "+givenToken, got, want)
	})
}

// FuzzAWebhookHearsOnlyOfItsOwnTask posts to a task that the caller knows by
// the gateway's name for it.
func FuzzAWebhookHearsOnlyOfItsOwnTask(f *testing.F) {
	r := newRig(f)
	r.scope.Alias = "held"
	x := r.begin(request(a2a.SetPush, a2a.V10, `{"taskId":"t1","id":"c2","url":"`+hookURL+`"}`))
	r.finish(x, result(x.Request.Params))
	held := map[bool]rawjson.Value{false: r.set(config03), true: x.Request.Params}
	for _, body := range []string{
		update("t1", "TOKEN"), update("t2", 1), `{"task":{"id":"t1"}}`, `{"message":{"parts":[{"text":"TOKEN"}]}}`,
		`{"status_update":{"task_id":"t1","status":{"state":3}}}`, `{"artifactUpdate":{"taskId":"t1","id":"t2","artifact":{"parts":[]}}}`,
		`{"kind":"task","id":"t1","taskId":"t2"}`, `{"kind":"status-update","id":"t2","taskId":"t1","status":{}}`,
	} {
		f.Add(body, false)
		f.Add(body, true)
	}
	f.Fuzz(func(t *testing.T, body string, v10 bool) {
		r.t, r.tries = t, nil
		token := held[v10].Get("token").Text()
		if status := r.post(held[v10], strings.ReplaceAll(body, "TOKEN", token)); status != 200 && (status/100 != 4 || len(r.tries) > 0) {
			t.Fatalf("%q: status %d after %d tries", body, status, len(r.tries))
		}
		for _, try := range r.tries {
			got, err := rawjson.Parse([]byte(try.body.String()))
			event := a2a.EventOf(got)
			own := event.TaskID() == "held" || event.TaskID() == "" && event.Kind == a2a.MessageEvent
			if wrapped := event.Body != got; err != nil || !own || wrapped != v10 || strings.Contains(got.String(), token) {
				t.Fatalf("%q was delivered as %s (%v)", body, try.body, err)
			}
		}
	})
}

// FuzzAConfigurationIsRefusedOrSwapped also checks, by direct delivery, that
// what is written of a configuration reads back the same.
func FuzzAConfigurationIsRefusedOrSwapped(f *testing.F) {
	r := newRig(f)
	for _, holder := range []string{
		`{"taskId":"t1","pushNotificationConfig":` + config03 + `}`,
		`{"task_id":"t1","url":"` + hookURL + `","authentication":{"scheme":"Basic"}}`,
		`{"task_push_notification_config":{"url":"` + hookURL + `","authentication":{"schemes":["A",null]}},"pushNotificationConfig":null}`,
	} {
		f.Add(holder, true, false)
		f.Add(holder, false, true)
	}
	f.Fuzz(func(t *testing.T, holder string, inline, v10 bool) {
		op, params, version := a2a.SetPush, holder, map[bool]a2a.Version{false: a2a.V03, true: a2a.V10}[v10]
		if inline {
			op, params = a2a.Send, `{"message":{"parts":[]},"configuration":`+holder+`}`
		}
		parsed, err := rawjson.Parse([]byte(params))
		call := a2a.NewRequest(op, version, rawjson.Int(1), parsed)
		if err != nil || call.Validate() != nil || inline && !call.HasPushConfig() {
			t.Skip("it does not get this far")
		}
		direct := r.scope
		direct.Settings.Delivery = push.Direct
		swapped, err := r.Begin(t.Context(), r.scope, call)
		if err != nil {
			if !errors.Is(err, refusal.InvalidParams) && !errors.Is(err, refusal.InvalidJSON) && !errors.Is(err, refusal.PushURLDenied) {
				t.Fatalf("%s: %v", params, err)
			}
			return
		}
		written := must(r.Begin(t.Context(), direct, call)).Request
		for _, sent := range []a2a.Request{written, swapped.Request} {
			if again, err := r.Begin(t.Context(), direct, sent); err != nil || again.Request != sent {
				t.Fatalf("%s became %s, and then %s (%v)", params, sent.Params, again.Request.Params, err)
			}
		}
		if sent := swapped.Request.Params.String(); !strings.Contains(sent, `"url":"https://gateway.example/push/hgpush_`) || len(swapped.Ops) != 1 {
			t.Fatalf("%s became %s", params, sent)
		}
	})
}
