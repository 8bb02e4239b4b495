package screen_test

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/control/screen"
	"github.com/hopgate/hopgate/shared/port/store"
	"github.com/hopgate/hopgate/shared/protocol/a2a"
)

// A dialect writes the events of one protocol version.
type dialect a2a.Version

const v03, v10 = dialect(a2a.V03), dialect(a2a.V10)

func (d dialect) event(kind, wrapper, members string) rawjson.Value {
	if d == v03 {
		return reply(`{"kind":"` + kind + `","contextId":"c",` + members + `}`)
	}
	return reply(`{"` + wrapper + `":{"contextId":"c",` + strings.ReplaceAll(members, `"kind":"text",`, "") + `}}`)
}

func (d dialect) chunk(id, parts string, appended, last bool) rawjson.Value {
	return d.event("artifact-update", "artifactUpdate",
		fmt.Sprintf(`"taskId":"t","append":%t,"lastChunk":%t,"artifact":{"artifactId":%q,"parts":[%s]}`, appended, last, id, parts))
}

func (d dialect) state(state string) string {
	if d == v10 {
		state = "TASK_STATE_" + strings.ToUpper(strings.ReplaceAll(state, "-", "_"))
	}
	return `"state":"` + state + `"`
}

func (d dialect) status(state, message string) rawjson.Value {
	if message != "" {
		return d.says(state, text(message))
	}
	return d.event("status-update", "statusUpdate", `"taskId":"t","status":{`+d.state(state)+`}`)
}

func (d dialect) says(state, parts string) rawjson.Value {
	return d.event("status-update", "statusUpdate", `"taskId":"t","status":{`+d.state(state)+`,"message":{"messageId":"m","parts":[`+parts+`]}}`)
}

func (d dialect) snapshot(id, parts string) rawjson.Value {
	return d.event("task", "task", fmt.Sprintf(`"id":"t","status":{%s},"artifacts":[{"artifactId":%q,"parts":[%s]}]`, d.state("working"), id, parts))
}

// A client assembles texts as a caller would, by artifact; messages are under "".
type client struct {
	t      *testing.T
	texts  map[string]string
	closed map[string]bool
	over   bool
}

func newClient(t *testing.T) *client {
	return &client{t, map[string]string{}, map[string]bool{}, false}
}

func (c *client) receive(envelopes []rawjson.Value) {
	c.t.Helper()
	for _, envelope := range envelopes {
		decodable(c.t, envelope)
		body := a2a.EventOf(envelope.Get("result")).Body
		artifact, status := body.Get("artifact"), body.Get("status")
		for artifact = range body.Get("artifacts").Elements() {
			break
		}
		id := artifact.Get("artifactId").Text()
		if c.over || c.closed[id] || envelope.Get("id").String() != "7" {
			c.t.Fatalf("out of place: %s", envelope)
		}
		if artifact.IsZero() {
			artifact = status.Get("message")
		} else if body.Get("append") != rawjson.True {
			c.texts[id] = ""
		}
		for part := range artifact.Get("parts").Elements() {
			c.texts[id] += part.Get("text").Text() + part.Get("data", "shows").Text()
		}
		c.closed[id], c.over = body.Get("lastChunk") == rawjson.True, strings.Contains(strings.ToLower(status.Get("state").String()), "completed")
	}
}

func (c *client) push(st *screen.Stream, events ...rawjson.Value) {
	c.t.Helper()
	for _, e := range events {
		released, err := st.Push(e)
		if err != nil {
			c.t.Fatal(err)
		}
		c.receive(released)
	}
}

func (c *client) close(st *screen.Stream, how screen.Ending) screen.Summary {
	c.t.Helper()
	summary := st.Close(how)
	if summary.Err != nil {
		c.t.Fatal(summary.Err)
	}
	c.receive(summary.Release)
	return summary
}

func (c *client) has(id, want string) {
	c.t.Helper()
	if c.texts[id] != want {
		c.t.Errorf("text %q is %q, want %q", id, c.texts[id], want)
	}
}

func randomText(r *rand.Rand, extra string) string {
	words := []string{
		email, "4111 1111 1111 1111", "219-09-9999", "+44 20 7946 0958", "call me on 555 0132", "203.0.113.9", "2001:db8::1", extra,
		"GB82 WEST 1234 5698 7654 32", "Dr. Ada Okafor", "born March 5, 1980", `{"password":"hunter2"}`, "ａｎｎ＠example.com", "bo\u200b@example.com",
		`ann\u0040example.com`, "order 4111111111111111", "1.2.3.4.5", "555 0132 (mobile)", "some plain words", "😀", `C:\new\"`, "50%", "EMP-123",
		"ask Priya Raman", "12 Elm Street, Leeds", "mysql -pn0treal",
		"\n| dob | seat |\n|---|---|\n" + strings.Repeat("| 1985-04-12 | by the window |\n", 4),
	}
	var b strings.Builder
	for range 1 + r.IntN(6) {
		b.WriteString(words[r.IntN(len(words))] + []string{" ", ". ", "\n", "", ", "}[r.IntN(5)])
	}
	return b.String()
}

func TestAnyChunkingGivesTheScreeningOfTheWhole(t *testing.T) {
	rig := newRig(t)
	token, _ := rig.tokenize(t, under(t, screen.Tokenize), scope)
	var all []*screen.Rules
	for _, s := range []screen.Settings{
		{Action: screen.Redact}, {Action: screen.Tokenize}, {Action: screen.Log}, {Action: screen.Tokenize, Stream: screen.Hold},
		{
			Types:    map[string]screen.Action{"US_SSN": screen.Redact},
			Patterns: []screen.Pattern{{Name: "STAFF", Regex: `EMP-\d+`, Action: screen.Redact}},
		},
	} {
		all = append(all, compile(t, s))
	}
	for seed := range uint64(600) {
		r, rules, d := rand.New(rand.NewPCG(seed, 0)), all[seed%5], []dialect{v03, v10}[seed%2]
		want, counts, rest := map[string]string{}, map[string]int{}, map[string][]rune{}
		for _, id := range []string{"a", "b", "messages"}[:1+r.IntN(3)] {
			whole := randomText(r, token)
			result, err := rig.Reply(t.Context(), rules, scope, reply(rawjson.String(whole).String()))
			if err != nil {
				t.Fatal(err)
			}
			want[id], rest[id] = result.Body.Get("result").Text(), []rune(whole)
			for kind, n := range result.Counts {
				counts[kind] += n
			}
		}
		st, c, started, longest := rig.Stream(t.Context(), rules, scope), newClient(t), map[string]bool{}, 1+r.IntN(25)
		for len(rest) > 0 {
			id := slices.Sorted(maps.Keys(rest))[r.IntN(len(rest))]
			n := min(len(rest[id]), r.IntN(longest+1))
			piece, last := string(rest[id][:n]), n == len(rest[id])
			if rest[id] = rest[id][n:]; last {
				delete(rest, id)
			}
			c.push(st, d.chunk(id, text(piece), started[id], last && r.IntN(2) == 0))
			if started[id] = true; r.IntN(10) == 0 {
				c.push(st, d.status("working", ""))
			}
			if r.IntN(10) == 0 {
				c.receive(st.StopWaiting())
			}
		}
		if r.IntN(2) == 0 {
			c.push(st, d.status("completed", ""))
		}
		if summary := c.close(st, screen.Ending(r.IntN(2))); !maps.Equal(c.texts, want) || !maps.Equal(summary.Counts, counts) {
			t.Fatalf("seed %d:\n got %q %v\nwant %q %v", seed, c.texts, summary.Counts, want, counts)
		}
	}
}

func TestNoValueSurvivesHoweverEventsDivideIntoParts(t *testing.T) {
	const whole = "mail " + email + " or ring +44 20 7946 0958 about 4111 1111 1111 1111 today"
	rig := newRig(t)
	for seed := range uint64(300) {
		r, delivery := rand.New(rand.NewPCG(seed, 1)), []screen.Delivery{screen.Incremental, screen.Hold}[seed%2]
		st, c := rig.Stream(t.Context(), compile(t, screen.Settings{Action: screen.Redact, Stream: delivery}), scope), newClient(t)
		for rest := whole; rest != ""; {
			parts := make([]string, 1+r.IntN(3))
			for i := range parts {
				n := min(len(rest), r.IntN(12))
				parts[i], rest = text(rest[:n]), rest[n:]
			}
			c.push(st, v03.chunk("a", strings.Join(parts, ","), true, false))
		}
		c.close(st, screen.Ended)
		c.has("a", "mail [EMAIL_ADDRESS] or ring [PHONE_NUMBER] about [CREDIT_CARD] today")
	}
}

func TestOnlyThePossibleStartOfAValueIsWithheld(t *testing.T) {
	st, c := newRig(t).Stream(t.Context(), under(t, screen.Redact), scope), newClient(t)
	c.push(st, v03.chunk("a", text("Write to ann.lee@exa"), false, false))
	c.receive(st.StopWaiting())
	c.has("a", "Write to ")
	c.push(st, v03.chunk("a", text("mple.com today. "), true, false), v03.status("working", "Step 2"))
	c.has("a", "Write to [EMAIL_ADDRESS] today. ")
	c.has("", "Step 2")
	c.push(st, v03.chunk("a", text("See"), true, false), v03.chunk("a", `{"kind":"data","data":{"shows":"|"}}`, true, false))
	c.has("a", "Write to [EMAIL_ADDRESS] today. See|")
	c.push(st, v03.chunk("a", text(" it"), true, false), v03.chunk("b", text("old"), false, false), v03.chunk("b", text("new"), false, false))
	c.push(st, v03.chunk("a", "", true, true), v03.status("input-required", ""))
	c.has("a", "Write to [EMAIL_ADDRESS] today. See| it")
	c.has("b", "new")
}

func TestAValueSplitAcrossMessagesIsCaught(t *testing.T) {
	r := newRig(t)
	token, _ := r.tokenize(t, under(t, screen.Tokenize), scope)
	for _, delivery := range []screen.Delivery{screen.Incremental, screen.Hold} {
		st, c := r.Stream(t.Context(), compile(t, screen.Settings{Action: screen.Tokenize, Stream: delivery}), scope), newClient(t)
		for _, piece := range []string{
			"card 411", "1 1111", " 1111 1111 for bo@", "example.com or bo.lee",
			"@example.com or " + token[:9], token[9:] + ", 219-09-9999", "0 left",
		} {
			c.push(st, v10.status("working", piece))
		}
		summary := c.close(st, screen.Ended)
		c.has("", "card [CREDIT_CARD] for [EMAIL_ADDRESS] or [EMAIL_ADDRESS] or "+email+", [US_SSN]0 left")
		if want := map[string]int{"CREDIT_CARD": 1, "EMAIL_ADDRESS": 2, "US_SSN": 1}; !maps.Equal(summary.Counts, want) {
			t.Errorf("%s: counted %v", delivery, summary.Counts)
		}
	}
}

func TestOrdinaryStatusMessagesDoNotWait(t *testing.T) {
	for _, progress := range []string{
		"Thinking|Searching|Summarizing|Translating|Done", "Loading...|Saving...|Working.|Finished!", "thinking...|searching...|writing the answer",
		"Connecting to database|Uploading to S3|Step 2 of 10|Found 12.|Rated 4.5|Checking the card balance|Sending email now|Status is ready",
		"10%|Querying GitHub|RUNNING|Écriture terminée|Поиск завершён|検索中", "Plan:|  - first step|  - second step",
		"The| answer| is| here|Calling a tool",
	} {
		st, c, said := screen.New(nil, nil).Stream(t.Context(), under(t, screen.Redact), scope), newClient(t), ""
		for message := range strings.SplitSeq(progress, "|") {
			c.push(st, v03.status("working", message))
			if said += message; message[0] != ' ' || message[1] == ' ' {
				c.has("", said)
			}
		}
	}
}

func TestDataEndsARunOfPieces(t *testing.T) {
	st, c := screen.New(nil, nil).Stream(t.Context(), under(t, screen.Redact), scope), newClient(t)
	c.push(st, v03.status("working", "Let me"), v03.status("working", " check."), v03.status("working", ""))
	c.has("", "Let me")
	c.push(st, v03.says("working", `{"kind":"data","data":{"shows":"|"}}`))
	c.has("", "Let me check.|")
}

func TestTheStartOfAValueWaitsInAStatusMessage(t *testing.T) {
	rules := compile(t, screen.Settings{Action: screen.Redact, Patterns: []screen.Pattern{{Name: "STAFF", Regex: `EMP\d{4}`}}})
	for script, want := range map[string]string{
		"Write| to| ann|@example.com":       "Write to [EMAIL_ADDRESS]",
		"Write to |Ann|Lee|@example.com":    "Write to [EMAIL_ADDRESS]",
		"Write| to ann|¶|@example.com":      "Write to [EMAIL_ADDRESS]",
		"Charge| 41|11 1111 1111 1111":      "Charge [CREDIT_CARD]",
		"Email: ann|@example.com":           "Email: [EMAIL_ADDRESS]",
		"Ask ann-lee|@example.com":          "Ask [EMAIL_ADDRESS]",
		"Ask ann.lee7|@example.com":         "Ask [EMAIL_ADDRESS]",
		"Use password=hunter|2":             "Use password=[SECRET]",
		"Use password:|Hunter|2":            "Use password:[SECRET]",
		"Use AKIAIOSFODNN|7EXAMPLE":         "Use [SECRET]",
		"Use sk-abcdefGHIJ|klmnopqrstuvwx":  "Use [SECRET]",
		"Pay GB82 WEST| 1234 5698 7654 32":  "Pay [IBAN_CODE]",
		"She was born in March| 5, 1980":    "She was born in [DATE_OF_BIRTH]",
		"Her card is 41|11 1111 1111 1111":  "Her card is [CREDIT_CARD]",
		"Ask Dr. A|da Okafor":               "Ask Dr. [PERSON]",
		"Ask EMP12|34":                      "Ask [STAFF]",
		"Write to ann|@example.com, or not": "Write to ann[EMAIL_ADDRESS], or not", // it reads like "Connecting to database"
	} {
		st, c := screen.New(nil, nil).Stream(t.Context(), rules, scope), newClient(t)
		for message := range strings.SplitSeq(script, "|") {
			if message == "¶" {
				c.push(st, v10.chunk("a", text("Meanwhile. "), false, false))
				c.has("a", "Meanwhile. ")
			} else {
				c.push(st, v10.status("working", message))
			}
		}
		c.push(st, v10.status("completed", ""))
		c.has("", want)
	}
}

func TestAPartsOwnValueIsRedactedWhateverItJoins(t *testing.T) {
	for script, want := range map[string]string{
		"it is ¦219-09-9999|0 errors":   "So it is [US_SSN]0 errors",
		"tel 555 ¦4111 1111 1111 1111":  "So tel 555 [CREDIT_CARD]",
		"ann¦lee@example.co|m and more": "So [EMAIL_ADDRESS] and more",
	} {
		if got, _ := play(t, compile(t, mixed), script, false); got != want {
			t.Errorf("%q gave %q, want %q", script, got, want)
		}
	}
}

func TestASnapshotIsScreenedLikeItsChunksAndCanBeContinued(t *testing.T) {
	st, c := newRig(t).Stream(t.Context(), under(t, screen.Redact), scope), newClient(t)
	c.push(st, v10.chunk("a", text("to ann.lee@"), false, false))
	c.push(st, v10.snapshot("a", text("to ann.lee@")+","+text("example.com and 219-09")), v10.chunk("a", text("-9999 too"), true, true))
	c.has("a", "to [EMAIL_ADDRESS] and 219-09[US_SSN] too")
}

func TestLogReleasesEachEventAsItIsInConstantMemory(t *testing.T) {
	st := newRig(t).Stream(t.Context(), under(t, screen.Log), scope)
	for i := range 2 * defaults.LoggedStreamTexts {
		e := v03.chunk(fmt.Sprint(i), text(email), false, false)
		if released, err := st.Push(e); err != nil || !slices.Equal(released, []rawjson.Value{e}) {
			t.Fatalf("released %s, %v", released, err)
		}
	}
	if s := st.Close(screen.Ended); s.Release != nil || s.Err != nil ||
		!s.ScanIncomplete || s.Counts["EMAIL_ADDRESS"] != 2*defaults.LoggedStreamTexts {
		t.Errorf("%+v", s)
	}
}

func TestBlockHoldsTheWholeStream(t *testing.T) {
	r := newRig(t)
	for _, how := range []screen.Ending{screen.Ended, screen.Truncated} {
		for second, blocked := range map[string]bool{"example.com": true, "noon": false} {
			st := r.Stream(t.Context(), under(t, screen.Block), scope)
			events := []rawjson.Value{v03.chunk("a", text("ann.lee@"), false, false), v03.chunk("a", text(second), true, false)}
			for _, e := range events {
				if released, err := st.Push(e); released != nil || err != nil {
					t.Fatalf("released %s, %v", released, err)
				}
			}
			if blocked {
				events = nil
			}
			if s := st.Close(how); errors.Is(s.Err, refusal.PIIDetected) != blocked || !slices.Equal(s.Release, events) {
				t.Errorf("%q: %+v", second, s)
			}
		}
	}
}

func TestAStreamPastABoundReleasesNothingMore(t *testing.T) {
	for bound, c := range map[string]struct {
		settings screen.Settings
		piece    string
	}{
		"29 characters": {screen.Settings{Action: screen.Block, HoldCharacters: 29}, "ééééé\n\n\n\n\n"},
		"450 bytes":     {screen.Settings{Action: screen.Redact, Stream: screen.Hold, HoldBytes: 450}, "a"},
		"2 events":      {screen.Settings{Action: screen.Block, HoldEvents: 2}, "a"},
		"possible":      {screen.Settings{Action: screen.Redact}, "a" + strings.Repeat("\u200b", defaults.MaxStreamTail/8)},
	} {
		st, e := newRig(t).Stream(t.Context(), compile(t, c.settings), scope), v03.chunk("a", text(c.piece), true, false)
		for i := range 3 {
			if _, err := st.Push(e); (err != nil) != (i == 2) {
				t.Errorf("%s: event %d: %v", bound, i, err)
			}
		}
		if s := st.Close(screen.Truncated); !errors.Is(s.Err, refusal.StreamUnscannable) ||
			!strings.Contains(s.Err.Error(), bound) || s.Release != nil {
			t.Errorf("%s: %+v", bound, s)
		}
	}
}

func (r *rig) resume(t *testing.T, rules *screen.Rules, scope screen.Scope) *screen.Stream {
	t.Helper()
	carry := screen.GetCarry(scope, "t")
	if err := r.Do(t.Context(), carry); err != nil {
		t.Fatal(err)
	}
	st, err := r.another().Resume(t.Context(), rules, scope, carry)
	if err != nil {
		t.Fatal(err)
	}
	return st
}

func TestAValueSplitAtAReconnectIsCaughtByAnotherInstance(t *testing.T) {
	for _, c := range []struct {
		action screen.Action
		how    screen.Ending
		want   string
	}{
		{screen.Redact, screen.Truncated, "to ann.lee@example[EMAIL_ADDRESS] now"},
		{screen.Redact, screen.CallerLeft, "to [EMAIL_ADDRESS] now"},
		{screen.Log, screen.CallerLeft, "to " + email + " now"},
		{screen.Block, screen.Truncated, ""},
	} {
		r, rules, caller := newRig(t), under(t, c.action), newClient(t)
		st := r.Stream(t.Context(), rules, scope)
		caller.push(st, v03.chunk("a", text("to ann.lee@example"), false, false))
		caller.receive(st.StopWaiting())
		r.write(t, caller.close(st, c.how).Ops)

		st = r.resume(t, rules, scope)
		caller.push(st, v10.chunk("a", text(".com now"), true, false), v10.status("completed", ""))
		summary := st.Close(screen.Ended)
		if summary.Counts["EMAIL_ADDRESS"] != 1 || errors.Is(summary.Err, refusal.PIIDetected) != (c.action == screen.Block) {
			t.Errorf("%+v: %+v", c, summary)
		}
		if c.action != screen.Block {
			caller.has("a", c.want)
			r.write(t, summary.Ops)
			if _, left, _ := store.Read(t.Context(), r, screen.GetCarry(scope, "t").Key); left {
				t.Errorf("%+v: the carry outlived its task", c)
			}
		}
	}
}

func TestAValueThatGrowsAfterAReconnectIsCountedOnce(t *testing.T) {
	for _, action := range []screen.Action{screen.Log, screen.Redact} {
		r, rules, c := newRig(t), under(t, action), newClient(t)
		st := r.Stream(t.Context(), rules, scope)
		c.push(st, v03.chunk("a", text("ann.lee@example.co"), false, false))
		first := c.close(st, screen.Truncated)
		r.write(t, first.Ops)
		st = r.resume(t, rules, scope)
		c.push(st, v03.chunk("a", text(".uk."), true, true))
		if second := c.close(st, screen.Ended); first.Counts["EMAIL_ADDRESS"] != 1 || second.Counts != nil {
			t.Errorf("%s: counted %v, then %v", action, first.Counts, second.Counts)
		}
		c.has("a", map[screen.Action]string{screen.Log: "ann.lee@example.co.uk.", screen.Redact: "[EMAIL_ADDRESS]."}[action])
	}
}

func TestAnUnreadableCarryFailsClosed(t *testing.T) {
	r, carry := newRig(t), screen.GetCarry(scope, "t")
	carry.Found, carry.Item.Value = true, []byte("damaged")
	if _, err := r.Resume(t.Context(), under(t, screen.Redact), scope, carry); !errors.Is(err, refusal.PIIEnforcementFailed) {
		t.Errorf("REDACT: %v", err)
	}
	if st, err := r.Resume(t.Context(), under(t, screen.Log), scope, carry); err != nil || !st.Close(screen.Ended).ScanFailed {
		t.Errorf("LOG: %v", err)
	}
}

func TestEveryHidingPlaceIsScreenedInAStream(t *testing.T) {
	r := newRig(t)
	for _, part := range hidingParts {
		st, e := r.Stream(t.Context(), under(t, screen.Redact), scope), v03.chunk("a", part, false, true).String()
		if got, err := st.Push(plant(e, email)); err != nil || !slices.Equal(got, []rawjson.Value{plant(e, "[EMAIL_ADDRESS]")}) {
			t.Errorf("%s: %s, %v", part, got, err)
		}
	}
}
