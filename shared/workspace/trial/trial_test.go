package trial_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/control/policy"
	"github.com/hopgate/hopgate/shared/protocol/call"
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
	w := workspace(t, settings)
	bench, err := trial.New(w, trial.Declared(w))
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

func TestATrialAppliesTheTargetsPIISettings(t *testing.T) {
	const settings = "pii: {action: BLOCK}\nagents: [{id: pay, pii: {types: {IBAN_CODE: TOKENIZE}}}]"
	w := workspace(t, settings)
	bench, err := trial.New(w, trial.Declared(w))
	if err != nil {
		t.Fatal(err)
	}
	for target, want := range map[string]string{"pay": "ALLOW " + policy.DefaultRule, "other": "DENY pii"} {
		v, err := bench.Try(trial.Call{Source: "planner", Target: target, Data: rawjson.MustParse(`{"to":"GB82WEST12345698765432"}`)})
		if got := fmt.Sprint(v.Outcome, " ", v.Rule); err != nil || got != want {
			t.Errorf("%s: got %s, %v; want %s", target, got, err, want)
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
		if _, err := run(t, rules, "tests:\n  - "+test); err == nil ||
			!strings.HasPrefix(err.Error(), "line 2") || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v; want line 2 and %q", test, err, want)
		}
	}
}

func TestACallIsTriedUnderEachSkillThatItCouldBeAskingFor(t *testing.T) {
	const settings = `
agents: [{id: pay, skills: [chat, refund]}, {id: docs, skills: [search]}, {id: new}]
approval: {required-skills: [wire]}
policies: [{id: no-refunds, skill: refund, action: DENY}, {id: no-tools, target: tools, operation: delegation/admit, action: DENY}]`
	for hop, want := range map[string]string{
		"target: pay":               "DENY no-refunds",
		"target: pay, skill: other": "DENY no-refunds",
		"target: pay, skill: chat":  "ALLOW default-policy",
		"target: pay, skill: chat, metadata: {skill: refund}":   "DENY no-refunds",
		"target: pay, operation: tasks/get":                     "ALLOW default-policy",
		"target: docs":                                          "ALLOW default-policy",
		"target: new":                                           "DENY no-refunds",
		"target: new, offers: [wire]":                           "REQUIRE_APPROVAL approval.required-skills",
		"target: new, skill: wire, operation: delegation/admit": "REQUIRE_APPROVAL approval.required-skills",
		"target: tools, skill: a, operation: delegation/admit":  "DENY no-tools",
		"target: tools, skill: a":                               "ALLOW default-policy",
	} {
		results, err := run(t, settings, "tests: [{source: a, expect: ALLOW, "+hop+"}]")
		if err != nil {
			t.Fatal(err)
		}
		if v := results[0].Verdict; string(v.Outcome)+" "+v.Rule != want {
			t.Errorf("%s: got %+v; want %s", hop, v, want)
		}
	}
}

func TestAReplayJudgesAdmissions(t *testing.T) {
	draft := workspace(t, `policies: [{id: tools, operation: "message/*", skill: "delete_*", action: REQUIRE_APPROVAL}]`)
	replay, err := trial.NewReplay(draft.Settings, trial.Declared(draft))
	if err != nil {
		t.Fatal(err)
	}
	for _, skill := range []string{"delete_all", "", "search"} {
		replay.Add(audit.Event{Hop: audit.Hop{Operation: "delegation/admit", Skill: skill}, Outcome: audit.Outcome{PolicyDecision: "ALLOW"}})
	}
	if r := replay.Report(); len(r.Changed) != 2 || r.Changed[0].Now != trial.RequireApproval || r.Unchanged != 1 {
		t.Errorf("got %+v", r)
	}
}

func TestAReplayNeverGuessesAtMessageData(t *testing.T) {
	replay, err := trial.NewReplay(workspace(t, `policies:
  - {id: by-session, when: 'session == "data"', action: DENY}
  - {id: by-data, skill: refund, when: "data.exists(d, d.amount > 5)", action: WARN}`).Settings, func(string) call.Offer {
		return call.Offer{Complete: true}
	})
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
	if got := fmt.Sprint(len(r.Changed), len(r.Unknown), r.Unchanged, r.Unjudged, r.Unreplayable); got != "1 1 2 1 [by-data]" ||
		r.Changed[0].Example != "1" {
		t.Errorf("got %+v", r)
	}
}
