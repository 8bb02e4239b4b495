package push_test

import (
	"crypto/ed25519"
	"crypto/sha256"
	"fmt"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	sdk03 "github.com/a2aproject/a2a-go/a2a"
	push03 "github.com/a2aproject/a2a-go/a2asrv/push"
	sdk10 "github.com/a2aproject/a2a-go/v2/a2a"
	push10 "github.com/a2aproject/a2a-go/v2/a2asrv/push"
	"github.com/go-jose/go-jose/v4"
	"github.com/go-json-experiment/json"
	standard "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/control/screen"
	"github.com/hopgate/hopgate/shared/control/task"
	"github.com/hopgate/hopgate/shared/port/store"
	"github.com/hopgate/hopgate/shared/protocol/a2a"
)

func TestEitherProofIsAcceptedAndTheDeliveryCarriesAll(t *testing.T) {
	r := newRig(t)
	held := r.set(config03)
	url, token := held.Get("url").Text(), held.Get("token").Text()
	for name, proof := range map[string]string{
		"X-A2A-Notification-Token": token, "A2A-Notification-Token": token, "Authorization": "bearer " + token,
	} {
		equal(t, "wrong "+name, r.postWith(url, update("t1", name), name, proof+"x"), 401)
		equal(t, name, r.postWith(url, update("t1", name), name, proof), 200)
	}
	own := must(standard.NewWebhook(must(r.Secret(t.Context(), "acme", "agent:shop")).Text()))
	other := must(standard.NewWebhook(must(r.Secret(t.Context(), "acme", "agent:other")).Text()))
	for _, try := range r.tries {
		proofs := try.header.Get("X-A2A-Notification-Token") + " " + try.header.Get("A2A-Notification-Token") + " " + try.header.Get("Authorization")
		equal(t, "proofs", proofs, "caller-token caller-token Bearer caller-credentials")
		equal(t, "signature", own.Verify([]byte(try.body.String()), try.header), nil)
		equal(t, "under another's secret", other.Verify([]byte(try.body.String()), try.header) != nil, true)
	}
	equal(t, "deliveries", len(r.events(audit.PushDelivered)), 3)
	equal(t, "arrivals", len(r.events(audit.PushNotification)), 6)
	equal(t, "timers", len(r.started), 0)
}

func TestAnAlteredCallbackCostsNoStoreCallUnlessItNamesANewerKey(t *testing.T) {
	r := newRig(t)
	held := r.set(config03)
	url := held.Get("url").Text()
	r.spy.Watch(nil)
	for i := strings.Index(url, "hgpush"); i < len(url); i++ {
		for _, altered := range []string{url[:i] + "9" + url[i:], url[:i] + url[i+1:]} {
			equal(t, altered, r.post(held.With(rawjson.String(altered), "url"), update("t1", 1)), 404)
		}
	}
	equal(t, "trips, for the keys 91 and 19", r.spy.Trips(), 2)
}

func TestOfficialSendersReachCallersOfEitherVersion(t *testing.T) {
	r := newRig(t)
	server := httptest.NewServer(r.handler())
	defer server.Close()
	r.PublicURL = server.URL
	x := r.begin(request(a2a.SetPush, a2a.V10, `{"taskId":"t1","id":"c2","url":"`+hookURL+`"}`))
	r.finish(x, result(x.Request.Params))
	for _, held := range []rawjson.Value{r.set(config03), x.Request.Params} {
		url, token := held.Get("url").Text(), held.Get("token").Text()
		equal(t, "0.3 sender", push03.NewHTTPPushSender(&push03.HTTPSenderConfig{FailOnError: true}).SendPush(t.Context(),
			&sdk03.PushConfig{URL: url, Token: token}, &sdk03.Task{
				ID: "t1", ContextID: "x", Status: sdk03.TaskStatus{State: sdk03.TaskStateWorking},
			}), nil)
		equal(t, "1.0 sender", push10.NewHTTPPushSender(&push10.HTTPSenderConfig{FailOnError: true, AllowPrivateNetworks: true}).SendPush(t.Context(),
			&sdk10.PushConfig{URL: url, Token: token}, &sdk10.TaskStatusUpdateEvent{
				TaskID: "t1", ContextID: "x", Status: sdk10.TaskStatus{State: sdk10.TaskStateCompleted},
			}), nil)
	}
	for i, path := range [][]string{{"status", "state"}, {"status", "state"}, {"task", "status", "state"}, {"statusUpdate", "status", "state"}} {
		equal(t, r.tries[i].body.String(), r.tries[i].body.Get(path...).Text(), []string{
			"working", "completed", "TASK_STATE_WORKING", "TASK_STATE_COMPLETED",
		}[i])
	}
}

func TestANotificationCanArriveBeforeTheSendReturns(t *testing.T) {
	r := newRig(t)
	other := task.Caller{Workspace: "acme", Agent: "billing", Identity: "agent:other"}
	r.do([]store.Op{other.Claim("theirs", task.Origin{}, time.Now())})
	x := r.begin(message(a2a.V03, `{"pushNotificationConfig":`+config03+`}`))
	held := x.Request.Params.Get("configuration", "pushNotificationConfig")
	equal(t, "another caller's task", r.post(held, update("theirs", 1)), 403)
	equal(t, "early", r.post(held, update("t1", 1)), 200)
	equal(t, "a second task", r.post(held, update("t2", 1)), 403)

	caller := task.Caller{Workspace: "acme", Agent: "billing", Identity: "agent:shop"}
	lookup := caller.Lookup("", "t1")
	r.do(lookup.Ops())
	_, owned := caller.Find(lookup, "t1")
	equal(t, "the caller can ask for the task", owned, true)

	r.remove("c1")
	r.finish(x, result(rawjson.MustParse(update("t1", 2))))
	equal(t, "deleted before the send returned", r.post(held, update("t1", 3)), 404)
}

func TestBadNotificationsAreRefusedAndAudited(t *testing.T) {
	r := newRig(t)
	held := r.set(config03)
	atLimit := update("t1", strings.Repeat("a", defaults.PushBodyBytes-len(update("t1", ""))))
	bad := map[string]int{
		`{`: 400, `{}`: 400, `[]`: 400, `{"kind":"task"}`: 400, `{"kind":"task","id":"t1","ID":"t2"}`: 400,
		`{"task":{"id":"t1"},"statusUpdate":{"taskId":"t2"}}`: 400, update("t2", 1): 403, atLimit + " ": 413,
	}
	for body, want := range bad {
		equal(t, fmt.Sprintf("%.60s", body), r.post(held, body), want)
	}
	r.refused = refusal.WorkspaceSuspended.New("suspended")
	equal(t, "suspended", r.post(held, update("t1", 1)), 403)
	equal(t, "audited", len(r.events(audit.PushNotification)), len(bad)+1)
	equal(t, "tries", len(r.tries), 0)
	r.refused = nil
	equal(t, "at the limit", r.post(held, atLimit), 200)
}

func TestThePIIActionAppliesAndSecretsAreStruck(t *testing.T) {
	r := newRig(t)
	held := r.set(config03)
	body := update("t1", "mail jane.doe@gmail.com about "+held.Get("token").Text())
	r.screenWith(screen.Block)
	equal(t, "blocked", r.post(held, body), 403)
	r.screenWith(screen.Redact)
	equal(t, "redacted", r.post(held, body), 200)
	if got := fmt.Sprint(r.texts()); len(r.tries) != 1 || strings.Contains(got, "jane") || strings.Contains(got, "hgpush") {
		t.Errorf("delivered %s", got)
	}
	for _, event := range r.events(audit.PushNotification) {
		equal(t, "hop", fmt.Sprint(event.Source, ">", event.Target, " ", event.TaskID, " ", len(event.ResponsePII)), "shop>billing t1 1")
	}
}

func TestRepeatsAreDroppedButRecurrencesAreNot(t *testing.T) {
	state := func(name string) string { return `{"kind":"task","id":"t1","status":{"state":"` + name + `"}}` }
	chunk := `{"kind":"artifact-update","taskId":"t1","append":true,"artifact":{"artifactId":"a","parts":[{"kind":"text","text":"ha"}]}}`
	draft := func(text string) string {
		return strings.NewReplacer(`"append":true,`, "", `"ha"`, `"`+text+`"`).Replace(chunk)
	}
	for want, bodies := range map[int][]string{
		1: {state("working"), state("working")},
		2: {update("t1", 1), update("t1", 2), update("t1", 1)},
		3: {state("working"), state("input-required"), state("working")},
		4: {chunk, chunk, chunk, chunk},
		5: {draft("a"), draft("a"), draft("b"), draft("a"), chunk, draft("a")},
	} {
		r := newRig(t)
		held := r.set(config03)
		for _, body := range bodies {
			equal(t, body, r.post(held, body), 200)
		}
		equal(t, bodies[0], len(r.tries), want)
	}
}

func TestAPinnedKeyNeedsAFreshSignedToken(t *testing.T) {
	r := newRig(t)
	public, private, _ := ed25519.GenerateKey(nil)
	_, stranger, _ := ed25519.GenerateKey(nil)
	r.standing.PinnedKey = public
	held, body, now := r.set(config03), update("t1", 1), time.Now().Unix()
	post := func(key ed25519.PrivateKey, claims map[string]any) int {
		signed := must(must(jose.NewSigner(jose.SigningKey{Algorithm: jose.EdDSA, Key: key}, nil)).Sign(must(json.Marshal(claims))))
		return r.postWith(held.Get("url").Text(), body, "A2A-Notification-Token",
			held.Get("token").Text(), "Authorization", "Bearer "+must(signed.CompactSerialize()))
	}
	equal(t, "unsigned", r.post(held, body), 401)
	equal(t, "another key", post(stranger, map[string]any{"iat": now}), 401)
	for _, claims := range []map[string]any{
		{}, {"iat": now - 600}, {"iat": now + 600}, {"iat": now, "exp": now - 600},
		{"iat": now, "taskId": "t2"}, {"iat": now, "request_body_sha256": "00"},
	} {
		equal(t, fmt.Sprint(claims), post(private, claims), 401)
	}
	equal(t, "signed", post(private, map[string]any{
		"iat": now, "taskId": "t1", "request_body_sha256": fmt.Sprintf("%x", sha256.Sum256([]byte(body))),
	}), 200)
}

func BenchmarkNotification(b *testing.B) {
	for _, size := range []int{1 << 10, 1 << 19} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			r := newRig(b)
			held, text := r.set(config03), strings.Repeat("some text ", size/10)
			for i := 0; b.Loop(); i++ {
				r.spy.Watch(nil)
				equal(b, "status", r.post(held, update("t1", fmt.Sprint(text, i))), 200)
				r.tries = nil
			}
			b.ReportMetric(float64(r.spy.Trips()), "trips")
		})
	}
}
