package policy_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"golang.org/x/text/unicode/norm"

	"github.com/hopgate/hopgate/shared/base/field"
	"github.com/hopgate/hopgate/shared/base/glob"
	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/control/policy"
	"github.com/hopgate/hopgate/shared/protocol/a2a"
	"github.com/hopgate/hopgate/shared/protocol/call"
)

type rules = []policy.Rule

func compile(t testing.TB, settings policy.Settings) *policy.Set {
	t.Helper()
	set, err := policy.Compile(settings)
	if err != nil {
		t.Fatal(err)
	}
	return set
}

// refund is a message from planner to payments, with the given data parts.
func refund(data ...rawjson.Value) *call.Facts {
	return &call.Facts{
		Kind: call.Send, Operation: "message/send", Caller: call.Caller{Workspace: "acme", Key: "k1", Agent: "planner"}, Target: "payments",
		Skill: named("refund"), Session: call.Name{Text: "s1"}, Content: content{data: func() []rawjson.Value { return data }},
	}
}

func named(skill string) call.Skill { return call.Skill{Name: call.Name{Text: skill}} }

type content struct {
	a2a.Request
	data func() []rawjson.Value
}

func (c content) Data() []rawjson.Value { return c.data() }

func TestRulesApplyInOrder(t *testing.T) {
	const broken = "data.exists(d, d.absent > 1)"
	for name, c := range map[string]struct {
		settings policy.Settings
		want     policy.Decision
	}{
		"no rules allow": {want: policy.Decision{Action: policy.Allow}},
		"the default can deny": {
			policy.Settings{Default: policy.Deny, Policies: rules{{ID: "a", Target: "other", Action: policy.Allow}}},
			policy.Decision{Action: policy.Deny},
		},
		"every glob must match": {
			policy.Settings{Policies: rules{
				{ID: "source", Source: "x*", Action: policy.Deny},
				{ID: "target", Target: "x*", Action: policy.Deny},
				{ID: "skill", Skill: "x*", Action: policy.Deny},
				{ID: "operation", Operation: "tasks/*", Action: policy.Deny},
				{ID: "all", Source: "plan*", Target: " PAY* ", Skill: "re?und", Operation: "message/*", Action: policy.RequireApproval},
			}},
			policy.Decision{Action: policy.RequireApproval, Rule: "all"},
		},
		"warnings gather until a rule decides": {
			policy.Settings{Policies: rules{
				{ID: "w1", Action: policy.Warn}, {ID: "w2", Action: policy.Warn}, {ID: "a", Action: policy.Allow},
				{ID: "w3", Action: policy.Warn}, {ID: "d", Action: policy.Deny}, {ID: "e", When: broken, Action: policy.Deny},
			}},
			policy.Decision{Action: policy.Allow, Rule: "a", Warnings: []string{"w1", "w2"}},
		},
		"shadow rules neither decide nor fail": {
			policy.Settings{Policies: rules{
				{ID: "a", Action: policy.Allow, Shadow: true}, {ID: "e", When: broken, Action: policy.Deny, Shadow: true},
				{ID: "other", Target: "x", Action: policy.Deny, Shadow: true}, {ID: "d", Action: policy.Deny},
			}},
			policy.Decision{Action: policy.Deny, Rule: "d", Shadow: []string{"a:ALLOW", "e:ERROR"}},
		},
		"a shadow set records what it would do": {
			policy.Settings{Shadow: true, Policies: rules{
				{ID: "w", Action: policy.Warn}, {ID: "d", Action: policy.Deny}, {ID: "later", Action: policy.Deny},
			}},
			policy.Decision{Action: policy.Allow, Shadow: []string{"w:WARN", "d:DENY"}},
		},
		"a shadow set records its default": {
			policy.Settings{Shadow: true, Default: policy.Deny},
			policy.Decision{Action: policy.Allow, Shadow: []string{"default-policy:DENY"}},
		},
		"a shadow set records its errors": {
			policy.Settings{Shadow: true, Policies: rules{{ID: "e", When: broken, Action: policy.Deny}}},
			policy.Decision{Action: policy.Allow, Shadow: []string{"e:ERROR"}},
		},
	} {
		if !c.settings.Shadow {
			c.want.Skill = "refund"
		}
		if got, err := compile(t, c.settings).Evaluate(refund()); err != nil || !reflect.DeepEqual(got, c.want) {
			t.Errorf("%s: got %+v, %v; want %+v", name, got, err, c.want)
		}
	}
}

func TestAHopWithoutASkillMatchesOnlyRulesForAnySkill(t *testing.T) {
	hop := refund()
	hop.Skill = named("")
	for skill, want := range map[string]policy.Action{"": policy.Deny, "*": policy.Deny, "?*": policy.Allow, "refund*": policy.Allow} {
		set := compile(t, policy.Settings{Policies: rules{{ID: "r", Skill: skill, Action: policy.Deny}}})
		if got, _ := set.Evaluate(hop); got.Action != want {
			t.Errorf("skill %q: got %s", skill, got.Action)
		}
	}
}

func TestARuleMatchesExactlyWhenItsGlobDoes(t *testing.T) {
	random, alphabet := rand.New(rand.NewPCG(5, 6)), []rune("kK\u212asS\u017f\u00e9\u00c9_1**?")
	word := func() (s string) {
		for range random.IntN(4) {
			s += string(alphabet[random.IntN(len(alphabet))])
		}
		return norm.NFC.String(s)
	}
	for range 5000 {
		pattern, name := word(), word()
		set := compile(t, policy.Settings{Policies: rules{{ID: "r", Source: pattern, Target: pattern, Skill: pattern, Action: policy.Deny}}})
		if got, _ := set.Evaluate(&call.Facts{
			Caller: call.Caller{Agent: name}, Target: name, Skill: named(name),
		}); (got.Action == policy.Deny) != glob.Match(pattern, name) {
			t.Fatalf("%q on %q: got %s", pattern, name, got.Action)
		}
	}
}

func TestAFailedRuleDeniesAndQuotesNothing(t *testing.T) {
	for _, when := range []string{
		"data.exists(d, d[d.name] > 1)", "data.exists(d, int(d.name) > 1)", "data.exists(d, 'x'.matches(d.name))",
		"data.exists(d, timestamp(d.name) > timestamp(0))", "data.exists(d, d.name > 1)",
	} {
		set := compile(t, policy.Settings{Policies: rules{{ID: "big-refund", When: when, Action: policy.Warn}}})
		got, err := set.Evaluate(refund(rawjson.MustParse(`{"name":"(alice@example.com"}`)))
		if !errors.Is(err, refusal.PolicyError) || got.Action != policy.Deny || got.Rule != "big-refund" {
			t.Fatalf("%s: got %+v, %v", when, got, err)
		}
		if text := err.Error(); !strings.Contains(text, "big-refund") || strings.Contains(text, "alice") || errors.Unwrap(err) != nil {
			t.Errorf("%s: got %v", when, err)
		}
	}
}

func TestCompileNamesTheFaultySetting(t *testing.T) {
	for _, c := range []struct {
		rule          policy.Rule
		path, problem string
	}{
		{policy.Rule{Action: policy.Deny}, "id", "required"},
		{policy.Rule{ID: "first", Action: policy.Deny}, "id", "earlier rule"},
		{policy.Rule{ID: "a\nb", Action: policy.Deny}, "id", "one line"},
		{policy.Rule{ID: "default-policy", Action: policy.Deny}, "id", "another"},
		{policy.Rule{ID: "r"}, "action", "ALLOW"},
		{policy.Rule{ID: "r", Action: policy.Deny, Operation: "SendMessage"}, "operation", "message/*"},
		{policy.Rule{ID: "r", Action: policy.Deny, Operation: "agent/*"}, "operation", "that rules judge"},
		{policy.Rule{ID: "r", Action: policy.Deny, When: "amount > 500"}, "when", "undeclared reference to 'amount'"},
		{policy.Rule{ID: "r", Action: policy.Deny, When: "data.amount > 500"}, "when", "data.exists(d, d.amount > 500)"},
		{policy.Rule{ID: "r", Action: policy.Deny, When: "skill =="}, "when", "1:9"},
		{policy.Rule{ID: "r", Action: policy.Deny, When: "skill"}, "when", "true or false"},
		{policy.Rule{ID: "r", Action: policy.Deny, When: "metadata.urgent"}, "when", "true or false"},
		{policy.Rule{ID: "r", Action: policy.Deny, When: "skill.matches('(')"}, "when", "matches"},
		{policy.Rule{ID: "r", Action: policy.Deny, When: strings.Repeat("true && ", 600) + "true"}, "when", "limit"},
	} {
		_, err := policy.Compile(policy.Settings{Policies: rules{{ID: "first", Action: policy.Warn}, c.rule}})
		if got, ok := errors.AsType[*field.Error](err); !ok || got.Path != "policies[1]."+c.path || !strings.Contains(got.Problem, c.problem) {
			t.Errorf("got %v; want %s: %s", err, c.path, c.problem)
		}
	}
	if _, err := policy.Compile(policy.Settings{Default: policy.Warn}); err == nil || !strings.HasPrefix(err.Error(), "default-policy:") {
		t.Errorf("a default of WARN: got %v", err)
	}
}

func TestActionsAreReadAsPeopleTypeThem(t *testing.T) {
	var got policy.Settings
	err := json.Unmarshal([]byte(`{"default-policy":"deny","policies":[{"id":"r","action":"require-approval"}]}`), &got)
	if err != nil || got.Default != policy.Deny || got.Policies[0].Action != policy.RequireApproval {
		t.Errorf("got %+v, %v", got, err)
	}
}

func BenchmarkFiftyGlobRules(b *testing.B) {
	var settings policy.Settings
	for i := range 50 {
		settings.Policies = append(settings.Policies, policy.Rule{
			ID: fmt.Sprint(i), Source: "*", Target: "pay*", Skill: fmt.Sprintf("*delete_%d*", i), Action: policy.Deny,
		})
	}
	set, hop := compile(b, settings), refund()
	b.ReportAllocs()
	for b.Loop() {
		if _, err := set.Evaluate(hop); err != nil {
			b.Fatal(err)
		}
	}
}
