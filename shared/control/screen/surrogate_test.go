package screen_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/control/screen"
)

// cutUnits cuts text between any of its UTF-16 units, and returns a part for each piece.
func cutUnits(r *rand.Rand, text string) (parts []string) {
	for units := utf16.Encode([]rune(text)); len(units) > 0; {
		n, piece := min(len(units), 1+r.IntN(5)), ""
		for _, unit := range units[:n] {
			if unit < 0x80 {
				piece += string(rune(unit))
			} else {
				piece += fmt.Sprintf(`\u%04x`, unit)
			}
		}
		parts, units = append(parts, `{"kind":"text","text":"`+piece+`"}`), units[n:]
	}
	return parts
}

// joinUnits joins the events' texts as JavaScript would, where two halves make a character.
func joinUnits(envelopes []rawjson.Value) string {
	var escaped string
	for _, envelope := range envelopes {
		for part := range cmp.Or(envelope.Get("result", "artifact"), envelope.Get("result", "status", "message")).Get("parts").Elements() {
			quoted := part.Get("text").String()
			escaped += quoted[1 : len(quoted)-1]
		}
	}
	return rawjson.Unescape(escaped)
}

func TestNoValueSlipsThroughASplitSurrogatePair(t *testing.T) {
	bold := func(digits string) string { // digits that each take a pair
		return strings.Map(func(r rune) rune { return r - '0' + 0x1D7CE }, digits)
	}
	rig, rules, r := newRig(t), compile(t, screen.Settings{Action: screen.Redact}), rand.New(rand.NewPCG(5, 5))
	for said, want := range map[string]string{
		"All set 🎉 bye 🎉":                                  "All set 🎉 bye 🎉",
		"Write to 🎉" + email + "🎉 now":                     "Write to 🎉[EMAIL_ADDRESS]🎉 now",
		"My card is " + bold("4111111111111111") + " ok":   "My card is [CREDIT_CARD] ok",
		"My SSN is 219-09-" + bold("9") + "999 ok":         "My SSN is [US_SSN] ok",
		"Write to ann.lee\U000E0020@exam\U000E0020ple.com": "Write to [EMAIL_ADDRESS]",
	} {
		for range 60 {
			parts := cutUnits(r, said)
			for way, event := range map[string]func(string) rawjson.Value{
				"chunks":   func(part string) rawjson.Value { return v03.chunk("a", part, true, false) },
				"messages": func(part string) rawjson.Value { return v03.says("working", part) },
			} {
				stream, got := rig.Stream(t.Context(), rules, scope), []rawjson.Value(nil)
				if way == "messages" { // which are joined once they plainly come in pieces
					parts = append([]string{`{"text":" "}`}, parts...)
				}
				for _, part := range parts {
					released, err := stream.Push(event(part))
					if got = append(got, released...); err != nil {
						t.Fatal(err)
					}
				}
				if text := strings.TrimSpace(joinUnits(append(got, stream.Close(screen.Ended).Release...))); text != want {
					t.Fatalf("%s %v: got %q; want %q", way, parts, text, want)
				}
			}
			whole, err := rig.Request(t.Context(), rules, scope,
				rawjson.MustParse(`{"params":{"artifact":{"parts":[`+strings.Join(parts, ",")+`]}}}`))
			if text := joinUnits([]rawjson.Value{rawjson.EmptyObject.With(whole.Body.Get("params"), "result")}); err != nil ||
				strings.TrimSpace(text) != want {
				t.Fatalf("parts %v: got %q, %v; want %q", parts, text, err, want)
			}
		}
	}
}
