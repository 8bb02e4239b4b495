package translate_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/protocol/a2a"
	"github.com/hopgate/hopgate/shared/protocol/a2a/translate"
	"github.com/hopgate/hopgate/shared/protocol/jsonrpc"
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
	return g.pick(rawjson.Value{}, rawjson.MustParse(`{"kind":"text","Kind":1.50}`),
		rawjson.MustParse(`{"role":"user","parts":[12345678901234567890]}`))
}

func (g generator) part() rawjson.Value {
	part := g.pick(rawjson.MustParse(`{"text":""}`), rawjson.MustParse(`{"text":"é\n\"\\"}`),
		rawjson.MustParse(`{"raw":"aGk="}`), rawjson.MustParse(`{"raw":""}`), rawjson.MustParse(`{"url":"https://files.example"}`),
		rawjson.MustParse(`{"data":`+g.pick(rawjson.Null, rawjson.String(""), rawjson.MustParse(`0.10`), rawjson.False,
			rawjson.Array(), rawjson.MustParse(`[{"a":1}]`), rawjson.EmptyObject, rawjson.MustParse(`{"value":1}`)).String()+`}`))
	return part.With(g.metadata(), "metadata").With(g.pick(rawjson.Value{}, rawjson.String("f")),
		"filename").With(g.pick(rawjson.Value{}, rawjson.String("a/b")), "mediaType")
}

func (g generator) message() rawjson.Value {
	message := rawjson.MustParse(`{"messageId":"m","role":` + g.pick(rawjson.String("ROLE_USER"),
		rawjson.String("ROLE_AGENT")).String() + `,"parts":` + g.list(g.part).String() + `}`)
	return message.With(g.metadata(), "metadata").With(g.pick(rawjson.Value{}, rawjson.String("t")),
		"taskId").With(g.pick(rawjson.Value{}, rawjson.MustParse(`["urn:x"]`)), "extensions")
}

func (g generator) status() rawjson.Value {
	state := g.pick(rawjson.String("UNSPECIFIED"), rawjson.String("SUBMITTED"), rawjson.String("WORKING"), rawjson.String("COMPLETED"),
		rawjson.String("FAILED"), rawjson.String("CANCELED"), rawjson.String("INPUT_REQUIRED"),
		rawjson.String("REJECTED"), rawjson.String("AUTH_REQUIRED"))
	return rawjson.EmptyObject.With(rawjson.String("TASK_STATE_"+state.Text()), "state").With(g.pick(rawjson.Value{}, g.message()), "message")
}

func (g generator) artifact() rawjson.Value {
	return rawjson.MustParse(`{"artifactId":"a","parts":`+g.list(g.part).String()+`}`).With(g.metadata(), "metadata")
}

func (g generator) event() rawjson.Value {
	return g.pick(
		rawjson.MustParse(`{"message":`+g.message().String()+`}`),
		rawjson.MustParse(`{"task":{"id":"t","contextId":"c","status":`+
			g.status().String()+`,"history":`+g.list(g.message).String()+`,"artifacts":`+g.list(g.artifact).String()+`}}`),
		rawjson.MustParse(`{"statusUpdate":{"taskId":"t","contextId":"c","status":`+g.status().String()+`}}`),
		rawjson.MustParse(`{"artifactUpdate":{"taskId":"t","contextId":"c","artifact":`+g.artifact().String()+`}}`),
	)
}

func TestARoundTripLosesNothing(t *testing.T) {
	g := generator{rand.New(rand.NewPCG(1, 2))}
	for range 500 {
		event := g.event()
		old, _ := result(a2a.Stream, event, v03)
		check(t, result, a2a.Stream, v10, old, event)

		call := rawjson.MustParse(
			`{"message":` + g.message().String() + `,"configuration":{"returnImmediately":` + g.pick(rawjson.True, rawjson.False).String() + `}}`)
		call = call.With(g.pick(rawjson.Value{}, rawjson.Int(0), rawjson.Int(7)), "configuration", "historyLength")
		old, _ = params(a2a.Send, call, v03)
		check(t, params, a2a.Send, v10, old, call)
	}
}

// The peer must act on what the gateway checked.
func FuzzRequest(f *testing.F) {
	for _, p := range requests {
		f.Add(a2a.NewRequest(p.op, v03, rawjson.Int(1), p.v03).Body.String())
		f.Add(a2a.NewRequest(p.op, v10, rawjson.Int(1), p.v10).Body.String())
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
		if out.TaskID() != in.TaskID() || out.TextLength() != in.TextLength() ||
			out.HasPushConfig() && in.Op.CarriesMessage() && !in.HasPushConfig() {
			t.Errorf("%s became %s", in.Body, out.Body)
		}
	})
}

func FuzzReply(f *testing.F) {
	for i, p := range results {
		f.Add(uint(i), true, jsonrpc.NewResult(rawjson.Int(1), p.v03).Body.String())
		f.Add(uint(i), false, jsonrpc.NewResult(rawjson.Int(1), p.v10).Body.String())
	}
	f.Add(uint(0), true, `{"error":{"code":1,"data":[1,{"@type":2}]}}`)
	f.Fuzz(func(t *testing.T, i uint, old bool, body string) {
		in, err := a2a.ParseReply(a2a.Send, 200, []byte(body), rawjson.Int(1))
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
		r := a2a.NewRequest(a2a.Send, v03, rawjson.Int(1),
			rawjson.MustParse(`{"message":{"kind":"message","messageId":"m","role":"user","parts":[`+
				strings.TrimSuffix(strings.Repeat(part, parts), ",")+`]}}`))
		b.Run(fmt.Sprintf("%dKB", parts), func(b *testing.B) {
			b.SetBytes(int64(r.Body.Len()))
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
	r := jsonrpc.NewResult(rawjson.Int(1), rawjson.MustParse(task10))
	b.SetBytes(int64(r.Body.Len()))
	for b.Loop() {
		if _, err := translate.Reply(a2a.GetTask, r, v10, v03); err != nil {
			b.Fatal(err)
		}
	}
}
