package translate

import (
	"cmp"

	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/protocol/a2a"
)

// Positions in the shapes below.
const (
	pushTask = iota
	pushDetail
)

var (
	pushConfig = &shape{"a push configuration", []member{
		pushTask: {v10: "taskId"},
		tenant, same("id"), same("url"), same("token"), nested("authentication", authentication.convert),
	}}
	authentication = &shape{"authentication", []member{
		{v03: "schemes", v10: "scheme", convert: scheme}, same("credentials"),
	}}
	// 0.3 puts a task's ID beside its configuration; 1.0 puts it inside.
	pushHolder = &shape{"a task's push configuration", []member{
		pushTask:   {v03: "taskId"},
		pushDetail: {v03: "pushNotificationConfig"},
	}}
	pushIDParams = &shape{"params", []member{
		pushTask:   {v03: "id", v10: "taskId"},
		pushDetail: {v03: "pushNotificationConfigId", v10: "id"},
		tenant,
	}}
	listPushParams = &shape{"params", []member{
		{v03: "id", v10: "taskId"}, tenant, {v10: "pageSize"}, {v10: "pageToken"},
	}}
	pushConfigs = each("the push configurations", taskPushConfig)
)

func taskPushConfig(t *translator, v rawjson.Value) rawjson.Value {
	var out rawjson.Object
	if t.to == a2a.V03 {
		config := pushConfig.read(t, v, &out)
		holder := values{pushTask: config[pushTask], pushDetail: pushConfig.write(t, &config, &out)}
		return pushHolder.write(t, &holder, new(rawjson.Object))
	}
	holder := pushHolder.read(t, v, &out)
	config := pushConfig.read(t, holder[pushDetail], &out)
	config[pushTask] = holder[pushTask]
	return pushConfig.write(t, &config, &out)
}

// getPushParams supplies the configuration's ID, which only 1.0 requires. 0.3
// servers name a task's default configuration after the task.
func getPushParams(t *translator, v rawjson.Value) rawjson.Value {
	var out rawjson.Object
	params := pushIDParams.read(t, v, &out)
	if t.to == a2a.V10 && !params[pushDetail].IsSet() {
		params[pushDetail] = params[pushTask]
	}
	return pushIDParams.write(t, &params, &out)
}

func pushConfigList(t *translator, v rawjson.Value) rawjson.Value {
	if v.IsObject() {
		v = v.Get("configs")
	}
	if !v.IsSet() {
		v = rawjson.Array()
	}
	if v = cmp.Or(pushConfigs(t, v), rawjson.Array()); t.to == a2a.V03 {
		return v
	}
	return rawjson.EmptyObject.With(v, "configs")
}

// scheme converts between 0.3's list of schemes and 1.0's one, which is the first.
func scheme(t *translator, v rawjson.Value) rawjson.Value {
	if t.to == a2a.V03 {
		return rawjson.Array(v)
	}
	t.require(v.IsZero() || v.IsArray(), "schemes must be an array")
	for first := range v.Elements() {
		return first
	}
	return rawjson.Value{}
}
