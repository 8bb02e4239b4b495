package translate

import (
	"cmp"

	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/protocol/a2a"
)

var (
	tenant        = member{v10: "tenant"}
	historyLength = nested("historyLength", integer)

	sendParams = &shape{"params", []member{
		tenant, nested("message", message.convert), nested("configuration", alwaysConfigured), same("metadata"),
	}}
	configuration = &shape{"the configuration", []member{
		same("acceptedOutputModes"), historyLength,
		{v03: "blocking", v10: "returnImmediately", convert: waiting},
		{v03: "pushNotificationConfig", v10: "taskPushNotificationConfig", convert: pushConfig.convert},
	}}
	getParams       = &shape{"params", []member{tenant, same("id"), historyLength}}
	cancelParams    = &shape{"params", []member{tenant, same("id"), same("metadata")}}
	subscribeParams = &shape{"params", []member{tenant, same("id")}}
	listParams      = &shape{"params", []member{ // see taskPage for the 0.3 names
		tenant, nested("status", stateFilter),
		{v03: "context_id", v10: "contextId"},
		{v03: "page_size", v10: "pageSize", convert: integer},
		{v03: "page_token", v10: "pageToken"},
		{v03: "history_length", v10: "historyLength", convert: integer},
		{v03: "last_updated_after", v10: "statusTimestampAfter", convert: timestamp},
		{v03: "include_artifacts", v10: "includeArtifacts"},
	}}
)

// alwaysConfigured makes sure that there is a configuration to say whether to
// wait, since 0.3 servers disagree on the default.
func alwaysConfigured(t *translator, v rawjson.Value) rawjson.Value {
	return configuration.convert(t, cmp.Or(v, rawjson.EmptyObject))
}

// waiting turns blocking into returnImmediately, or the reverse. A caller who
// says nothing waits, as with every official server.
func waiting(t *translator, v rawjson.Value) rawjson.Value {
	if v.IsZero() {
		return rawjson.Bool(t.to == a2a.V03)
	}
	t.require(v == rawjson.True || v == rawjson.False, "blocking or returnImmediately must be true or false")
	return rawjson.Bool(v == rawjson.False)
}
