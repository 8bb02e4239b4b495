package transport_test

import (
	"net/http"
	"strings"
	"testing"

	pb "github.com/a2aproject/a2a-go/v2/a2apb/v1"

	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/protocol/a2a"
)

// wantJSONOrRefusal asks for a task and for its events, which the handler answers.
func (r *rig) wantJSONOrRefusal(t *testing.T, handler http.HandlerFunc) {
	r.t, r.handler = t, handler
	for _, op := range []a2a.Operation{a2a.GetTask, a2a.Resubscribe} {
		got := r.call(op, aTask)
		if strings.Contains(got, "\nA2A_") || strings.HasPrefix(got, "A2A_") {
			if strings.Contains(got, refusal.Internal.Code+": ") {
				t.Errorf("%s blames the gateway: %s", op, got)
			}
		} else if _, err := rawjson.ParseString(got); err != nil && !op.Streams() {
			t.Errorf("%s gave %s: %v", op, got, err)
		}
	}
}

func FuzzAGRPCAnswerIsJSONOrARefusal(f *testing.F) {
	message := &pb.Message{MessageId: "m", Parts: []*pb.Part{{Content: &pb.Part_Text{Text: "Hi"}}}}
	task := wireOf(&pb.Task{Id: "t", Status: &pb.TaskStatus{State: pb.TaskState_TASK_STATE_WORKING}, History: []*pb.Message{message}})
	f.Add(task, true, "0")
	f.Add(framed(1, gzipped(task)), false, "0")
	f.Add([]byte{}, false, "5")
	rigs := []*rig{newRig(f, a2a.GRPC, a2a.V10), newRig(f, a2a.GRPC, a2a.V03)}
	f.Fuzz(func(t *testing.T, body []byte, frame bool, status string) {
		if frame {
			body = framed(0, body)
		}
		for _, r := range rigs {
			r.options.MaxBytes = 1 << 20
			r.wantJSONOrRefusal(t, answering(body, status, "gone"))
		}
	})
}

func FuzzA03RESTAnswerIsJSONOrARefusal(f *testing.F) {
	f.Add(`{"id":"t","status":{"state":"TASK_STATE_WORKING"},"artifacts":[{"parts":[{"file":{"fileWithBytes":"aGk="}}]}]}`, false)
	f.Add(`{"task":{"id":"t","history":[{"role":"ROLE_USER","content":[{"data":{"data":{"a":1}}}]}]}}`, false)
	f.Add(`{"code":-32004,"message":"No"}`, true)
	r := newRig(f, a2a.REST, a2a.V03)
	f.Fuzz(func(t *testing.T, body string, failed bool) {
		status := http.StatusOK
		if failed {
			status = http.StatusBadRequest
		}
		r.wantJSONOrRefusal(t, replying(status, body))
	})
}
