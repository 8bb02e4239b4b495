package translate_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/protocol/a2a"
	"github.com/hopgate/hopgate/shared/protocol/a2a/translate"
)

// A generator makes random 1.0 objects.
type generator struct{ *rand.Rand }

func (g generator) pick(choices ...rawjson.Value) rawjson.Value { return choices[g.IntN(len(choices))] }

func (g generator) list(element func() rawjson.Value) rawjson.Value {
	elements := make([]rawjson.Value, g.IntN(4))
	for i := range elements {
		elements[i] = element()
	}
	return rawjson.Array(elements...)
}

func (g generator) metadata() rawjson.Value {
	return g.pick("", `{"kind":"text","Kind":1.50}`, `{"role":"user","parts":[12345678901234567890]}`)
}

func (g generator) part() rawjson.Value {
	part := g.pick(`{"text":""}`, `{"text":"é\n\"\\"}`, `{"raw":"aGk="}`, `{"raw":""}`, `{"url":"https://files.example"}`,
		`{"data":`+g.pick(`null`, `""`, `0.10`, `false`, `[]`, `[{"a":1}]`, `{}`, `{"value":1}`)+`}`)
	return part.With(g.metadata(), "metadata").With(g.pick("", `"f"`), "filename").With(g.pick("", `"a/b"`), "mediaType")
}

func (g generator) message() rawjson.Value {
	message := `{"messageId":"m","role":` + g.pick(`"ROLE_USER"`, `"ROLE_AGENT"`) + `,"parts":` + g.list(g.part) + `}`
	return message.With(g.metadata(), "metadata").With(g.pick("", `"t"`), "taskId").With(g.pick("", `["urn:x"]`), "extensions")
}

func (g generator) status() rawjson.Value {
	state := g.pick("UNSPECIFIED", "SUBMITTED", "WORKING", "COMPLETED", "FAILED", "CANCELED", "INPUT_REQUIRED", "REJECTED", "AUTH_REQUIRED")
	return (`{"state":"TASK_STATE_` + state + `"}`).With(g.pick("", g.message()), "message")
}

func (g generator) artifact() rawjson.Value {
	return (`{"artifactId":"a","parts":` + g.list(g.part) + `}`).With(g.metadata(), "metadata")
}

func (g generator) event() rawjson.Value {
	return g.pick(
		`{"message":`+g.message()+`}`,
		`{"task":{"id":"t","contextId":"c","status":`+g.status()+`,"history":`+g.list(g.message)+`,"artifacts":`+g.list(g.artifact)+`}}`,
		`{"statusUpdate":{"taskId":"t","contextId":"c","status":`+g.status()+`}}`,
		`{"artifactUpdate":{"taskId":"t","contextId":"c","artifact":`+g.artifact()+`}}`,
	)
}

func TestARoundTripLosesNothing(t *testing.T) {
	g := generator{rand.New(rand.NewPCG(1, 2))}
	for range 500 {
		event := g.event()
		old, _ := result(a2a.Stream, event, v03)
		check(t, result, a2a.Stream, v10, old, event)

		call := `{"message":` + g.message() + `,"configuration":{"returnImmediately":` + g.pick("true", "false") + `}}`
		call = call.With(g.pick("", "0", "7"), "configuration", "historyLength")
		old, _ = params(a2a.Send, call, v03)
		check(t, params, a2a.Send, v10, old, call)
	}
}

// The peer must act on what the gateway checked.
func FuzzRequest(f *testing.F) {
	for _, p := range requests {
		f.Add(string(a2a.NewRequest(p.op, v03, "1", p.v03).Body))
		f.Add(string(a2a.NewRequest(p.op, v10, "1", p.v10).Body))
	}
	f.Fuzz(func(t *testing.T, body string) {
		in, err := a2a.ParseRequest([]byte(body), "")
		if err != nil {
			return
		}
		out, err := translate.Request(in, other(in.Version))
		if err != nil {
			return
		}
		normal(t, out.Body) // fails on bad JSON or a repeated key
		if out.TaskID() != in.TaskID() || out.TextLength() != in.TextLength() || out.HasPushConfig() && in.Op.CarriesMessage() && !in.HasPushConfig() {
			t.Errorf("%s became %s", in.Body, out.Body)
		}
	})
}

func FuzzReply(f *testing.F) {
	for i, p := range results {
		f.Add(uint(i), true, string(a2a.NewResult("1", p.v03).Body))
		f.Add(uint(i), false, string(a2a.NewResult("1", p.v10).Body))
	}
	f.Add(uint(0), true, `{"error":{"code":1,"data":[1,{"@type":2}]}}`)
	f.Fuzz(func(t *testing.T, i uint, old bool, body string) {
		in, err := a2a.ParseReply([]byte(body), "1")
		if err != nil {
			return
		}
		from := v10
		if old {
			from = v03
		}
		if out, err := translate.Reply(results[i%uint(len(results))].op, in, from, other(from)); err == nil {
			normal(t, out.Body)
		}
	})
}

func BenchmarkRequest(b *testing.B) {
	for _, parts := range []int{1, 64, 4096} {
		part := `{"kind":"text","text":"` + strings.Repeat("word ", 180) + `"},`
		r := a2a.NewRequest(a2a.Send, v03, "1", rawjson.Value(
			`{"message":{"kind":"message","messageId":"m","role":"user","parts":[`+strings.TrimSuffix(strings.Repeat(part, parts), ",")+`]}}`))
		b.Run(fmt.Sprintf("%dKB", parts), func(b *testing.B) {
			b.SetBytes(int64(len(r.Body)))
			b.ReportAllocs()
			for b.Loop() {
				if _, err := translate.Request(r, v10); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func BenchmarkDenseTask(b *testing.B) {
	r := a2a.NewResult("1", task10)
	b.SetBytes(int64(len(r.Body)))
	for b.Loop() {
		if _, err := translate.Reply(a2a.GetTask, r, v10, v03); err != nil {
			b.Fatal(err)
		}
	}
}
