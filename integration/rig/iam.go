//go:build aws && linux

package rig

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/hopgate/hopgate/shared/deploy/aws/moto"
)

// A role's name doubles as the access key of whoever acts as it.
type role struct {
	name, arn  string
	function   string   // the name of the function it belongs to, if any
	trusts     []string // the ARNs that may assume it
	statements []statement
}

type statement struct {
	Effect    string
	Action    values
	Resource  values
	Condition map[string]map[string]values // by operator, then key
	Principal struct{ AWS values }
}

// values are one string or a list of them.
type values []string

func (v *values) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		data = slices.Concat([]byte("["), data, []byte("]"))
	}
	return json.Unmarshal(data, (*[]string)(v))
}

// match reports whether any of the values, read as patterns, matches text.
func (v values) match(text string) bool {
	return slices.ContainsFunc(v, func(pattern string) bool {
		if !strings.ContainsAny(pattern, "*?") {
			return pattern == text
		}
		expression := strings.NewReplacer(`\*`, ".*", `\?`, ".").Replace(regexp.QuoteMeta(pattern))
		return regexp.MustCompile("(?s)^" + expression + "$").MatchString(text)
	})
}

func (r *Rig) createRole(id string, p properties) (attributes, error) {
	var declared struct {
		AssumeRolePolicyDocument struct{ Statement []statement }
	}
	name := cmp.Or(p.text("RoleName"), id)
	created := &role{name: name, arn: fmt.Sprintf("arn:aws:iam::%s:role/%s", moto.Account, name)}
	err := p.into(&declared)
	for _, s := range declared.AssumeRolePolicyDocument.Statement {
		created.trusts = append(created.trusts, s.Principal.AWS...)
	}
	r.roles[name] = created
	return attributes{"Ref": name, "Arn": created.arn}, err
}

func (r *Rig) roleByARN(arn string) *role { return r.roles[arn[strings.LastIndex(arn, "/")+1:]] }

const (
	maxPolicyBytes = 10240 // for all of a role's inline policies
	longerName     = 64    // what CloudFormation's name for a resource can add to the rig's
)

func (r *Rig) attachPolicy(p properties) error {
	var policy struct {
		Roles          []string
		PolicyDocument struct{ Statement []statement }
	}
	err := p.into(&policy)
	document, _ := json.Marshal(p["PolicyDocument"]) // it came from JSON
	if size := len(document) + longerName*strings.Count(string(document), "arn:"); size > maxPolicyBytes {
		return fmt.Errorf("the policy could take %d bytes, and IAM allows %d", size, maxPolicyBytes)
	}
	for _, name := range policy.Roles {
		r.roles[name].statements = append(r.roles[name].statements, policy.PolicyDocument.Statement...)
	}
	return err
}

// An access is what IAM is asked about a call.
type access struct {
	Action, Resource string
	Context          map[string][]string
}

func (r *role) allows(asked access) (allowed bool) {
	for _, s := range r.statements {
		if s.Action.match(asked.Action) && s.Resource.match(asked.Resource) && s.holds(asked.Context) {
			if s.Effect == "Deny" {
				return false
			}
			allowed = true
		}
	}
	return allowed
}

func (s statement) holds(context map[string][]string) bool {
	for operator, tests := range s.Condition {
		for key, wanted := range tests {
			got := context[key]
			switch operator {
			case "StringEquals":
				if len(got) != 1 || !slices.Contains(wanted, got[0]) {
					return false
				}
			case "ForAllValues:StringLike":
				if slices.ContainsFunc(got, func(value string) bool { return !wanted.match(value) }) {
					return false
				}
			default:
				panic("the rig does not know the condition " + operator)
			}
		}
	}
	return true
}
