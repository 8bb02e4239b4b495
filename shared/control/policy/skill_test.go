package policy_test

import (
	"errors"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/control/policy"
	"github.com/hopgate/hopgate/shared/protocol/call"
)

func unnamed(offer call.Offer, data ...rawjson.Value) *call.Facts {
	f := refund(data...)
	f.Skill = named("").Among(offer)
	return f
}

func TestAMessageWithNoSkillToAnUnknownAgentCouldBeAny(t *testing.T) {
	deny := func(skill, when string) policy.Rule {
		return policy.Rule{ID: "deny", Skill: skill, When: when, Action: policy.Deny}
	}
	for name, c := range map[string]struct {
		rules rules
		want  policy.Action
	}{
		"a glob":                    {rules{deny("delete_*", "")}, policy.Deny},
		"a condition":               {rules{deny("", "skill.matches('^re.*d$')")}, policy.Deny},
		"a list":                    {rules{deny("", "skill in ['a', 'b']")}, policy.Deny},
		"a condition on another":    {rules{deny("", "skill == 'refund' && target == 'other'")}, policy.Allow},
		"data that does not match":  {rules{deny("refund", "data.exists(d, d.amount > 500)")}, policy.Allow},
		"an exemption":              {rules{{ID: "a", Skill: "delete_*", Action: policy.Allow}, deny("delete_all", "")}, policy.Allow},
		"a narrower exemption":      {rules{{ID: "a", Skill: "delete_?", Action: policy.Allow}, deny("delete_*", "")}, policy.Deny},
		"an exemption by condition": {rules{{ID: "a", When: "skill != 'refund'", Action: policy.Allow}, deny("", "")}, policy.Deny},
		"an approval":               {rules{{ID: "a", When: "skill == 'a'", Action: policy.RequireApproval}}, policy.RequireApproval},
		"an approval before a denial": {
			rules{{ID: "a", When: "skill == 'a'", Action: policy.RequireApproval}, deny("", "skill == 'b'")}, policy.Deny,
		},
	} {
		d, _ := compile(t, policy.Settings{Policies: c.rules}).Evaluate(unnamed(call.Offer{}, rawjson.MustParse(`{"amount":1}`)))
		if d.Action != c.want {
			t.Errorf("%s: got %+v; want %s", name, d, c.want)
		}
	}
}

func TestLeavingTheSkillOutGainsNothing(t *testing.T) {
	random := rand.New(rand.NewPCG(13, 6))
	skills, patterns := []string{"a", "b", "ab", "ba"}, []string{"", "*", "a", "B", "a*", "*a", "?", "??", "c"}
	conditions := []string{"", "", "", "skill == 'ab'", "skill != 'b'", "target == 'other'"}
	actions := []policy.Action{policy.Allow, policy.RequireApproval, policy.Deny}
	for range 400 {
		settings := policy.Settings{Default: actions[2*random.IntN(2)]}
		for i := range random.IntN(5) {
			settings.Policies = append(settings.Policies, policy.Rule{
				ID: strconv.Itoa(i), Skill: patterns[random.IntN(len(patterns))],
				When: conditions[random.IntN(len(conditions))], Action: actions[random.IntN(3)],
			})
		}
		set := compile(t, settings)
		strictness := func(f *call.Facts) int {
			d, _ := set.Evaluate(f)
			return slices.Index(actions, d.Action)
		}
		strictest := 0
		for _, skill := range append(skills, "") {
			f := refund()
			f.Skill = named(skill)
			strictest = max(strictest, strictness(f))
		}
		if got := strictness(unnamed(call.Offer{Skills: skills, Complete: true})); got != strictest {
			t.Fatalf("%+v: with the skills known, got %s; want %s", settings, actions[got], actions[strictest])
		}
		if got := strictness(unnamed(call.Offer{})); got < strictest {
			t.Fatalf("%+v: with the skills unknown, got %s; want at least %s", settings, actions[got], actions[strictest])
		}
	}
}

func TestARefusalListsOnlyTheSkillsThatTheCallerMayNameAndSee(t *testing.T) {
	set := compile(t, policy.Settings{Policies: rules{{ID: "r", Skill: "refund", Action: policy.Deny}}})
	_, err := set.Judge(unnamed(call.Offer{Skills: []string{"chat", "hidden", "refund"}, Listed: []string{"chat", "refund"}, Complete: true}))
	if !errors.Is(err, refusal.SkillRequired) || !strings.HasSuffix(refusal.From(err).Detail, "it may name chat") {
		t.Errorf("got %v", err)
	}
}
