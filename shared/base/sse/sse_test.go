package sse_test

import (
	"errors"
	"io"
	"iter"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"testing"
	"testing/iotest"

	sdk03 "github.com/a2aproject/a2a-go/a2a"
	client03 "github.com/a2aproject/a2a-go/a2aclient"
	sdk10 "github.com/a2aproject/a2a-go/v2/a2a"
	client10 "github.com/a2aproject/a2a-go/v2/a2aclient"

	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/base/sse"
)

// transcript writes each event as name=data; with a ! for one that was cut off.
func transcript(r io.Reader) string { return transcriptOf(sse.Read(r)) }

func transcriptOf(events iter.Seq2[sse.Event, error]) string {
	var out strings.Builder
	for event, err := range events {
		out.WriteString(event.Name + "=" + string(event.Data) + ";")
		if errors.Is(err, sse.ErrCutOff) {
			out.WriteString("!")
		} else if err != nil {
			out.WriteString(err.Error())
		}
	}
	return out.String()
}

var streams = map[string]string{
	"":                                       "",
	"data: a\n\ndata:b\n\n":                  "=a;=b;",
	"data: a\r\n\r\ndata: b\r\rdata: c\n\r":  "=a;=b;=c;",
	"\ufeffdata: a\n\n\ufeffdata: b\n\n":     "=a;",
	"data: a\r\ndata\r\ndata:  b: c\r\n\r\n": "=a\n\n b: c;",
	": hi\n\nid: 1\nretry: 5\ndatabase: x\n\ndata:\n\n":    "",
	"event: x\nevent: error\n: hi\ndata: a\n\ndata: b\n\n": "error=a;=b;",
	"data: a\n\n: a comment is no event":                   "=a;",
	"data: a\n\ndata: b\n":                                 "=a;=b;!",
	"data: a\n\ndata: {":                                   "=a;={;!",
	"data: a\n\nda":                                        "=a;=;!",
}

func TestEventsAreReadInEveryDialect(t *testing.T) {
	for stream, want := range streams {
		if got := transcript(strings.NewReader(stream)); got != want {
			t.Errorf("%q: got %q, want %q", stream, got, want)
		}
	}
}

func FuzzChunkingChangesNothing(f *testing.F) {
	for stream := range streams {
		f.Add(stream)
	}
	f.Fuzz(func(t *testing.T, stream string) {
		whole := transcript(iotest.DataErrReader(strings.NewReader(stream)))
		if bytewise := transcript(iotest.OneByteReader(strings.NewReader(stream))); whole != bytewise {
			t.Errorf("%q: %q whole, %q byte by byte", stream, whole, bytewise)
		}
	})
}

func TestAnEventArrivesBeforeTheReadersError(t *testing.T) {
	r := io.MultiReader(strings.NewReader("data: a\r\rdata: b"), iotest.ErrReader(io.ErrUnexpectedEOF))
	if got := transcript(r); got != "=a;=;unexpected EOF" {
		t.Errorf("got %q", got)
	}
}

func TestOnlyTheEventInHandTakesMemory(t *testing.T) {
	long := strings.Repeat("x", 4<<20)
	stream := strings.NewReader(":" + long + "\n" + long + "\nid:" + long + "\n" + strings.Repeat("data: event\n\n", 100_000))
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	events := 0
	for _, err := range sse.Read(stream) {
		if err != nil {
			t.Fatal(err)
		}
		events++
	}
	runtime.ReadMemStats(&after)
	if used := after.TotalAlloc - before.TotalAlloc; events != 100_000 || used > 256<<10 {
		t.Errorf("%d events took %d bytes", events, used)
	}
}

func TestEachFrameIsOneLineAndFlushed(t *testing.T) {
	response := httptest.NewRecorder()
	w, err := sse.Start(response, http.StatusOK)
	if err != nil || !response.Flushed || response.Header().Get("Content-Type") != sse.ContentType {
		t.Fatalf("Start: %v, %+v", err, response)
	}
	response.Flushed = false
	err = errors.Join(w.Event("", rawjson.MustParse("{\r\n\"a\":\"\u2028\"}")), w.Heartbeat(), w.Event("error", rawjson.Int(1)))
	want := "data: {  \"a\":\"\\u2028\"}\n\n: keep-alive\n\nevent: error\ndata: 1\n\n"
	if err != nil || !response.Flushed || response.Body.String() != want {
		t.Errorf("wrote %q, %v", response.Body, err)
	}
}

func TestTheGoClientsReadIndentedEvents(t *testing.T) {
	serve := func(result rawjson.Value) string {
		server := httptest.NewServer(http.HandlerFunc(func(response http.ResponseWriter, _ *http.Request) {
			w, err := sse.Start(response, http.StatusOK)
			if err = errors.Join(err, w.Heartbeat(),
				w.Event("", rawjson.MustParse("{\n\"jsonrpc\": \"2.0\",\r\n\n\"result\": "+result.String()+"\n}"))); err != nil {
				t.Error(err)
			}
		}))
		t.Cleanup(server.Close)
		return server.URL
	}
	var got []string
	old := client03.NewJSONRPCTransport(serve(rawjson.MustParse(`{"kind":"task","id":"a"}`)), nil)
	for event, err := range old.ResubscribeToTask(t.Context(), &sdk03.TaskIDParams{ID: "a"}) {
		if err != nil {
			t.Fatal(err)
		}
		got = append(got, string(event.TaskInfo().TaskID))
	}
	current := client10.NewJSONRPCTransport(serve(rawjson.MustParse(`{"task":{"id":"b"}}`)), nil)
	for event, err := range current.SubscribeToTask(t.Context(), nil, &sdk10.SubscribeToTaskRequest{ID: "b"}) {
		if err != nil {
			t.Fatal(err)
		}
		got = append(got, string(event.TaskInfo().TaskID))
	}
	if strings.Join(got, "") != "ab" {
		t.Errorf("the clients read %q", got)
	}
}

func BenchmarkRelay(b *testing.B) {
	const events = 1000
	stream := strings.Repeat(`data: {"text":"`+strings.Repeat("word ", 200)+"\"}\n\n", events)
	response := httptest.NewRecorder()
	response.Body = nil
	w, _ := sse.Start(response, http.StatusOK)
	b.SetBytes(int64(len(stream)))
	for b.Loop() {
		for event, err := range sse.Read(strings.NewReader(stream)) {
			if err = errors.Join(err, w.Event(event.Name, rawjson.MustParse(string(event.Data)))); err != nil {
				b.Fatal(err)
			}
		}
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*events), "ns/event")
}

func TestJSONEventsEndWithTheirValue(t *testing.T) {
	for stream, want := range map[string]string{
		"data: {}\ndata: [1]\n":                     "={};=[1];",
		"event: a\ndata: {\ndata: \"}\\\"\":1}\n\n": "a={\n\"}\\\"\":1};",
		"data: ping\n\ndata: {}\nid: 4\n":           "=ping;={};",
		"\ufeff\r\n {\"a\":\n\n{}}\n{}{}\n":         "={\"a\":\n\n{}};={};={};",
		"{}\n{\"a\":":                               "={};={\"a\":;!",
		"data: {\n":                                 "={;!",
	} {
		for _, r := range []io.Reader{strings.NewReader(stream), iotest.OneByteReader(strings.NewReader(stream))} {
			if got := transcriptOf(sse.ReadJSON(r, nil)); got != want {
				t.Errorf("%q: got %q, want %q", stream, got, want)
			}
		}
	}
}
