package translate_test

import (
	"encoding/json"
	"strings"
	"testing"

	sdk03 "github.com/a2aproject/a2a-go/a2a"
	sdk10 "github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/protocol/a2a"
)

// through passes JSON through one of an SDK's types, which drops what the SDK
// does not understand.
func through[T any](v rawjson.Value) (any, error) {
	var decoded T
	return &decoded, json.Unmarshal([]byte(v.String()), &decoded)
}

func event03(v rawjson.Value) (any, error) { return sdk03.UnmarshalEventJSON([]byte(v.String())) }

type decoders map[a2a.Operation][2]func(rawjson.Value) (any, error)

func TestTheGoSDKsReadEveryFieldOfTheOutput(t *testing.T) {
	agree(t, requests, params, decoders{
		a2a.Stream:      {through[sdk03.MessageSendParams], through[sdk10.SendMessageRequest]},
		a2a.GetTask:     {through[sdk03.TaskQueryParams], through[sdk10.GetTaskRequest]},
		a2a.ListTasks:   {through[sdk03.ListTasksRequest], through[sdk10.ListTasksRequest]},
		a2a.CancelTask:  {through[sdk03.TaskIDParams], through[sdk10.CancelTaskRequest]},
		a2a.Resubscribe: {through[sdk03.TaskIDParams], through[sdk10.SubscribeToTaskRequest]},
		a2a.SetPush:     {through[sdk03.TaskPushConfig], through[sdk10.PushConfig]},
		a2a.GetPush:     {through[sdk03.GetTaskPushConfigParams], through[sdk10.GetTaskPushConfigRequest]},
		a2a.ListPush:    {through[sdk03.ListTaskPushConfigParams], through[sdk10.ListTaskPushConfigRequest]},
		a2a.DeletePush:  {through[sdk03.DeleteTaskPushConfigParams], through[sdk10.DeleteTaskPushConfigRequest]},
	})
	agree(t, results, result, decoders{
		a2a.Send:        {event03, through[sdk10.StreamResponse]},
		a2a.Stream:      {event03, through[sdk10.StreamResponse]},
		a2a.Resubscribe: {event03, through[sdk10.StreamResponse]},
		a2a.GetTask:     {through[sdk03.Task], through[sdk10.Task]},
		a2a.ListTasks:   {through[sdk03.ListTasksResponse], through[sdk10.ListTasksResponse]},
		a2a.GetPush:     {through[sdk03.TaskPushConfig], through[sdk10.PushConfig]},
		a2a.ListPush:    {through[[]sdk03.TaskPushConfig], through[sdk10.ListTaskPushConfigResponse]},
	})
}

func agree(t *testing.T, pairs []pair, convert func(a2a.Operation, rawjson.Value, a2a.Version) (rawjson.Value, error), sdks decoders) {
	t.Helper()
	// What the SDKs change in passing: numbers, timestamps and an inline
	// configuration's empty task.
	plain := strings.NewReplacer("9007199254740993", "9007199254740992", "1.10", "1.1", ".000Z", "Z", `"taskId":"",`, "").Replace
	for _, p := range pairs {
		for i, decode := range sdks[p.op] {
			if decode == nil {
				continue
			}
			out, _ := convert(p.op, []rawjson.Value{p.v10, p.v03}[i], []a2a.Version{v03, v10}[i])
			decoded, err := decode(out)
			if err != nil {
				t.Fatalf("%s: the SDK refuses %s: %v", p.op, out, err)
			}
			again, err := json.Marshal(decoded)
			if err != nil || plain(normal(t, rawjson.MustParse(string(again)))) != plain(normal(t, out)) {
				t.Errorf("%s: the SDK read %s\nas %s, %v", p.op, out, again, err)
			}
		}
	}
}
