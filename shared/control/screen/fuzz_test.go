package screen_test

import (
	"cmp"
	"errors"
	"maps"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/control/screen"
)

// mixed gives neighbouring values different fates.
var mixed = screen.Settings{
	Action: screen.Redact, Types: map[string]screen.Action{"PHONE_NUMBER": screen.Log, "PERSON": screen.Ignore},
	Patterns: []screen.Pattern{{Name: "STAFF", Regex: `EMP-\d+|"\w"`}},
}

func FuzzAnyDocumentStaysValid(f *testing.F) {
	for _, part := range hidingParts {
		f.Add(plant(send(part+","+text("ann")+","+text("219-09-9999")).String(), email).String())
	}
	f.Add(`{"result":{"parts":[{"data":{"a@b.cc":1,"\u0063@b.cc":4111111111111111,"password":"\"\ud83d\ude00\\ 12"}}]}}`)
	f.Add(`{"params":{"arguments":{"to":"a@b.cc"}},"result":{"content":[{"text":"a@"},{"text":"b.cc"},{"resource":{"blob":"YUBiLmNj"}}]}}`)
	r := newRig(f)
	all := []*screen.Rules{under(f, screen.Redact), under(f, screen.Tokenize), compile(f, mixed)}
	logged := under(f, screen.Log)
	f.Fuzz(func(t *testing.T, text string) {
		doc, err := rawjson.Parse([]byte(text))
		if err != nil {
			return
		}
		if got, err := r.Request(t.Context(), logged, scope, doc); err != nil || got.Body != doc {
			t.Errorf("LOG gave %s, %v", got.Body, err)
		}
		for _, rules := range all {
			sent, err := r.Request(t.Context(), rules, scope, doc)
			wantValid(t, err, sent.Body)
			answered, err := r.Reply(t.Context(), rules, scope, doc)
			wantValid(t, err, answered.Body)
			called, err := r.ToolRequest(t.Context(), rules, scope, doc)
			wantValid(t, err, called.Body)
			returned, err := r.ToolReply(t.Context(), rules, scope, doc)
			wantValid(t, err, returned.Body)
			st := r.Stream(t.Context(), rules, scope)
			for range 2 {
				released, err := st.Push(doc)
				wantValid(t, err, released...)
			}
			summary := st.Close(screen.Ended)
			wantValid(t, summary.Err, summary.Release...)
		}
	})
}

func wantValid(t *testing.T, err error, docs ...rawjson.Value) {
	t.Helper()
	if errors.Is(err, refusal.PIIDetected) || errors.Is(err, refusal.PIIEnforcementFailed) {
		return
	}
	if err != nil {
		t.Fatal(err)
	}
	for _, doc := range docs {
		parse(t, doc.String())
	}
}

func FuzzRestoringUndoesTokenizing(f *testing.F) {
	for seed := range uint64(12) {
		f.Add(randomText(rand.New(rand.NewPCG(seed, 2)), "password='a\tb 1'"))
	}
	r, rules := newRig(f), under(f, screen.Tokenize)
	f.Fuzz(func(t *testing.T, original string) {
		if !utf8.ValidString(original) {
			return
		}
		sent, err := r.Request(t.Context(), rules, scope, reply(rawjson.String(original).String()))
		if err != nil {
			t.Fatal(err)
		}
		sameHop := scope
		sameHop.Issued = sent.Issued
		// A token can part a number from the word that cleared it, and the reply's finding is then redacted.
		back, err := r.Reply(t.Context(), rules, sameHop, sent.Body)
		if err != nil || back.Counts == nil && back.Body.Get("result").Text() != original {
			t.Errorf("%q went as %s and came back as %s, %v", original, sent.Body, back.Body, err)
		}
	})
}

// In a script, "|" ends an event and "¦" ends a part.
func FuzzIncrementalReleaseEqualsHolding(f *testing.F) {
	for seed := range uint64(24) {
		r, script := rand.New(rand.NewPCG(seed, 3)), ""
		for _, c := range randomText(r, "EMP-7") {
			script += string(c) + []string{"|", "¦", "", "", "", "", "", "", "", "", ""}[r.IntN(11)]
		}
		f.Add(script, seed%2 == 0, seed%3 == 0)
	}
	f.Add("1.2.3.4.5¦+44 20 7946 0958", false, false)
	// Only holding knows that such a word ends a part of its own, and leaves it out of an address.
	introduction := regexp.MustCompile(`(?i)(to|at|is|from|for|with|email|address|contact|hello|thanks)[|¦]`)
	// A capital straight after a word or a full stop starts a new message, not a piece.
	afresh := regexp.MustCompile(`[^ ]\|[|¦]*\p{Lu}¦*\p{Ll}`)
	incremental, holding := map[bool]*screen.Rules{}, map[bool]*screen.Rules{}
	for mix, settings := range map[bool]screen.Settings{false: {Action: screen.Redact}, true: mixed} {
		incremental[mix] = compile(f, settings)
		settings.Stream = screen.Hold
		holding[mix] = compile(f, settings)
	}
	f.Fuzz(func(t *testing.T, script string, asMessages, mix bool) {
		if !utf8.ValidString(script) || introduction.MatchString(script) || asMessages && afresh.MatchString(script) {
			return
		}
		got, counted := play(t, incremental[mix], script, asMessages)
		if want, counts := play(t, holding[mix], script, asMessages); got != want || !maps.Equal(counted, counts) {
			t.Errorf("%q:\n got %q %v\nwant %q %v", script, got, counted, want, counts)
		}
	})
}

// play streams a script after an opening word, and returns the caller's text and the counts.
func play(t *testing.T, rules *screen.Rules, script string, asMessages bool) (string, map[string]int) {
	t.Helper()
	st := screen.New(nil, nil).Stream(t.Context(), rules, scope)
	var events, released []rawjson.Value
	for piece := range strings.SplitSeq("So |"+script, "|") {
		parts := strings.Split(piece, "¦")
		for i := range parts {
			parts[i] = text(parts[i])
		}
		e := v03.chunk("a", strings.Join(parts, ","), true, false)
		if asMessages {
			e = v03.says("working", strings.Join(parts, ","))
		}
		events = append(events, e)
	}
	for _, e := range append(events, v03.status("completed", "")) {
		out, err := st.Push(e)
		if released = append(released, out...); err != nil {
			t.Fatal(err)
		}
	}
	summary := st.Close(screen.Ended)
	var all strings.Builder
	for _, e := range append(released, summary.Release...) {
		result := parse(t, e.String()).Get("result")
		for part := range cmp.Or(result.Get("artifact"), result.Get("status", "message")).Get("parts").Elements() {
			all.WriteString(part.Get("text").Text())
		}
	}
	return all.String(), summary.Counts
}
