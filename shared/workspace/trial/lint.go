package trial

import (
	"fmt"
	"slices"
	"strings"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"

	"github.com/hopgate/hopgate/shared/control/policy"
	"github.com/hopgate/hopgate/shared/workspace/registry"
)

// Warnings names the rules that a caller can get round by naming no skill.
func Warnings(s registry.Settings) (warnings []string) {
	if s.RequireSkill {
		return nil
	}
	const advice = "%s holds only for callers that name their skill; set `require-skill: true` to refuse the others"
	for i, rule := range s.Policies {
		restricts := rule.Action != policy.Allow && !rule.Shadow
		if restricts && (isSpecific(rule.Skill) || reads(rule, "skill")) && letsUnnamedThrough(s.Default, s.Policies[i+1:]) {
			warnings = append(warnings, fmt.Sprintf(advice, "the rule "+rule.ID))
		}
	}
	if slices.ContainsFunc(s.Approval.RequiredSkills, isSpecific) && letsUnnamedThrough(s.Default, s.Policies) {
		warnings = append(warnings, fmt.Sprintf(advice, "approval.required-skills"))
	}
	return warnings
}

func isSpecific(glob string) bool { return strings.Trim(glob, "* ") != "" }

// letsUnnamedThrough reports whether the rules could allow a call that names no skill.
func letsUnnamedThrough(fallback policy.Action, rules []policy.Rule) bool {
	return fallback != policy.Deny || slices.ContainsFunc(rules, func(r policy.Rule) bool { return decides(r) && r.Action != policy.Deny && !isSpecific(r.Skill) })
}

func decides(r policy.Rule) bool { return !r.Shadow && r.Action != policy.Warn }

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
