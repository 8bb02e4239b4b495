package push_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/control/push"
	"github.com/hopgate/hopgate/shared/port/egress"
	"github.com/hopgate/hopgate/shared/port/store"
	"github.com/hopgate/hopgate/shared/protocol/a2a"
	"github.com/hopgate/hopgate/shared/protocol/jsonrpc"
)

func TestThePeerAndTheStoreSeeNothingOfTheCallers(t *testing.T) {
	r := newRig(t)
	config := `{"URL":"` + hookURL +
		`","To_ken":"caller-token","extra":"caller-extra","authentication":{"scheme":"Basic","credentials":"caller-credentials","x":"caller-x"}}`
	calls := []a2a.Request{set03(config), request(a2a.SetPush, a2a.V10, `{"task_id":"t1",`+config[1:])}
	for _, name := range []string{"pushNotificationConfig", "task_push_notification_config", "PUSHNOTIFICATIONCONFIG"} {
		calls = append(calls, message(a2a.V03, `{"`+name+`":`+config+`}`), message(a2a.V10, `{"`+name+`":`+config+`}`))
	}
	for _, call := range calls {
		x := r.begin(call)
		sent := x.Request.Body.String()
		if strings.Contains(sent+string(x.Ops[0].(*store.Put).Value), "caller") ||
			!strings.Contains(sent, `"url":"https://gateway.example/push/hgpush_`) || !strings.Contains(sent, `"credentials":"hgpush_`) {
			t.Errorf("%s became %s", call.Body, sent)
		}
	}
}

func TestBadConfigurationsAreRefused(t *testing.T) {
	r := newRig(t)
	url := `"url":"` + hookURL + `"`
	for _, test := range []struct {
		call a2a.Request
		want *refusal.Kind
	}{
		{message(a2a.V03, `{"pushNotificationConfig":{`+url+`},"taskPushNotificationConfig":{`+url+`}}`), refusal.InvalidParams},
		{request(a2a.SetPush, a2a.V10, `{"taskId":"t1",`+url+`,"pushNotificationConfig":{`+url+`}}`), refusal.InvalidParams},
		{set03(`{` + url + `,"URL":"https://a.example"}`), refusal.InvalidJSON},
		{set03(`{` + url + `,"token":"a","Token":"b"}`), refusal.InvalidJSON},
		{set03(`{` + url + `,"authentication":{},"Authentication":{}}`), refusal.InvalidJSON},
		{set03(`{` + url + `,"token":"a\r\nb: c"}`), refusal.InvalidParams},
		{set03(`{` + url + `,"authentication":{"schemes":["two words"]}}`), refusal.InvalidParams},
		{set03(`{` + url + `,"id":7}`), refusal.InvalidParams},
		{set03(`{}`), refusal.InvalidParams},
		{set03(`{"url":"ftp://a.example"}`), refusal.PushURLDenied},
	} {
		for _, r.scope.Settings.Delivery = range []push.Delivery{push.Gateway, push.Direct} {
			if _, err := r.Begin(t.Context(), r.scope, test.call); !errors.Is(err, test.want) {
				t.Errorf("%s: %v", test.call.Params, err)
			}
		}
	}
}

func TestRepliesShowTheCallersOwnValuesAndNoOthers(t *testing.T) {
	r := newRig(t)
	x := r.begin(set03(config03))
	held, want := x.Request.Params, rawjson.MustParse(`{"pushNotificationConfig":`+config03+`,"taskId":"t1"}`)
	equal(t, "set", r.finish(x, result(held)).Result, want)
	get := request(a2a.GetPush, a2a.V03, `{"id":"t1"}`)
	equal(t, "get", r.finish(r.begin(get), result(held)).Result, want)

	list := request(a2a.ListPush, a2a.V10, `{"taskId":"t1"}`)
	all := result(rawjson.MustParse(
		`{"configs":[{"url":"https://other.example"},` + held.Get("pushNotificationConfig").String() + `],"nextPageToken":"n"}`))
	equal(t, "list", r.finish(r.begin(list), all).Result, rawjson.MustParse(`{"configs":[{"id":"c1","url":"`+hookURL+
		`","token":"caller-token","authentication":{"scheme":"Bearer","credentials":"caller-credentials"},"taskId":"t1"}],"nextPageToken":"n"}`))

	r.scope.Caller = "agent:other"
	equal(t, "another's list", r.finish(r.begin(list), all).Result, rawjson.MustParse(`{"configs":[],"nextPageToken":"n"}`))
	_, _, err := r.begin(get).Reply(t.Context(), result(held))
	equal(t, "another's get", errors.Is(err, refusal.PushConfigNotFound), true)
	_, err = r.Begin(t.Context(), r.scope, request(a2a.DeletePush, a2a.V10, `{"taskId":"t1","id":"c1"}`))
	equal(t, "another's delete", errors.Is(err, refusal.PushConfigNotFound), true)
	_, err = r.Begin(t.Context(), r.scope, set03(config03))
	equal(t, "another's set", errors.Is(err, refusal.InvalidParams), true)
}

func TestAPlainCallCostsNothingAndItsReplyIsConcealed(t *testing.T) {
	r := newRig(t)
	held, call := r.set(config03), message(a2a.V03, `{}`)
	r.spy.Watch(nil)
	x := must(r.Begin(t.Context(), r.scope, call))
	reply, ops, _ := x.Reply(t.Context(),
		jsonrpc.NewError(rawjson.Int(1), rawjson.MustParse(`{"code":1,"message":`+rawjson.String(held.String()).String()+`}`)))
	equal(t, "request", x.Request, call)
	equal(t, "store work", r.spy.Trips()+len(x.Ops)+len(ops), 0)
	equal(t, "secrets struck", strings.Count(reply.Body.String(), "[hidden]"), 3)
}

func TestDeletingOrReplacingEndsACallbackAndARefusedSetDoesNot(t *testing.T) {
	r := newRig(t)
	first := r.set(config03)
	equal(t, "the same again", r.set(config03), first)

	x := r.begin(set03(`{"id":"c1","url":"` + hookURL + `2"}`))
	r.finish(x, jsonrpc.NewError(rawjson.Int(1), rawjson.MustParse(`{"code":-32602,"message":"no"}`)))
	equal(t, "refused", r.post(x.Request.Params.Get("pushNotificationConfig"), update("t1", 1)), 404)
	equal(t, "kept", r.post(first, update("t1", 1)), 200)

	second := r.set(`{"id":"c1","url":"` + hookURL + `3"}`)
	equal(t, "replaced", r.post(first, update("t1", 2)), 404)
	equal(t, "replacement", r.post(second, update("t1", 2)), 200)
	r.remove("c1")
	equal(t, "deleted", r.post(second, update("t1", 3)), 404)
}

func TestIDsThatThePeerAssignsAreLearnt(t *testing.T) {
	r := newRig(t)
	x := r.begin(set03(`{"url":"` + hookURL + `"}`))
	held := x.Request.Params.With(rawjson.String("p1"), "pushNotificationConfig", "id")
	equal(t, "shown", r.finish(x, result(held)).Result.Get("pushNotificationConfig", "id"), rawjson.String("p1"))

	x = r.begin(message(a2a.V03, `{"pushNotificationConfig":{"url":"`+hookURL+`"}}`))
	inline := x.Request.Params.Get("configuration", "pushNotificationConfig")
	r.finish(x, result(rawjson.MustParse(update("t1", 0))))
	r.finish(r.begin(request(a2a.ListPush, a2a.V03, `{"id":"t1"}`)),
		result(rawjson.MustParse(`[{"pushNotificationConfig":`+inline.With(rawjson.String("p2"), "id").String()+`}]`)))

	r.remove("p2")
	equal(t, "inline", r.post(inline, update("t1", 1)), 404)
	equal(t, "the other", r.post(held.Get("pushNotificationConfig"), update("t1", 1)), 200)
	r.remove("p1")
	equal(t, "set", r.post(held.Get("pushNotificationConfig"), update("t1", 2)), 404)
}

func TestALongConversationCanRepeatItsConfigurationButSetsAreCapped(t *testing.T) {
	r := newRig(t)
	for i := range 2 * defaults.PushConfigs {
		call := message(a2a.V03, fmt.Sprintf(`{"pushNotificationConfig":{"url":%q,"token":"%d"}}`, hookURL, i))
		r.finish(r.begin(call.WithParam(rawjson.String("t1"), "message", "taskId")), result(rawjson.MustParse(update("t1", i))))
	}
	for i := range defaults.PushConfigs - 1 {
		r.set(fmt.Sprintf(`{"id":"n%d","url":%q}`, i, hookURL))
	}
	_, err := r.Begin(t.Context(), r.scope, set03(config03))
	equal(t, "one too many", errors.Is(err, refusal.InvalidParams), true)
}

func TestDirectDeliveryForwardsTheCallersOwn(t *testing.T) {
	r := newRig(t)
	r.scope.Settings.Delivery = push.Direct
	equal(t, "forwarded", r.set(config03), rawjson.MustParse(config03))
	listed := result(rawjson.MustParse(`[{"taskId":"t1","pushNotificationConfig":` + config03 + `}]`))
	equal(t, "listed", r.finish(r.begin(request(a2a.ListPush, a2a.V03, `{"id":"t1"}`)), listed), listed)
}

func TestTheCallbacksBaseIsTheWorkspacesOrTheDeployments(t *testing.T) {
	r := newRig(t)
	r.scope.Settings.CallbackBaseURL = "https://edge.example/gw/"
	equal(t, "valid", r.scope.Settings.Validate(egress.Rules{}), nil)
	equal(t, "override", strings.HasPrefix(r.set(config03).Get("url").Text(), "https://edge.example/gw/push/hg"), true)
	r.scope.Settings.CallbackBaseURL, r.PublicURL = "", ""
	_, err := r.Begin(t.Context(), r.scope, set03(config03))
	equal(t, "neither", errors.Is(err, refusal.PushNotAvailable), true)
	for _, bad := range []push.Settings{{CallbackBaseURL: "http://a.example"}, {CallbackBaseURL: "https://a.example?x"}, {MaxBodyBytes: -1}} {
		equal(t, fmt.Sprint(bad), bad.Validate(egress.Rules{}) != nil, true)
	}
}

func TestAHeldTasksConfigurationsFollowItToThePeer(t *testing.T) {
	r, ctx := newRig(t), t.Context()
	kept := message(a2a.V03, `{"pushNotificationConfig":`+config03+`}`)
	equal(t, "hold", r.Store.Transact(ctx, must(r.begin(kept).Hold(ctx, "held"))...), nil)
	r.scope.Alias = "one with none left"
	equal(t, "dispatched with a configuration", must(r.Attach(ctx, r.scope, kept)).HasPushConfig(), false)

	r.scope.Alias = "held"
	answer := func(op a2a.Operation, params string) rawjson.Value {
		reply, ops, err := r.begin(request(op, a2a.V10, params)).Answer(ctx)
		r.do(must(ops, err))
		return reply.Result
	}
	second := answer(a2a.SetPush, `{"taskId":"held","url":"`+hookURL+`2"}`)
	equal(t, "set", second, rawjson.MustParse(`{"id":"held","url":"`+hookURL+`2","taskId":"held"}`))
	equal(t, "get", answer(a2a.GetPush, `{"taskId":"held","id":"held"}`), second)
	answer(a2a.SetPush, `{"taskId":"held","id":"c3","url":"`+hookURL+`3"}`)
	equal(t, "delete", answer(a2a.DeletePush, `{"taskId":"held","id":"c3"}`), rawjson.EmptyObject)
	equal(t, "list", strings.Count(answer(a2a.ListPush, `{"taskId":"held"}`).String(), hookURL), 2)

	for range 2 {
		equal(t, "notify", r.Notify(ctx, r.scope, rawjson.MustParse(update("held", "own"))), nil)
	}
	inline := must(r.Attach(ctx, r.scope, kept)).Params.Get("configuration", "pushNotificationConfig")
	equal(t, "before the handover", r.post(inline, update("peer-task", "early")), 200)
	for _, call := range must(r.Handover(ctx, r.scope, "peer-task")) {
		equal(t, "task", call.TaskID(), "peer-task")
		held := call.Params
		if call.Version == a2a.V03 {
			held = held.Get("pushNotificationConfig")
		}
		equal(t, "after", r.post(held, update("peer-task", "late")), 200)
		equal(t, "another task", r.post(held, update("other", "late")), 403)
	}
	equal(t, "texts", fmt.Sprint(r.texts()), "[own own early late late]")
	for _, try := range r.tries {
		if a2a.EventOf(try.body).TaskID() != "held" || strings.Contains(try.body.String(), "peer-task") {
			t.Errorf("delivered %s", try.body)
		}
	}
}
