package screen_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/control/screen"
)

// tokenize sends the address as the scope's caller, and returns its token.
func (r *rig) tokenize(t *testing.T, rules *screen.Rules, scope screen.Scope) (string, screen.Result) {
	t.Helper()
	got, err := r.Request(t.Context(), rules, scope, send(`{"data":["`+email+`","ann.lee\u0040example.com"]}`))
	if err != nil || len(got.Ops) != 1 || got.Action != screen.Tokenize || strings.Contains(got.Body.String(), "ann.") {
		t.Fatalf("%+v, %v", got, err)
	}
	r.write(t, got.Ops)
	start := strings.Index(got.Body.String(), "[EMAIL")
	return got.Body.String()[start : start+strings.Index(got.Body.String()[start:], "]")+1], got
}

func TestTokensAreRestoredOnlyForTheirSender(t *testing.T) {
	r, rules := newRig(t), under(t, screen.Tokenize)
	token, _ := r.tokenize(t, rules, scope)
	if again, _ := r.tokenize(t, rules, scope); again != token {
		t.Errorf("the token changed from %s to %s", token, again)
	}
	stranger, neighbour := screen.Scope{Workspace: "acme", Caller: "other"}, screen.Scope{Workspace: "other", Caller: scope.Caller}
	if theirs, _ := r.tokenize(t, rules, stranger); theirs == token {
		t.Error("two callers share a token")
	}
	answer := reply(`{"parts":[{"text":"§ or bo@example.com"},{"data":{"§":"§"}},{"raw":"¶"},{"url":"mailto:¤"}]}`).String()
	for s, value := range map[*screen.Scope]string{&scope: email, &stranger: token, &neighbour: token} {
		want := strings.NewReplacer("bo@example.com", "[EMAIL_ADDRESS]").Replace(plant(answer, value).String())
		if got, err := r.another().Reply(t.Context(), rules, *s, plant(answer, token)); err != nil || got.Body.String() != want || got.Ops != nil {
			t.Errorf("for %v: %v\n got %s\nwant %s", *s, err, got.Body, want)
		}
	}
	if got, err := r.Request(t.Context(), rules, scope, send(text(token))); err != nil || got.Body != send(text(token)) {
		t.Errorf("a token in a request became %s, %v", got.Body, err)
	}
}

func TestRestoringTakesAtMostOneRoundTrip(t *testing.T) {
	r, rules := newRig(t), under(t, screen.Tokenize)
	token, sent := r.tokenize(t, rules, scope)
	sameHop := scope
	sameHop.Issued = sent.Issued
	unknown := "[US_SSN_aaaaaaaaaaaaaaaaaaaa]"
	for _, c := range []struct {
		scope screen.Scope
		rest  string
		trips int
	}{{sameHop, "", 0}, {scope, unknown, 1}} {
		r.trips = 0
		got, err := r.Reply(t.Context(), rules, c.scope, reply(`"`+token+c.rest+`"`))
		if err != nil || got.Body != reply(`"`+email+c.rest+`"`) || r.trips != c.trips {
			t.Errorf("%s, %v, after %d round trips; want %d", got.Body, err, r.trips, c.trips)
		}
	}
	if printed := fmt.Sprintf("%v %+v", sent, sameHop); strings.Contains(printed, email) {
		t.Errorf("the value shows in %s", printed)
	}
}

func TestRevealAndErase(t *testing.T) {
	r, rules := newRig(t), under(t, screen.Tokenize)
	token, _ := r.tokenize(t, rules, scope)
	if entry, err := r.Reveal(t.Context(), "acme", strings.Trim(token, "[]")); err != nil || entry.Value != email || entry.Caller != scope.Caller {
		t.Errorf("Reveal = %+v, %v", entry, err)
	}
	for _, c := range [][2]string{{"other", token}, {"acme", email}, {"acme", ""}} {
		if _, err := r.Reveal(t.Context(), c[0], c[1]); !errors.Is(err, screen.ErrNoToken) {
			t.Errorf("Reveal(%q) = %v", c, err)
		}
	}
	ops, err := screen.Erase("acme", token)
	if err != nil {
		t.Fatal(err)
	}
	r.write(t, ops)
	if got, err := r.Reply(t.Context(), rules, scope, reply(`"`+token+`"`)); err != nil || got.Body != reply(`"`+token+`"`) {
		t.Errorf("after erasing: %s, %v", got.Body, err)
	}
}

func TestTokensExpire(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		token, _ := r.tokenize(t, compile(t, screen.Settings{Action: screen.Tokenize, TokenLifetimeSeconds: 60}), scope)
		for _, want := range []error{nil, screen.ErrNoToken} {
			time.Sleep(40 * time.Second)
			if _, err := r.Reveal(t.Context(), "acme", token); !errors.Is(err, want) {
				t.Errorf("Reveal = %v, want %v", err, want)
			}
		}
	})
}

func TestTokenizingFailsClosed(t *testing.T) {
	r, rules := newRig(t), under(t, screen.Tokenize)
	failed := func(what string, got screen.Result, err error) {
		if !errors.Is(err, refusal.PIIEnforcementFailed) || !got.Body.IsZero() || got.Ops != nil {
			t.Errorf("%s: %.100s, %v", what, got.Body, err)
		}
	}
	r.down = true
	got, err := r.Request(t.Context(), rules, scope, send(text(email)))
	failed("with no key", got, err)
	got, err = r.Reply(t.Context(), rules, scope, rawjson.MustParse(`{"result":"[US_SSN_aaaaaaaaaaaaaaaaaaaa]"}`))
	failed("with no vault", got, err)
	r.down = false
	var many strings.Builder
	for i := range defaults.MaxPIITokens + 1 {
		fmt.Fprintf(&many, "u%d@example.com ", i)
	}
	got, err = r.Request(t.Context(), rules, scope, send(text(many.String())))
	failed("past the limit", got, err)
}
