package trial_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/workspace/config"
	"github.com/hopgate/hopgate/shared/workspace/registry"
	"github.com/hopgate/hopgate/shared/workspace/trial"
)

func workspace(t *testing.T, settings string) (w registry.Workspace) {
	t.Helper()
	if _, err := config.Decode(settings, &w); err != nil {
		t.Fatal(err)
	}
	return w
}

func run(t *testing.T, settings, tests string) ([]trial.Result, error) {
	t.Helper()
	bench, err := trial.New(workspace(t, settings))
	if err != nil {
		t.Fatal(err)
	}
	suite, err := trial.ParseSuite(tests)
	if err != nil {
		return nil, err
	}
	return suite.Run(bench)
}

const rules = `
keys: [{id: k1, agent: planner}]
default-policy: DENY
approval: {required-skills: [wire]}
policies:
  - {id: watch, source: "plan*", action: WARN}
  - {id: trying, target: pay, action: DENY, shadow: true}
  - {id: big, skill: refund, when: "data.exists(d, d.amount > 9007199254740992)", action: DENY}
  - {id: pay, target: pay, operation: "message/*", action: ALLOW}
`

func TestAVerdictNamesWhatDecides(t *testing.T) {
	for _, c := range []struct{ more, hop, want string }{
		{"", "skill: refund, data: {Amount: 9007199254740993}", "DENY big"},
		{"", "skill: refund, data: [{amount: 1}, {amount: 9007199254740992}]", "ALLOW pay"},
		{"", "skill: refund, data: {amount: '1'}", "ERROR big"},
		{"", "skill: wire", "REQUIRE_APPROVAL approval.required-skills"},
		{"", "skill: wire, operation: tasks/get", "DENY default-policy"},
		{"", "operation: tasks/list", "ALLOW default-policy"},
		{"require-skill: true", "session: s", "DENY require-skill"},
		{"policy-shadow: true", "skill: refund", "ALLOW policy-shadow"},
	} {
		results, err := run(t, rules+c.more, "tests: [{key: k1, target: pay, expect: allow, "+c.hop+"}]")
		if err != nil {
			t.Fatal(err)
		}
		if r := results[0]; fmt.Sprint(r.Verdict.Outcome, " ", r.Verdict.Rule) != c.want || r.Passed != strings.HasPrefix(c.want, "ALLOW") {
			t.Errorf("%s: got %+v; want %s", c.hop, r, c.want)
		}
	}
}

func TestEachRuleReadIsExplained(t *testing.T) {
	results, err := run(t, rules, "tests: [{key: k1, target: pay, skill: refund, data: {amount: 1}, expect: ALLOW, rule: big}]")
	if err != nil || results[0].Passed {
		t.Fatalf("got %+v, %v; want a failure, since another rule decides", results, err)
	}
	for i, want := range []string{"records a warning", "is a shadow", "condition is false", "decides: ALLOW"} {
		if step := results[0].Verdict.Steps[i]; !strings.Contains(step.Reason, want) {
			t.Errorf("step %d is %+v; want %q", i, step, want)
		}
	}
}

func TestAMalformedTestNamesItsLine(t *testing.T) {
	for test, want := range map[string]string{
		"{source: a, target: b}":                                 "expect",
		"{key: unknown, target: b, expect: DENY}":                "source",
		"{source: a, expect: DENY}":                              "target",
		"{source: a, target: b, expect: DENY, operation: send}":  "message/send",
		"{source: a, target: b, expect: DENY, data: {zip: 010}}": "quote it",
		"{source: a, target: b, expect: DENY, data: &x [*x]}":    "nests",
	} {
		if _, err := run(t, rules, "tests:\n  - "+test); err == nil || !strings.HasPrefix(err.Error(), "line 2") || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v; want line 2 and %q", test, err, want)
		}
	}
}

func TestRulesThatACallerCanSidestepAreWarnedOf(t *testing.T) {
	for settings, want := range map[string]int{
		"policies: [{id: a, skill: x, action: DENY}]":                                                   1,
		"policies: [{id: a, when: 'skill == \"x\"', action: REQUIRE_APPROVAL}]":                         1,
		"approval: {required-skills: [x]}":                                                              1,
		"{default-policy: DENY, policies: [{id: a, skill: x, action: DENY}, {id: b, action: ALLOW}]}":   1,
		"{default-policy: DENY, policies: [{id: a, skill: x, action: DENY}]}":                           0,
		"{require-skill: true, approval: {required-skills: [x]}, policies: [{skill: x, action: DENY}]}": 0,
		"policies: [{id: a, skill: '*', when: 'metadata.skill == 1', action: DENY}]":                    0,
		"policies: [{id: a, skill: x, action: ALLOW}]":                                                  0,
		"policies: [{id: a, skill: x, action: ALLOW}, {id: b, action: DENY}]":                           0,
	} {
		if got := trial.Warnings(workspace(t, settings).Settings); len(got) != want {
			t.Errorf("%s: got %q; want %d warnings", settings, got, want)
		}
	}
}

func TestAReplayNeverGuessesAtMessageData(t *testing.T) {
	replay, err := trial.NewReplay(workspace(t, `policies:
  - {id: by-session, when: 'session == "data"', action: DENY}
  - {id: by-data, skill: refund, when: "data.exists(d, d.amount > 5)", action: WARN}`).Settings)
	if err != nil {
		t.Fatal(err)
	}
	for _, hop := range []audit.Hop{
		{HopID: "1", Operation: "message/send", SessionID: "data", Skill: "refund"},
		{HopID: "2", Operation: "message/send", Skill: "refund"},
		{HopID: "3", Operation: "tasks/get", Skill: "refund"},
		{HopID: "4", Operation: "message/send"},
	} {
		replay.Add(audit.Event{Hop: hop, Outcome: audit.Outcome{PolicyDecision: "ALLOW"}})
	}
	replay.Add(audit.Event{})
	r := replay.Report()
	if got := fmt.Sprint(len(r.Changed), len(r.Unknown), r.Unchanged, r.Unjudged, r.Unreplayable); got != "1 1 2 1 [by-data]" || r.Changed[0].Example != "1" {
		t.Errorf("got %+v", r)
	}
}
