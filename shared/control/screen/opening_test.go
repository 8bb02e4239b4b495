package screen_test

import (
	"slices"
	"testing"

	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/control/screen"
)

const capital = "The capital of Norway is Oslo"

// unmarked returns an artifact's event with neither append nor lastChunk.
func (d dialect) unmarked(id, said string) rawjson.Value {
	return d.event("artifact-update", "artifactUpdate", `"taskId":"t","artifact":{"artifactId":"`+id+`","parts":[`+text(said)+`]}`)
}

func pushAll(t *testing.T, st *screen.Stream, events ...rawjson.Value) (released []rawjson.Value) {
	t.Helper()
	for _, e := range events {
		out, err := st.Push(e)
		if released = append(released, out...); err != nil {
			t.Fatal(err)
		}
	}
	return released
}

func TestAWholeArtifactArrivesAsTheOneEventThatItWas(t *testing.T) {
	r := newRig(t)
	for _, d := range []dialect{v03, v10} {
		whole, done := d.unmarked("a", capital), d.status("completed", "")
		for name, events := range map[string][]rawjson.Value{
			"the task's end":     {whole, done},
			"the stream's end":   {whole},
			"marks set to false": {d.chunk("a", text(capital), false, false), done},
			"a question":         {whole, d.status("input-required", "Which year")},
			"progress":           {whole, d.status("working", "Saving"), done},
			"another artifact":   {whole, d.unmarked("b", "It lies on a fjord."), done},
			"its replacement":    {d.unmarked("a", "A first draft"), whole, done},
			"a snapshot":         {whole, d.snapshot("a", text(capital)), done},
			"an empty last one":  {whole, d.chunk("a", "", true, true), done},
		} {
			for _, action := range []screen.Action{screen.Redact, screen.Tokenize} {
				st := r.Stream(t.Context(), under(t, action), scope)
				if got := append(pushAll(t, st, events...), st.Close(screen.Ended).Release...); !slices.Equal(got, events) {
					t.Errorf("%s, with %s: got %s", action, name, got)
				}
			}
		}
	}
}

func TestAWholeArtifactIsStillScreened(t *testing.T) {
	st, done := newRig(t).Stream(t.Context(), under(t, screen.Redact), scope), v10.status("completed", "")
	if got := pushAll(t, st, v10.unmarked("a", "Ask "+email), done); !slices.Equal(got,
		[]rawjson.Value{v10.unmarked("a", "Ask [EMAIL_ADDRESS]"), done}) {
		t.Errorf("got %s", got)
	}
}

func TestAFirstChunkWaitsOnlyForTheSecond(t *testing.T) {
	st, c := newRig(t).Stream(t.Context(), under(t, screen.Redact), scope), newClient(t)
	c.push(st, v10.unmarked("b", "Nothing in doubt. "))
	c.has("b", "Nothing in doubt. ")
	c.push(st, v10.unmarked("a", "Write to ann"), v10.status("working", "Saving"), v10.chunk("a", text("@example.com or to"), true, false))
	c.has("a", "Write to [EMAIL_ADDRESS] or ")
	c.has("", "Saving")
}

func TestAnOpeningPastAHoldLimitIsCutAndNotRefused(t *testing.T) {
	st, c := newRig(t).Stream(t.Context(), compile(t, screen.Settings{Action: screen.Redact, HoldEvents: 2}), scope), newClient(t)
	c.push(st, v10.unmarked("a", capital), v10.status("working", ""), v10.status("working", ""))
	c.has("a", "The capital of Norway is ")
}

func TestTheLastArtifactFollowsTheTailOfAnEarlierOne(t *testing.T) {
	st := newRig(t).Stream(t.Context(), under(t, screen.Redact), scope)
	pushAll(t, st, v10.unmarked("a", "Some notes"))
	st.StopWaiting()
	ending := []rawjson.Value{v10.unmarked("b", capital), v10.status("completed", "")}
	if got := pushAll(t, st, ending...); len(got) != 3 || !slices.Equal(got[1:], ending) {
		t.Errorf("got %s", got)
	}
}

func TestAWaitingOpeningIsCarriedToTheNextStream(t *testing.T) {
	for how, want := range map[screen.Ending]string{
		screen.Truncated:  "to ann.lee@example[EMAIL_ADDRESS] now",
		screen.CallerLeft: "[EMAIL_ADDRESS] now",
	} {
		r, rules, c := newRig(t), under(t, screen.Redact), newClient(t)
		st := r.Stream(t.Context(), rules, scope)
		c.push(st, v10.unmarked("a", "to ann.lee@example"))
		r.write(t, c.close(st, how).Ops)
		c.push(r.resume(t, rules, scope), v10.chunk("a", text(".com now"), true, true))
		c.has("a", want)
	}
}
