package translate

import (
	"strings"

	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/protocol/a2a"
)

// An enum lists each constant's two names, in the order of its 1.0 number.
type enum []struct{ v03, v10 rawjson.Value }

var (
	roles = enum{
		{rawjson.Value{}, rawjson.String("ROLE_UNSPECIFIED")},
		{rawjson.String("user"), rawjson.String("ROLE_USER")},
		{rawjson.String("agent"), rawjson.String("ROLE_AGENT")},
	}
	states = enum{
		{rawjson.String("unknown"), rawjson.String("TASK_STATE_UNSPECIFIED")},
		{rawjson.String("submitted"), rawjson.String("TASK_STATE_SUBMITTED")},
		{rawjson.String("working"), rawjson.String("TASK_STATE_WORKING")},
		{rawjson.String("completed"), rawjson.String("TASK_STATE_COMPLETED")},
		{rawjson.String("failed"), rawjson.String("TASK_STATE_FAILED")},
		{rawjson.String("canceled"), rawjson.String("TASK_STATE_CANCELED")},
		{rawjson.String("input-required"), rawjson.String("TASK_STATE_INPUT_REQUIRED")},
		{rawjson.String("rejected"), rawjson.String("TASK_STATE_REJECTED")},
		{rawjson.String("auth-required"), rawjson.String("TASK_STATE_AUTH_REQUIRED")},
	}
)

// number returns the constant that v names, in either version or by number.
func (e enum) number(v rawjson.Value) (int, bool) {
	if v.IsNumber() {
		n, ok := v.Int()
		return int(n), ok && 0 <= n && n < int64(len(e))
	}
	name := v.Text()
	for n, constant := range e {
		if strings.EqualFold(name, constant.v03.Text()) || strings.EqualFold(name, constant.v10.Text()) {
			return n, true
		}
	}
	return 0, false
}

// convert returns the target version's name. A constant that it does not know
// is left as it is, for the receiver to judge.
func (e enum) convert(t *translator, v rawjson.Value) rawjson.Value {
	n, ok := e.number(v)
	switch {
	case !ok || v.IsZero():
		return v
	case t.to == a2a.V10:
		return e[n].v10
	}
	return e[n].v03
}

// state converts a task's state. One from a later revision of the protocol is
// unknown, which is no reason to lose the task.
func state(t *translator, v rawjson.Value) rawjson.Value {
	v = rawjson.String(a2a.StateName(v))
	if _, ok := states.number(v); !ok {
		v = rawjson.Int(0)
	}
	return states.convert(t, v)
}

// stateFilter converts the state that a listing asks for. In 1.0 the
// unspecified state asks for all of them.
func stateFilter(t *translator, v rawjson.Value) rawjson.Value {
	if n, ok := states.number(v); ok && n == 0 || v.String() == `""` {
		return rawjson.Value{}
	}
	return states.convert(t, v)
}
