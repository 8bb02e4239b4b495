package screen_test

import (
	"strings"
	"testing"

	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/control/screen"
)

func TestARecordedReasonHoldsNoValue(t *testing.T) {
	rules, err := screen.Compile(screen.Settings{Allow: []string{"@example.com"}, Patterns: []screen.Pattern{{Name: "BADGE", Regex: `B-\d{4}`}}})
	if err != nil {
		t.Fatal(err)
	}
	const money = "the hop asks for $1.5, and the parent has $0.6 left"
	for want, refused := range map[string]*refusal.Error{
		money: refusal.MoneyExceeded.New(money),
		`the parent was not given "[EMAIL_ADDRESS]" or [BADGE]`: refusal.AuthorityWidened.New(`the parent was not given "ann@example.com" or B-1234`),
		"the guardrail g blocked the request": refusal.GuardrailBlocked.New("the guardrail g blocked the request").
			Quoting(": it tells of an illness"),
		"a" + strings.Repeat("é", 199) + "…": refusal.InvalidParams.New("a%s", strings.Repeat("é", 500)),
	} {
		if got := screen.Reason(refused, rules); got != want {
			t.Errorf("got %q; want %q", got, want)
		}
	}
}
