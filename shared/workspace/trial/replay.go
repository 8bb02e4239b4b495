package trial

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/base/field"
	"github.com/hopgate/hopgate/shared/control/policy"
	"github.com/hopgate/hopgate/shared/protocol/a2a"
	"github.com/hopgate/hopgate/shared/protocol/call"
	"github.com/hopgate/hopgate/shared/protocol/mcp"
	"github.com/hopgate/hopgate/shared/workspace/config"
	"github.com/hopgate/hopgate/shared/workspace/registry"
)

// A Report is what a draft policy would have made of recorded hops.
type Report struct {
	Hops      int     `json:"hops"`
	Unchanged int     `json:"unchanged"`
	Unjudged  int     `json:"unjudged"` // no rule speaks of them, as of discovery or MCP's handshake
	Changed   []Group `json:"changed"`
	Unknown   []Group `json:"unknown"` // they reach a rule that cannot be replayed

	// Unreplayable are the rules that read a message's data or metadata, which are never recorded.
	Unreplayable []string `json:"unreplayable-rules"`
}

// A Group is hops that are alike.
type Group struct {
	Kind
	Hops    int    `json:"hops"`
	Example string `json:"example"` // a hop's ID
}

// A Kind is what a group's hops share.
type Kind struct {
	Source    string  `json:"source"`
	Target    string  `json:"target"`
	Skill     string  `json:"skill,omitzero"`
	Operation string  `json:"operation"`
	Was       Outcome `json:"was"`
	Now       Outcome `json:"now,omitzero"` // absent if it cannot be known
	Rule      string  `json:"rule"`         // of the draft
}

// A Replay judges recorded hops by a draft policy.
type Replay struct {
	offers Offers
	users  map[string]call.User // by their recorded names

	// In these sets, a rule that cannot be replayed has had its condition
	// removed. It then decides every hop that reaches it, which shows that the
	// hop's outcome cannot be known.
	sets map[unknowns]blindSet

	report Report
	groups map[Kind]Group
}

// unknowns are what a hop's event does not tell, besides its metadata.
type unknowns struct{ data, user bool }

type blindSet struct {
	*policy.Set
	blind []string
}

// NewReplay prepares a draft. Events hold only a hash of their user, so a rule that
// reads the user can be replayed only for the given ones.
func NewReplay(draft registry.Settings, offers Offers, users ...call.User) (r *Replay, err error) {
	r = &Replay{offers: offers, users: map[string]call.User{"": {}}, sets: map[unknowns]blindSet{}, groups: map[Kind]Group{}}
	for _, user := range users {
		r.users[user.Recorded] = user
	}
	for unknown, variables := range map[unknowns][]string{
		{}: {"metadata"}, {data: true}: {"metadata", "data"},
		{user: true}: {"metadata", "user"}, {true, true}: {"metadata", "data", "user"},
	} {
		if r.sets[unknown], err = blindTo(draft.Settings, variables...); err != nil {
			return nil, err
		}
	}
	r.report.Unreplayable = r.sets[unknowns{data: true}].blind
	return r, nil
}

func blindTo(settings policy.Settings, variables ...string) (set blindSet, err error) {
	settings.Policies = slices.Clone(settings.Policies)
	for i, rule := range settings.Policies {
		if slices.ContainsFunc(variables, func(name string) bool { return reads(rule, name) }) {
			set.blind, settings.Policies[i].When = append(set.blind, rule.ID), ""
			if rule.Action == policy.Warn && !rule.Shadow { // its condition can fail, and so refuse the hop
				settings.Policies[i].Action = policy.Deny
			}
		}
	}
	set.Set, err = policy.Compile(settings)
	return set, err
}

// reads reports whether a rule's condition, which has compiled, mentions a variable.
func reads(rule policy.Rule, variable string) bool {
	if !strings.Contains(rule.When, variable) {
		return false
	}
	env, err := cel.NewEnv()
	if err != nil {
		return true
	}
	parsed, issues := env.Parse(rule.When)
	return issues.Err() != nil || len(ast.MatchDescendants(ast.NavigateAST(parsed.NativeRep()), func(e ast.NavigableExpr) bool {
		return e.Kind() == ast.IdentKind && strings.TrimPrefix(e.AsIdent(), ".") == variable
	})) > 0
}

// ParseUsers reads a file that lists users under `users:`.
func ParseUsers(text string, s *registry.Settings) ([]call.User, error) {
	var file struct {
		Users []User `json:"users"`
	}
	lines, err := config.Decode(text, &file)
	if err != nil {
		return nil, err
	}
	users := make([]call.User, len(file.Users))
	for i, described := range file.Users {
		if users[i], err = described.facts(s); err != nil {
			return nil, lines.Locate(field.Within(field.Index("users", i), err))
		}
	}
	return users, nil
}

// Add replays the event that ended a hop.
func (r *Replay) Add(e audit.Event) {
	if r.report.Hops++; e.PolicyDecision == "" || mcp.Method(e.Operation).Supports() {
		r.report.Unjudged++
		return
	}
	kind := Kind{Source: e.Source, Target: e.Target, Skill: e.Skill, Operation: e.Operation, Was: Outcome(e.PolicyDecision)}
	if kind.Now, kind.Rule = r.judge(e); kind.Now == kind.Was || kind.Now == Error && kind.Was == Deny {
		r.report.Unchanged++
		return
	}
	group := r.groups[kind]
	r.groups[kind] = Group{kind, group.Hops + 1, cmp.Or(group.Example, e.HopID)}
}

func (r *Replay) judge(e audit.Event) (_ Outcome, rule string) {
	f := &call.Facts{
		Kind: kindOf(e.Operation), Operation: e.Operation, Caller: call.Caller{Workspace: e.Workspace, Key: e.KeyID, Agent: e.Source},
		Target: e.Target, Skill: call.Skill{Name: call.Name{Text: e.Skill}}, Session: call.Name{Text: e.SessionID}, Content: a2a.Request{},
		Chain: call.Chain{Depth: max(e.Depth, 1), Root: cmp.Or(e.RootCaller, e.Source), Authority: e.Authority},
	}
	user, known := r.users[e.User]
	f.User = user
	set := r.sets[unknowns{data: f.Kind.In(call.Messages), user: !known}] // task calls and admissions are known to have no data
	if set.LacksSkill(f) {
		return Deny, "require-skill"
	}
	if method := mcp.Method(e.Operation); method.Kind() == call.Send {
		f.Skill = skillOf(requestNaming(method, e.Skill))
	} else if f.Kind.AsksForWork() && set.TellsSkillsApart(e.Source, e.Target) {
		f.Skill = f.Skill.Among(r.offers(e.Target))
	}
	d, err := set.Evaluate(f)
	switch {
	case slices.Contains(set.blind, d.Rule):
		return "", d.Rule
	case err != nil && !d.Implied:
		return Error, d.Rule
	}
	return Outcome(d.Action), cmp.Or(d.Rule, policy.DefaultRule)
}

// Report returns the findings so far, the largest groups first.
func (r *Replay) Report() Report {
	report := r.report
	for _, group := range slices.SortedFunc(maps.Values(r.groups), func(a, b Group) int {
		return cmp.Or(cmp.Compare(b.Hops, a.Hops), cmp.Compare(a.Example, b.Example))
	}) {
		if group.Now == "" {
			report.Unknown = append(report.Unknown, group)
		} else {
			report.Changed = append(report.Changed, group)
		}
	}
	return report
}
