// Package translate carries calls and replies between A2A 0.3 and 1.0.
//
// It works on text, so numbers keep their digits. A member is read under any
// spelling and written under one. Members that the source version does not
// define are kept on the way to 0.3, whose SDKs ignore them, and dropped on the
// way to 1.0, whose Python SDK rejects them. They never become a field of the
// target version, because the gateway has not checked them as one.
package translate

import (
	"strings"

	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/protocol/a2a"
	"github.com/hopgate/hopgate/shared/protocol/jsonrpc"
)

// conversions says how each operation's parameters and result are translated.
var conversions = map[a2a.Operation]struct{ params, result converter }{
	a2a.Send:        {sendParams.convert, event},
	a2a.Stream:      {sendParams.convert, event},
	a2a.GetTask:     {getParams.convert, bareTask},
	a2a.ListTasks:   {listParams.convert, taskList},
	a2a.CancelTask:  {cancelParams.convert, bareTask},
	a2a.Resubscribe: {subscribeParams.convert, event},
	a2a.SetPush:     {taskPushConfig, taskPushConfig},
	a2a.GetPush:     {getPushParams, taskPushConfig},
	a2a.ListPush:    {listPushParams.convert, pushConfigList},
	a2a.DeletePush:  {pushIDParams.convert, nothing},
	// Cards are rebuilt, in both shapes at once, by package card.
	a2a.ExtendedCard: {nothing, unchanged},
}

// Request returns the call in another version, without a tenant. A call that
// is already in that version is returned as it is.
func Request(r a2a.Request, to a2a.Version) (a2a.Request, error) {
	if r.Version == to {
		return r, nil
	}
	t := translator{to: to}
	params := conversions[r.Op].params(&t, r.Params)
	if t.problem != "" {
		return r, refusal.InvalidParams.New("the call cannot be put into A2A %s for this agent: %s", to, t.problem)
	}
	if params == rawjson.Null {
		params = rawjson.Value{}
	} else if params.IsZero() && to == a2a.V10 {
		params = rawjson.EmptyObject
	}
	out := a2a.NewRequest(r.Op, to, r.ID, params)
	// 1.0 has no room for params.skill, and policy may have relied on it.
	if r.Op.CarriesMessage() && r.Params.Get("skill").IsSet() && out.Skills() == nil && r.Skills() != nil {
		out = out.WithParam(rawjson.String(r.Skills()[0]), "metadata", "skill")
	}
	return out, nil
}

// WithTenant returns the call addressed to the tenant of the peer's interface,
// which may be empty. Every call to a peer goes through it, translated or not:
// a caller must not choose a tenant under the gateway's credential.
func WithTenant(r a2a.Request, tenant string) a2a.Request {
	if r.Op.CarriesMessage() {
		inline := []string{"configuration", "taskPushNotificationConfig", "tenant"}
		if !r.Params.Get(inline...).IsZero() {
			r = r.WithParam(rawjson.Value{}, inline...)
		}
	}
	switch {
	case tenant != "" && r.Version == a2a.V10:
		return r.WithParam(rawjson.String(tenant), "tenant")
	case !r.Params.Get("tenant").IsZero():
		return r.WithParam(rawjson.Value{}, "tenant")
	}
	return r
}

// Reply returns a peer's answer to op, or one event of its stream, in the version
// to. Between equal versions it is returned as it is, unless the peer has
// answered in the other version's shape.
func Reply(op a2a.Operation, r jsonrpc.Reply, from, to a2a.Version) (jsonrpc.Reply, error) {
	if from == to && !inOtherShape(op, r.Result, to) {
		if r.Result == rawjson.Null && (op == a2a.DeletePush || op == a2a.ListPush) {
			r = jsonrpc.NewResult(r.Body.Get("id"), conversions[op].result(&translator{to: to}, r.Result))
		}
		return r, nil
	}
	t, id := translator{to: to, forgiving: true}, r.Body.Get("id")
	var out jsonrpc.Reply
	if !r.Error.IsZero() {
		out = jsonrpc.NewError(id, rpcError(&t, r.Error))
	} else {
		t.require(r.Result.IsSet() || op == a2a.DeletePush || op == a2a.ListPush, "the result is empty")
		out = jsonrpc.NewResult(id, conversions[op].result(&t, r.Result))
	}
	switch {
	case t.problem == "":
		return out, nil
	case from == to: // the caller may still make sense of it
		return r, nil
	}
	return jsonrpc.Reply{}, refusal.PeerInvalidReply.New("the agent's reply is not A2A %s: %s", from, t.problem)
}

// inOtherShape reports whether a task, a message or an update is plainly not
// written as version v writes the result of op.
func inOtherShape(op a2a.Operation, result rawjson.Value, v a2a.Version) bool {
	isEvent := op.CarriesMessage() || op.Streams()
	if !isEvent && op != a2a.GetTask && op != a2a.CancelTask {
		return false
	}
	e := a2a.EventOf(result)
	if e.Kind == "" {
		return false
	}
	wrapped := e.Body.Len() != result.Len()
	if wrapped && (result.Get("id").IsSet() || result.Get("taskId").IsSet()) { // a bare event with a stray member
		return false
	}
	if wrapped != (isEvent && v == a2a.V10) {
		return true
	}
	if e.Kind != a2a.TaskEvent && e.Kind != a2a.StatusEvent {
		return false
	}
	state := e.Body.Get("status", "state").Text()
	return state != "" && strings.HasPrefix(state, "TASK_STATE_") != (v == a2a.V10)
}

// Notification returns the body of a push notification in another version. An
// update from a 1.0 peer becomes the 0.3 event of the same kind.
func Notification(body rawjson.Value, from, to a2a.Version) (rawjson.Value, error) {
	if from == to {
		return body, nil
	}
	t := translator{to: to, forgiving: true}
	if body = event(&t, body); t.problem != "" {
		return rawjson.Value{}, refusal.InvalidParams.New("the notification is not A2A %s: %s", from, t.problem)
	}
	return body, nil
}
