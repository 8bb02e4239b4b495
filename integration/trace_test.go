package integration

import (
	"encoding/hex"
	"strings"
	"testing"

	collector "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	"google.golang.org/protobuf/proto"
)

func TestEachControlIsASpanInTheCallersTrace(t *testing.T) {
	const trace, caller = "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"
	traces := newInbox(t)
	t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", traces.URL)
	process := startProcess(t, t.TempDir())
	w := worldOn(t, process).apply("")
	w.send(say("summarize", "Ask jo.doe@example.com"), header("traceparent", "00-"+trace+"-"+caller+"-01")).ok()
	equal(t, "the exit", process.Close(), nil)

	body := traces.next().raw
	equal(t, "the export holds PII", strings.Contains(string(body), "jo.doe"), false)
	var export collector.ExportTraceServiceRequest
	if err := proto.Unmarshal(body, &export); err != nil {
		t.Fatal(err)
	}
	ids, parents := map[string]string{}, map[string]string{}
	for _, span := range export.GetResourceSpans()[0].GetScopeSpans()[0].GetSpans() {
		equal(t, "the trace of "+span.GetName(), hex.EncodeToString(span.GetTraceId()), trace)
		ids[span.GetName()], parents[span.GetName()] = hex.EncodeToString(span.GetSpanId()), hex.EncodeToString(span.GetParentSpanId())
	}
	equal(t, "the hop's parent", parents["hop message/send"], caller)
	for _, name := range []string{"authenticate", "policy", "pii", "session", "call cap", "store", "approval", "peer", "reply pii", "outcome"} {
		equal(t, "the parent of "+name, parents[name], ids["hop message/send"])
	}
	equal(t, "the peer's traceparent", w.peer.last().Header.Get("traceparent"), "00-"+trace+"-"+ids["peer"]+"-01")
}
