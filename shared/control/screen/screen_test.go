package screen_test

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strings"
	"testing"

	a2a03 "github.com/a2aproject/a2a-go/a2a"
	a2a10 "github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/hopgate/hopgate/shared/base/field"
	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/control/screen"
	"github.com/hopgate/hopgate/shared/port/keyring"
	"github.com/hopgate/hopgate/shared/port/porttest"
	"github.com/hopgate/hopgate/shared/port/store"
)

const email = "ann.lee@example.com"

var scope = screen.Scope{Workspace: "acme", Caller: "planner", Agent: "billing"}

// A rig is a Screen whose store counts its round trips and can fail.
type rig struct {
	store.Store
	*screen.Screen
	another func() *screen.Screen // as a second instance
	trips   int
	down    bool
}

func newRig(t testing.TB) *rig {
	r, keys := &rig{Store: porttest.Store(t)}, porttest.Keys(t)
	r.another = func() *screen.Screen { return screen.New(r, keyring.New(r, keys)) }
	r.Screen = r.another()
	return r
}

func (r *rig) Do(ctx context.Context, ops ...store.Op) error {
	if r.trips++; r.down {
		return errors.New("the store is down")
	}
	return r.Store.Do(ctx, ops...)
}

// write applies ops, none of which may show the address.
func (r *rig) write(t *testing.T, ops []store.Op) {
	t.Helper()
	for _, op := range ops {
		if put, ok := op.(*store.Put); ok && (strings.Contains(put.Partition+string(put.Value), "ann.lee") || put.Expires.IsZero()) {
			t.Errorf("stored %q for good or in the clear", put.Partition)
		}
	}
	if err := r.Do(t.Context(), ops...); err != nil {
		t.Fatal(err)
	}
}

func compile(t testing.TB, s screen.Settings) *screen.Rules {
	t.Helper()
	rules, err := screen.Compile(s)
	if err != nil {
		t.Fatal(err)
	}
	return rules
}

func under(t testing.TB, action screen.Action) *screen.Rules {
	return compile(t, screen.Settings{Action: action})
}

func parse(t testing.TB, text string) rawjson.Value {
	t.Helper()
	v, err := rawjson.Parse([]byte(text))
	if err != nil {
		t.Fatalf("%v: %.500s", err, text)
	}
	return v
}

func send(parts string) rawjson.Value {
	return rawjson.MustParse(
		`{"jsonrpc":"2.0","id":1,"method":"message/send","params":{"message":{"messageId":"m","role":"user","parts":[` + parts + `]}}}`)
}

func reply(result string) rawjson.Value {
	return rawjson.MustParse(`{"jsonrpc":"2.0","id":7,"result":` + result + `}`)
}

func text(s string) string { return `{"kind":"text","text":` + rawjson.String(s).String() + `}` }

func b64(s string) string { return base64.StdEncoding.EncodeToString([]byte(s)) }

// In a hiding place, § is the value, ¶ is a file that holds it, and ¤ is it in a URL.
func plant(place, value string) rawjson.Value {
	escaped := strings.NewReplacer("[", "%5B", "]", "%5D", "@", "%40").Replace(value)
	return rawjson.MustParse(strings.NewReplacer("§", value, "¶", b64("to "+value+"\n"), "¤", escaped).Replace(place))
}

var hidingParts = []string{
	`{"text":"to §."}`, `{"TEXT":"§"}`, `{"text":"a","t_ext":" §"}`, `{"text":["§"]}`, `{"text":"a\n§\n\"b\""}`,
	`{"data":{"a":[[{"b":"§"}]]}}`, `{"data":{"§":1}}`, `{"data":"§"}`, `{"data":{"id":"§"}}`, `{"data":{"taskId":"§"}}`,
	`{"data":{"url":"§","token":"t"}}`, `{"data":{"parts":[{"text":"§"}]}}`, `{"data":{"a":"data:text/plain;base64,¶"}}`,
	`{"text":"a","metadata":{"k":"§"}}`, `{"text":"a","unknown":"§"}`, `{"text":"a","§":null}`, `"§"`,
	`{"file":{"bytes":"¶","mimeType":"image/png"}}`, `{"raw":"¶"}`, `{"file":{"uri":"https://x.example/?to=¤"}}`, `{"url":"mailto:¤"}`,
	`{"url":"data:text/plain;base64,¶"}`, `{"url":"data:,¤"}`, `{"file":{"name":"cv §","uri":"u"}}`,
	`{"url":"u","filename":"cv §"}`, `{"file":{"text":"§"}}`,
}

func TestAValueIsFoundInEveryHidingPlace(t *testing.T) {
	requests := []string{
		`{"id":1,"params":{"metadata":{"a":"§"}}}`, `{"id":1,"params":{"message":{"Meta_Data":{"id":"§"}}}}`, `{"id":1,"extra":"§"}`,
		`{"id":1,"params":{"skill":"§"}}`, `{"id":1,"params":["§"]}`, `{"id":1,"params":{"message":{},"url":"§"}}`,
		`{"id":1,"params":{"configuration":{"acceptedOutputModes":["§"]}}}`,
	}
	replies := []string{
		`{"id":1,"error":{"code":-32603,"message":"no §"}}`, `{"id":1,"error":{"code":1,"data":[{"metadata":{"id":"§"}}]}}`,
		`{"id":1,"result":{"artifacts":[{"name":"§"}]}}`, `{"id":1,"result":{"task":{"artifacts":[{"description":"§"}]}}}`,
		`{"id":1,"result":{"status_update":{"metadata":{"a":"§"}}}}`, `{"id":1,"result":{"status":{},"url":"§"}}`, `{"id":1,"result":"§"}`,
	}
	for _, part := range hidingParts {
		requests = append(requests, send(part).String())
		for _, result := range []string{
			`%s`, `{"message":%s}`, `{"id":"t","status":{"message":%s}}`, `{"task":{"history":[%s]}}`, `{"tasks":[{"artifacts":[%s]}]}`,
			`{"artifactUpdate":{"artifact":%s}}`, `[{"history":[%s]}]`,
		} {
			replies = append(replies, reply(fmt.Sprintf(result, `{"parts":[`+part+`]}`)).String())
		}
	}
	r := newRig(t)
	for i, place := range append(requests, replies...) {
		apply := r.Request
		if i >= len(requests) {
			apply = r.Reply
		}
		doc := parse(t, plant(place, email).String())
		for action, want := range map[screen.Action]rawjson.Value{screen.Log: doc, screen.Redact: plant(place, "[EMAIL_ADDRESS]"), screen.Block: {}} {
			got, err := apply(t.Context(), under(t, action), scope, doc)
			if got.Body != want || got.Action != action || !maps.Equal(got.Counts, map[string]int{"EMAIL_ADDRESS": 1}) ||
				errors.Is(err, refusal.PIIDetected) != (action == screen.Block) || strings.Contains(fmt.Sprint(err), "ann") {
				t.Errorf("%s of %s:\n got %+v, %v\nwant %s", action, doc, got, err, want)
			}
		}
	}
	if r.trips != 0 {
		t.Errorf("made %d store calls", r.trips)
	}
}

func TestRedaction(t *testing.T) {
	utf16 := func(s string) string { return b64("\xff\xfe" + strings.Join(strings.Split(s, ""), "\x00") + "\x00") }
	for name, c := range map[string]struct{ in, want string }{
		"split across parts": {
			text("to ann.") + `,{"data":{}},` + text("lee@exa") + "," + text("") + "," + text("mple.com now"),
			text("to [EMAIL_ADDRESS]") + `,{"data":{}},` + text("") + "," + text("") + "," + text(" now"),
		},
		"split around other parts": {
			text("ann@exa") + `,{"name":{"parts":[]}},` + text("mple.com"), text("[EMAIL_ADDRESS]") + `,{"name":{"parts":[]}},` + text(""),
		},
		"after a word":      {text("hello") + "," + text(email), text("hello") + "," + text("[EMAIL_ADDRESS]")},
		"after a name":      {text("bo") + "," + text(email), text("[EMAIL_ADDRESS]") + "," + text("")},
		"hidden by joining": {text("219-09-9999") + "," + text("0 errors"), text("[US_SSN]") + "," + text("0 errors")},
		"overlapping the joined text's": {
			text("ann@example.de") + "," + text("bo@example.com"), text("[EMAIL_ADDRESS]") + "," + text("[EMAIL_ADDRESS]"),
		},
		"before another text": {text(email) + "," + text("thanks"), text("[EMAIL_ADDRESS]") + "," + text("thanks")},
		"escapes":             {`{"text":"\ud83d\ude00\u0061nn\u0040example.com\\"}`, `{"text":"\ud83d\ude00[EMAIL_ADDRESS]\\"}`},
		"numbers": {
			`{"data":{"n":[4111111111111111,12345678901234567890.50],"phone":5550132}}`,
			`{"data":{"n":["[CREDIT_CARD]",12345678901234567890.50],"phone":"[PHONE_NUMBER]"}}`,
		},
		"a typed value": {`{"data":{"type":"phone","value":"5550132"}}`, `{"data":{"type":"phone","value":"[PHONE_NUMBER]"}}`},
		"a pass phrase": {`{"data":{"password":"correct horse\" battery"}}`, `{"data":{"password":"[SECRET]"}}`},
		"keys stay distinct": {
			`{"data":{"a@example.com":1,"b@example.com":2,"[EMAIL_ADDRESS]":3,"[EMAIL_ADDRESS]#2":4}}`,
			`{"data":{"[EMAIL_ADDRESS]#3":1,"[EMAIL_ADDRESS]#4":2,"[EMAIL_ADDRESS]":3,"[EMAIL_ADDRESS]#2":4}}`,
		},
		"big-endian UTF-16": {
			`{"raw":"` + b64("\xfe\xff\xd8\x3d\xde\x00\x00a\x00@\x00b\x00.\x00c\x00c") + `"}`,
			`{"raw":"` + b64("\xfe\xff\xd8\x3d\xde\x00\x00"+strings.Join(strings.Split("[EMAIL_ADDRESS]", ""), "\x00")) + `"}`,
		},
		"a Latin-1 file": {`{"raw":"` + b64("caf\xe9 "+email) + `"}`, `{"raw":"` + b64("caf\xe9 [EMAIL_ADDRESS]") + `"}`},
		"a UTF-16 file":  {`{"raw":"` + utf16(email) + `"}`, `{"raw":"` + utf16("[EMAIL_ADDRESS]") + `"}`},
		"URL-safe base64": {
			`{"raw":"` + base64.RawURLEncoding.EncodeToString([]byte("??? "+email)) + `"}`, `{"raw":"` + b64("??? [EMAIL_ADDRESS]") + `"}`,
		},
		"base64 in lines": {`{"raw":"YW5uQGV4\r\nYW1wbGUu Y29t"}`, `{"raw":"` + b64("[EMAIL_ADDRESS]") + `"}`},
	} {
		got, err := screen.New(nil, nil).Request(t.Context(), under(t, screen.Redact), scope, parse(t, send(c.in).String()))
		if err != nil || got.Body != send(c.want) {
			t.Errorf("%s: %v\n got %s\nwant %s", name, err, got.Body, send(c.want))
		}
	}
}

func TestALongTextIsRedactedAlikeHoweverItDividesIntoParts(t *testing.T) {
	const sentence = "Mail " + email + " or ｂｏ＠example.com about 4111 1111 1111 1111.\n"
	whole := []rune(strings.Repeat(sentence, 4000) + "a" + strings.Repeat("\u200b", 50_000) + "@example.com")
	want := strings.Repeat("Mail [EMAIL_ADDRESS] or [EMAIL_ADDRESS] about [CREDIT_CARD].\n", 4000) + "[EMAIL_ADDRESS]"
	for _, size := range []int{41, 30_011, 200_003} {
		var parts []string
		for part := range slices.Chunk(whole, size) {
			parts = append(parts, text(string(part)))
		}
		result, err := screen.New(nil, nil).Request(t.Context(), under(t, screen.Redact), scope, send(strings.Join(parts, ",")))
		var got strings.Builder
		for part := range result.Body.Get("params", "message", "parts").Elements() {
			got.WriteString(part.Get("text").Text())
		}
		if err != nil || got.String() != want {
			t.Errorf("in parts of %d: %d bytes, want %d; %v", size, got.Len(), len(want), err)
		}
	}
}

func TestNamesAndStreetsAreJudgedInTheirPlace(t *testing.T) {
	for name, c := range map[string]struct{ parts, want string }{
		"split": {
			text("Ask Pri") + "," + text("ya Raman at 12 Elm St") + "," + text("reet."),
			text("Ask [PERSON]") + "," + text(" at [STREET_ADDRESS]") + "," + text("."),
		},
		"run on": {
			text("Summarize this") + "," + text("Sarah") + "," + text("Be brief"),
			text("Summarize this") + "," + text("[PERSON]") + "," + text("Be brief"),
		},
		"half a word": {text("Thanks. Ann") + "," + text("ual sales rose."), text("Thanks. Ann") + "," + text("ual sales rose.")},
		"keys":        {`{"data":{"Jan":1,"Sarah":2,"Priya Raman":3}}`, `{"data":{"Jan":1,"Sarah":2,"[PERSON]":3}}`},
	} {
		got, err := screen.New(nil, nil).Request(t.Context(), under(t, screen.Redact), scope, send(c.parts))
		if err != nil || got.Body != send(c.want) {
			t.Errorf("%s: %s, %v", name, got.Body, err)
		}
	}
}

func TestSettingsCanLeaveOutUnlabelledNamesAndStreets(t *testing.T) {
	workspace := screen.Settings{Action: screen.Redact, Names: screen.LabelledNames, Types: map[string]screen.Action{"STREET_ADDRESS": screen.Ignore}}
	rules, err := screen.Compile(screen.Settings{}.Over(workspace))
	if err != nil {
		t.Fatal(err)
	}
	got, err := screen.New(nil, nil).Request(t.Context(), rules, scope, send(text("Dr. Okafor met Priya Raman at 12 Elm Street.")))
	if err != nil || got.Body != send(text("Dr. [PERSON] met Priya Raman at 12 Elm Street.")) {
		t.Errorf("%s, %v", got.Body, err)
	}
}

func TestFilesThatCannotBeScanned(t *testing.T) {
	s, image := screen.New(nil, nil), send(`{"raw":"`+b64("\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR\x00\x00\x00\x01")+`"}`)
	if got, err := s.Request(t.Context(), under(t, screen.Block), scope, image); err != nil || got.Body != image || got.Unscanned != 1 {
		t.Errorf("by default: %+v, %v", got, err)
	}
	if _, err := s.Request(t.Context(), compile(t, screen.Settings{BinaryFiles: screen.BlockBinary}),
		scope, image); !errors.Is(err, refusal.PIIEnforcementFailed) {
		t.Errorf("when blocked: %v", err)
	}
	broken := send(`{"raw":"!` + b64(email) + `"}`)
	if _, err := s.Request(t.Context(), under(t, screen.Redact), scope, broken); !errors.Is(err, refusal.PIIEnforcementFailed) {
		t.Errorf("bad base64 under REDACT: %v", err)
	}
	if got, err := s.Request(t.Context(), under(t, screen.Log), scope, broken); err != nil || got.Body != broken {
		t.Errorf("bad base64 under LOG: %+v, %v", got, err)
	}
}

func TestProtocolIdentifiersAreRefusedAndNeverRewritten(t *testing.T) {
	s := screen.New(nil, nil)
	for _, place := range []string{
		`{"id":"§"}`, `{"params":{"id":"§"}}`, `{"params":{"message":{"context_id":"for §"}}}`, `{"params":{"message":{"referenceTaskIds":["§"]}}}`,
	} {
		doc := plant(place, email)
		if got, err := s.Request(t.Context(), under(t, screen.Redact), scope, doc); !errors.Is(err, refusal.PIIDetected) ||
			got.Counts["EMAIL_ADDRESS"] != 1 {
			t.Errorf("REDACT of %s: %+v, %v", doc, got, err)
		}
		if got, err := s.Request(t.Context(), under(t, screen.Log), scope, doc); err != nil || got.Body != doc {
			t.Errorf("LOG of %s: %+v, %v", doc, got, err)
		}
	}
}

func TestIdentifiersOutsideADocumentAreChecked(t *testing.T) {
	if err := under(t, screen.Redact).CheckIdentifiers("urn:x", "mailto:"+email); !errors.Is(err, refusal.PIIDetected) {
		t.Errorf("REDACT: %v", err)
	}
	if err := under(t, screen.Log).CheckIdentifiers("mailto:" + email); err != nil {
		t.Errorf("LOG: %v", err)
	}
}

func TestWhatIsNotTheScreensPassesUntouched(t *testing.T) {
	const push = `"url":"https://203.0.113.9/§","token":"§","authentication":{"credentials":"§"}`
	s := screen.New(nil, nil)
	for _, place := range []string{
		`{"id":"§","result":{"id":"203.0.113.9-task"}}`, `{"result":{"taskId":"t",` + push + `}}`, `{"result":{"configs":[{` + push + `}]}}`,
		`{"result":[{"pushNotificationConfig":{` + push + `}}]}`, `{"params":{"configuration":{"task_push_notification_config":{` + push + `}}}}`,
	} {
		doc := plant(place, email)
		if got, err := s.Reply(t.Context(), under(t, screen.Block), scope, doc); err != nil || got.Body != doc || got.Counts != nil {
			t.Errorf("%s: %+v, %v", doc, got, err)
		}
	}
}

func TestOnlyAPushConfigurationsURLAndTokenAreExempt(t *testing.T) {
	for _, place := range []string{
		`{"params":{"id":"t","url":"§","token":"§"}}`, `{"params":{"configuration":{"url":"§"}}}`, `{"result":{"status":{"url":"§","token":"§"}}}`,
	} {
		got, err := screen.New(nil, nil).Reply(t.Context(), under(t, screen.Redact), scope, plant(place, email))
		if err != nil || got.Body != plant(place, "[EMAIL_ADDRESS]") {
			t.Errorf("%s: %s, %v", place, got.Body, err)
		}
	}
}

func TestBareDocuments(t *testing.T) {
	s, rules := screen.New(nil, nil), under(t, screen.Redact)
	const card = `{"name":"Alice Agent","description":"by §","url":"https://203.0.113.9/","version":"10.20.30.40","supportUrl":"mailto:¤",` +
		`"skills":[{"id":"s","examples":["mail §"]}],"signatures":[{"protected":"eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.c2ln"}]}`
	if got, err := s.Card(t.Context(), rules, plant(card, email)); err != nil || got.Body != plant(card, "[EMAIL_ADDRESS]") {
		t.Errorf("card: %s, %v", got.Body, err)
	}
	const task = `{"id":"t","artifacts":[{"parts":[{"raw":"¶"}]}]}`
	if got, err := s.Notification(t.Context(), rules, scope, plant(task, email)); err != nil || got.Body != plant(task, "[EMAIL_ADDRESS]") {
		t.Errorf("notification: %s, %v", got.Body, err)
	}
}

// decodable checks a result against the official SDK of its version.
func decodable(t *testing.T, envelope rawjson.Value) {
	t.Helper()
	result := parse(t, envelope.String()).Get("result")
	err := json.Unmarshal([]byte(result.String()), new(a2a10.StreamResponse))
	if !result.Get("kind").IsZero() {
		_, err = a2a03.UnmarshalEventJSON([]byte(result.String()))
	}
	if err != nil {
		t.Fatalf("%v: %s", err, result)
	}
}

func TestTheOfficialSDKsReadWhatIsRedacted(t *testing.T) {
	for _, place := range []string{
		`{"kind":"message","messageId":"m","role":"agent","parts":[{"kind":"text","text":"ann"},{"kind":"text","text":"§"},` +
			`{"kind":"data","data":{"§":4111111111111111}},{"kind":"file","file":{"bytes":"¶"}},{"kind":"file","file":{"uri":"mailto:¤"}}]}`,
		`{"message":{"messageId":"m","role":"ROLE_AGENT","parts":[{"text":"ann"},{"text":"§"},{"data":4111111111111111},{"raw":"¶"},{"url":"mailto:¤"}]}}`,
	} {
		got, err := screen.New(nil, nil).Reply(t.Context(), under(t, screen.Redact), scope, plant(reply(place).String(), email))
		if err != nil || got.Counts["CREDIT_CARD"] != 1 {
			t.Fatalf("%+v, %v", got, err)
		}
		decodable(t, got.Body)
	}
}

func TestActionsByTypePatternsAndAllowList(t *testing.T) {
	rules := compile(t, screen.Settings{
		Action: screen.Redact, Allow: []string{"@example.org"}, Patterns: []screen.Pattern{{Name: "staff-id", Regex: `EMP-\d+`}},
		Types: map[string]screen.Action{"ip-address": screen.Ignore, "US_SSN": screen.Log},
	})
	got, err := screen.New(nil, nil).Request(t.Context(), rules, scope, send(text("EMP-12 203.0.113.9 219-09-9999 bo@example.org "+email)))
	if err != nil || got.Body != send(text("[STAFF_ID] 203.0.113.9 219-09-9999 bo@example.org [EMAIL_ADDRESS]")) || got.Action != screen.Redact ||
		!maps.Equal(got.Counts, map[string]int{"STAFF_ID": 1, "US_SSN": 1, "EMAIL_ADDRESS": 1}) {
		t.Errorf("%+v, %v", got, err)
	}
}

func TestBadSettingsNameTheirField(t *testing.T) {
	for path, settings := range map[string]screen.Settings{
		"action":                 {Action: screen.Ignore},
		"types.EMAIL":            {Types: map[string]screen.Action{"EMAIL": screen.Log}},
		"types.us_ssn":           {Types: map[string]screen.Action{"US_SSN": screen.Log, "us_ssn": screen.Block}},
		"patterns[0].name":       {Patterns: []screen.Pattern{{Name: "a.b", Regex: "a"}}},
		"patterns[0].regex":      {Patterns: []screen.Pattern{{Name: "A", Regex: "("}}},
		"allow[1]":               {Allow: []string{"a", " "}},
		"hold-events":            {HoldEvents: -1},
		"token-lifetime-seconds": {TokenLifetimeSeconds: 1 << 30},
	} {
		_, err := screen.Compile(settings)
		if problem, ok := errors.AsType[*field.Error](err); !ok || problem.Path != path {
			t.Errorf("%s: got %v", path, err)
		}
	}
}

func TestIdentifiersWithPIIAreHashed(t *testing.T) {
	r := newRig(t)
	for _, id := range []string{
		"", "case-1042", "123e4567-e89b-12d3-a456-426614174000", "01ARZ3NDEKTSV4RRFFQ69G5FAV", "4bf92f3577b34da6a3ce929d0e0e4736",
	} {
		if got, err := r.Identifier(t.Context(), "acme", id); got != id || err != nil || r.trips > 0 {
			t.Errorf("%q became %q, %v", id, got, err)
		}
	}
	for _, id := range []string{"chat:" + email, "user_219-09-9999", "+14155550132"} {
		got, err := r.Identifier(t.Context(), "acme", id)
		again, _ := r.another().Identifier(t.Context(), "acme", id)
		elsewhere, _ := r.Identifier(t.Context(), "other", id)
		if err != nil || !strings.HasPrefix(got, "pii:") || got != again || got == elsewhere {
			t.Errorf("%q became %q, %q and %q, %v", id, got, again, elsewhere, err)
		}
	}
}

var ordinary = send(
	text(strings.Repeat("Summarize the approved incident report for the support team.\n", 14)) + `,{"data":{"order":1042,"total":19.99}}`)

func TestACleanDocumentIsNotCopied(t *testing.T) {
	s, rules := screen.New(nil, nil), under(t, screen.Tokenize)
	// The race detector makes pools drop a quarter of what they are given.
	if allocations := testing.AllocsPerRun(200, func() { _, _ = s.Reply(t.Context(), rules, scope, ordinary) }); allocations > 3 {
		t.Errorf("%v allocations", allocations)
	}
}

// Allocation bounds the memory that is live at any moment, whatever the collector does.
func TestMemoryStaysInProportionToTheReply(t *testing.T) {
	const size = 1 << 20
	for name, doc := range largeReplies(size) {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := screen.New(nil, nil).Reply(t.Context(), under(t, screen.Redact), scope, doc)
		runtime.ReadMemStats(&after)
		if times := float64(after.TotalAlloc-before.TotalAlloc) / size; err != nil || times > 7 { // with the buffers of a walker that was not in the pool
			t.Errorf("%s: allocated %.1f times its size, %v", name, times, err)
		}
	}
}

func largeReplies(size int) map[string]rawjson.Value {
	repeat := func(before, unit, after string) rawjson.Value {
		return reply(`{"parts":[` + before + strings.Repeat(unit, size/len(unit)) + after + `]}`)
	}
	var keys strings.Builder
	for i := 0; keys.Len() < size; i++ {
		fmt.Fprintf(&keys, `"%x@b.cc":0,`, i)
	}
	return map[string]rawjson.Value{
		"numbers": repeat(`{"data":[`, `0,`, `"a@b.cc"]}`),
		"values":  repeat(`{"data":[`, `"a@b.cc",`, `0]}`),
		"text":    repeat(`{"text":"`, `a@b.cc\n`, `"}`),
		"joined":  repeat(`{"text":"hi "},{"text":"`, `a@b.cc\n`, `"}`),
		"parts":   repeat(``, `{"text":"a@b.cc "},`, `{}`),
		"file":    repeat(`{"raw":"`, b64("a@b.cc to"), `"}`),
		"UTF-16":  repeat(`{"raw":"`+b64("\xff\xfe \x00 \x00"), b64("a\x00@\x00b\x00.\x00c\x00c\x00 \x00t\x00o\x00 \x00b\x00 \x00"), `"}`),
		"keys":    repeat(`{"data":{`, keys.String()[:strings.LastIndex(keys.String()[:size], ",")+1], `"z":0}}`),
	}
}
