package policy_test

import (
	"testing"

	"github.com/hopgate/hopgate/shared/control/policy"
	"github.com/hopgate/hopgate/shared/protocol/call"
)

func TestASkillIsPermittedUnlessEveryMessageForItIsDenied(t *testing.T) {
	type rules = []policy.Rule
	const deny, allow = policy.Deny, policy.Allow
	for name, c := range map[string]struct {
		rules rules
		want  bool
	}{
		"no rule":                 {nil, true},
		"denied":                  {rules{{Skill: "ref*", Action: deny}}, false},
		"denied to another":       {rules{{Source: "other", Action: deny}}, true},
		"denied in shadow":        {rules{{Action: deny, Shadow: true}}, true},
		"only streams denied":     {rules{{Operation: "message/stream", Action: deny}}, true},
		"only reads allowed":      {rules{{Operation: "tasks/*", Action: allow}, {Action: deny}}, false},
		"held":                    {rules{{Action: policy.RequireApproval}, {Action: deny}}, true},
		"denied by a condition":   {rules{{When: "skill == 'refund' && source == 'planner'", Action: deny}}, false},
		"spared by a condition":   {rules{{When: "skill == 'quote'", Action: deny}}, true},
		"denied for some content": {rules{{When: "has(metadata.urgent)", Action: deny}}, true},
		"allowed in one session":  {rules{{When: "session == 's'", Action: allow}, {Action: deny}}, true},
	} {
		for i := range c.rules {
			c.rules[i].ID = string(rune('a' + i))
		}
		if got := compile(t, policy.Settings{Policies: c.rules}).Permits(call.Caller{Agent: "planner"},
			call.User{}, "shop", "refund"); got != c.want {
			t.Errorf("%s: Permits = %t; want %t", name, got, c.want)
		}
	}
}
