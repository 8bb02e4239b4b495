package transport_test

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"
	"time"

	pb "github.com/a2aproject/a2a-go/v2/a2apb/v1"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/protocol/a2a"
)

const aTask = `{"id":"t"}`

func framed(flag byte, message []byte) []byte {
	return append(binary.BigEndian.AppendUint32([]byte{flag}, uint32(len(message))), message...)
}

func wireOf(message proto.Message) []byte {
	wire, _ := proto.Marshal(message)
	return wire
}

// answering writes a body, and then the status unless that is empty.
func answering(body []byte, status, message string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/grpc+proto")
		w.Header().Set("Grpc-Encoding", "gzip")
		_, _ = w.Write(body)
		_ = http.NewResponseController(w).Flush()
		if status != "" {
			w.Header().Set(http.TrailerPrefix+"Grpc-Status", status)
			w.Header().Set(http.TrailerPrefix+"Grpc-Message", message)
		}
	}
}

// echoing answers a message with itself.
func echoing(w http.ResponseWriter, req *http.Request) {
	body, _ := io.ReadAll(req.Body)
	var request pb.SendMessageRequest
	_ = proto.Unmarshal(body[5:], &request)
	answering(framed(0, wireOf(&pb.SendMessageResponse{Payload: &pb.SendMessageResponse_Message{Message: request.GetMessage()}})), "0", "")(w, req)
}

func gzipped(data []byte) []byte {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = w.Write(data)
	w.Close()
	return out.Bytes()
}

func TestAGRPCAnswerIsCheckedBeforeItIsBelieved(t *testing.T) {
	r := newRig(t, a2a.GRPC, a2a.V10)
	r.options.MaxBytes = 2 << 20
	task := framed(0, wireOf(&pb.Task{Id: "t"}))
	notANumber := &pb.Task{Metadata: &structpb.Struct{Fields: map[string]*structpb.Value{"secret": structpb.NewNumberValue(math.NaN())}}}
	emptyMessage := wireOf(&pb.Task{History: []*pb.Message{{}}})
	for name, c := range map[string]struct {
		handler http.HandlerFunc
		status  int
		want    string
	}{
		"a task":              {answering(task, "0", ""), 200, aTask},
		"gzip":                {answering(framed(1, gzipped(task[5:])), "0", ""), 200, aTask},
		"gzip past the limit": {answering(framed(1, gzipped(make([]byte, 3<<20))), "0", ""), 0, "A2A_RESPONSE_TOO_LARGE"},
		"bad gzip":            {answering(framed(1, task), "0", ""), 0, "not valid gzip"},
		"a huge length":       {answering([]byte{0, 255, 255, 255, 255}, "0", ""), 0, "A2A_RESPONSE_TOO_LARGE"},
		"too many values": {
			answering(framed(0, bytes.Repeat(emptyMessage, defaults.MaxProtobufValues+1)), "0", ""), 200, "A2A_RESPONSE_TOO_LARGE",
		},
		"half a prefix":        {answering(task[:3], "0", ""), 0, "cut short"},
		"half a message":       {answering(task[:6], "0", ""), 0, "cut short"},
		"no status":            {answering(task, "", ""), 0, "no gRPC status"},
		"no message":           {answering(nil, "0", ""), 200, "with no message"},
		"two messages":         {answering(bytes.Repeat(task, 2), "0", ""), 0, "several messages"},
		"not protobuf":         {answering(framed(0, []byte("\xffsecret")), "0", ""), 200, "not a well-formed lf.a2a.v1.Task"},
		"NaN":                  {answering(framed(0, wireOf(notANumber)), "0", ""), 200, "no JSON form"},
		"a message, then busy": {answering(task, "8", ""), 500, "RESOURCE_EXHAUSTED"},
		"a status in words":    {answering(nil, "fine", ""), 500, `"code":-32603`},
		"too large an answer":  {answering(nil, "8", "trying to send message larger than max"), 502, "no A2A error"},
		"a bare NOT_FOUND":     {answering(nil, "5", "gone%20%E2%9C%93"), 404, `{"code":-32001,"message":"gone ✓"}`},
		"an error's name":      {answering(nil, "12", "TaskNotCancelableError: done"), 501, `"code":-32002`},
		"an unknown method":    {answering(nil, "12", "Method not found!"), 501, `"code":-32601`},
		"a page":               {func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<p>secret") }, 0, "not gRPC"},
		"a proxy that is at sea": {
			func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) }, 503, "no gRPC status",
		},
	} {
		r.handler = c.handler
		got := r.call(a2a.GetTask, aTask)
		if contains(t, name, got, c.want); r.status != c.status || strings.Contains(got, "secret") {
			t.Errorf("%s: got %.200s under status %d; want %d, and nothing quoted", name, got, r.status, c.status)
		}
	}
}

func TestAGRPCStreamEndsAsItsStatusSays(t *testing.T) {
	r := newRig(t, a2a.GRPC, a2a.V10)
	event := framed(0, wireOf(&pb.StreamResponse{Payload: &pb.StreamResponse_Task{Task: &pb.Task{Id: "t"}}}))
	const broken = "\nA2A_UPSTREAM_TRUNCATED: the agent's stream broke off"
	for status, want := range map[string]string{"0": "", "13": "\n" + `{"code":-32603,"message":"oops"}`, "14": broken, "": broken} {
		r.handler = answering(bytes.Repeat(event, 2), status, "oops")
		if got, want := r.call(a2a.Resubscribe, aTask), `{"task":{"id":"t"}}`+"\n"+`{"task":{"id":"t"}}`+want; got != want {
			t.Errorf("status %q: got %s; want %s", status, got, want)
		}
	}

	r.options.MaxBytes = int64(len(event)) * 3
	r.handler = answering(bytes.Repeat(event, 4), "0", "")
	contains(t, "a long stream", r.call(a2a.Resubscribe, aTask), aTask, "A2A_RESPONSE_TOO_LARGE")

	r.options.IdleTimeout = 50 * time.Millisecond
	r.handler = func(w http.ResponseWriter, req *http.Request) {
		answering(event, "", "")(w, req)
		<-req.Context().Done()
	}
	contains(t, "a silent stream", r.call(a2a.Resubscribe, aTask), "A2A_PEER_TIMEOUT")
}

func TestHeadersBecomeMetadata(t *testing.T) {
	r := newRig(t, a2a.GRPC, a2a.V10)
	r.url += "/agents/a/?x=1"
	r.options.Timeout, r.options.Header = time.Minute, http.Header{"X-Session-Id": {"café"}, "Grpc-Encoding": {"gzip"}, "Baggage": {"a=1, b=%20"}}
	r.handler = func(w http.ResponseWriter, req *http.Request) {
		h := req.Header
		got := fmt.Sprint(req.RequestURI, h["X-Session-Id"], h["Grpc-Encoding"], h["Baggage"], h["Grpc-Timeout"], h["Te"])
		contains(t, "the request", got, "/agents/a/lf.a2a.v1.A2AService/GetTask[caf%C3%A9] [] [a=1, b=%20] [62S] [trailers]")
		answering(framed(0, nil), "0", "")(w, req)
	}
	contains(t, "the result", r.call(a2a.GetTask, aTask), "{}")
}

func TestARequestIsReadAsTheControlsReadIt(t *testing.T) {
	r := newRig(t, a2a.GRPC, a2a.V10)
	r.handler = echoing
	for message, want := range map[string]string{
		`{"TASKID":"t","context_id":"c","role":"user","unknown":1,"metadata":null}`:         `{"contextId":"c","taskId":"t","role":"ROLE_USER"}`,
		`{"parts":[{"text":"","data":[1,null]},{"data":null,"text":"a","url":""}]}`:         `{"parts":[{"data":[1,null]},{"text":"a"}]}`,
		`{"parts":[{"data":null},{"text":""},{"raw":"-_8"}]}`:                               `{"parts":[{"data":null},{"text":""},{"raw":"+/8="}]}`,
		`{"parts":[{"text":"a"},{"raw":"secret!"}]}`:                                        "params.message.parts[1].raw has a value",
		`{"parts":[{"text":"secret","url":"b"}]}`:                                           "params.message.parts[0] has more than one kind of content",
		`{"parts":[{"data":[9007199254740992,"9007199254740993",0.12345678901234567891]}]}`: `[9007199254740992,"9007199254740993",0.12345678901234568]`,
		`{"parts":[{"data":[12345678901234567000,18446744073709551616]}]}`:                  `[12345678901234567000,18446744073709552000]`,
		`{"parts":[{"data":{"secret":[-9007199254740993]}}]}`:                               "params.message.parts[0].data has an integer that gRPC would round",
		`{"metadata":{"secret":1234567890123456789}}`:                                       "params.message.metadata has an integer that gRPC would round",
		`{"role":"secret"}`:             "params.message.role has a value",
		`{"parts":"secret"}`:            "params.message.parts must be an array",
		`{"metadata":{"secret":1e999}}`: "params.message.metadata has a value",
		`{"parts":[{"data":[0` + strings.Repeat(",0", defaults.MaxProtobufValues) + `]}]}`: "A2A_MESSAGE_TOO_LARGE",
	} {
		got := r.call(a2a.Send, `{"message":`+message+`}`)
		if contains(t, fmt.Sprintf("%.80s", message), got, want); strings.Contains(got, "secret") {
			t.Errorf("the error quotes the call: %s", got)
		}
	}
}

func randomJSON(random *rand.Rand, depth int) any {
	switch kind := random.IntN(7); {
	case kind < 2 && depth > 0:
		object := map[string]any{}
		for range random.IntN(4) {
			object[fmt.Sprint("k_", random.IntN(9))] = randomJSON(random, depth-1)
		}
		return object
	case kind < 4 && depth > 0:
		return []any{randomJSON(random, depth-1), randomJSON(random, depth-1)}
	}
	return []any{nil, true, "", `"[,\é🎉`, random.Int64N(1 << 53), -0.25}[random.IntN(6)]
}

func TestAnyDataSurvivesGRPC(t *testing.T) {
	r, random := newRig(t, a2a.GRPC, a2a.V10), rand.New(rand.NewPCG(1, 2))
	r.handler = echoing
	deepest := strings.Repeat(`{"a":`, defaults.MaxNesting-5) + "1" + strings.Repeat("}", defaults.MaxNesting-5)
	for i, data := 0, deepest; i < 200; i, data = i+1, rawjson.Marshal(randomJSON(random, 4)).String() {
		sent := `{"message":{"parts":[{"data":` + data + `}]}}`
		if got := r.call(a2a.Send, sent); got != sent {
			t.Fatalf("sent %s; got %s", sent, got)
		}
	}
}

func TestADamagedMessageIsAReplyOrARefusal(t *testing.T) {
	r, random := newRig(t, a2a.GRPC, a2a.V03), rand.New(rand.NewPCG(3, 4))
	metadata, _ := structpb.NewStruct(map[string]any{"a": []any{1, map[string]any{"b": "c"}}})
	whole := wireOf(&pb.Task{Id: "t", Status: &pb.TaskStatus{State: pb.TaskState_TASK_STATE_WORKING}, Metadata: metadata})
	for range 300 {
		wire := bytes.Clone(whole)
		wire[random.IntN(len(wire))] = byte(random.Uint32())
		r.handler = answering(framed(0, wire), "0", "")
		if got := r.call(a2a.GetTask, aTask); !strings.Contains(got, `"kind":"task"`) && !strings.HasPrefix(got, "A2A_PEER_INVALID_RESPONSE") {
			t.Fatalf("%x gave %s", wire, got)
		}
	}
}

func TestAProcessWithLittleMemoryTakesFewerValues(t *testing.T) {
	r := newRig(t, a2a.GRPC, a2a.V10)
	r.client.Largest = 8000
	r.handler = answering(framed(0, bytes.Repeat(wireOf(&pb.Task{History: []*pb.Message{{}}}), 101)), "0", "")
	contains(t, "a reply", r.call(a2a.GetTask, `{"id":"t"}`), "more than 100 values")
	contains(t, "a request", r.call(a2a.Send, `{"message":{"parts":[{"data":[0`+strings.Repeat(",0", 100)+`]}]}}`), "more than 100 values")
}
