package policy

import (
	"slices"
	"strings"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"

	"github.com/hopgate/hopgate/shared/base/field"
	"github.com/hopgate/hopgate/shared/base/rawjson"
)

// CheckClaims refuses a rule that reads a claim which is not among those that travel
// with a user. No call could have it, so the rule would judge everyone alike.
func (s Settings) CheckClaims(listed []string) error {
	known := append([]string{"subject", "issuer"}, listed...)
	for i, r := range s.Policies {
		for _, name := range claimsIn(r.When) {
			if !slices.ContainsFunc(known, func(other string) bool { return rawjson.SameName(name, other) }) {
				return field.Errorf(field.Index("policies", i)+".when",
					"no user has the claim %q; list it under the claims of an issuer with users: true", name)
			}
		}
	}
	return nil
}

// claimsIn returns the members of user that a condition names outright. It finds none
// in a condition that does not parse, or that calls a variable of its own user.
func claimsIn(condition string) (names []string) {
	if !strings.Contains(condition, "user") {
		return nil
	}
	env, err := environment()
	if err != nil {
		return nil
	}
	parsed, issues := env.Parse(condition)
	if issues.Err() != nil {
		return nil
	}
	for _, e := range ast.MatchDescendants(ast.NavigateAST(parsed.NativeRep()), ast.AllMatcher()) {
		switch {
		case e.Kind() == ast.ComprehensionKind && e.AsComprehension().IterVar() == "user":
			return nil
		case e.Kind() == ast.SelectKind && e.AsSelect().Operand().AsIdent() == "user":
			names = append(names, e.AsSelect().FieldName())
		case e.Kind() == ast.CallKind && e.AsCall().FunctionName() == operators.Index && e.AsCall().Args()[0].AsIdent() == "user":
			if index := e.AsCall().Args()[1]; index.Kind() == ast.LiteralKind {
				name, _ := index.AsLiteral().Value().(string) // any other literal names no claim
				names = append(names, name)
			}
		}
	}
	return names
}
