package admin

import (
	"reflect"

	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/serve/operator"
)

// An Operator is the person or program that an operation is checked against
// and audited under.
type Operator = operator.Operator

// Root is the holder of the deployment's own token.
var Root = operator.Root()

// A Need is who may run an operation. It applies to the workspace that the
// input names, and to every workspace at once if the input names none.
type Need string

// The needs. An admin meets all of them.
const (
	admins    Need = "admin"
	approvers Need = "approver"
	auditors  Need = "auditor"
	members   Need = "any"
	everyone  Need = "none" // any operator: the operation shows only what that one may see
)

// MetBy reports whether the operator meets the need in a workspace.
func (n Need) MetBy(by Operator, workspace string) bool {
	switch n {
	case everyone:
		return len(by.Grants) > 0
	case members:
		return by.Has(workspace, operator.Approver, operator.Auditor)
	default:
		return by.Has(workspace, operator.Role(n))
	}
}

func (n Need) check(by Operator, workspace string) error {
	if n.MetBy(by, workspace) {
		return nil
	}
	role := "the " + string(n) + " role"
	if n == members || n == everyone {
		role = "a role"
	}
	if workspace == operator.Everywhere {
		return refusal.OperatorForbidden.New("this takes %s in every workspace", role)
	}
	return refusal.OperatorForbidden.New("this takes %s in the workspace %q", role, workspace)
}

// authorize is the one check that every operation passes, however it is reached.
func (n Need) authorize(by Operator, in any) (err error) {
	workspaces := []string{operator.Everywhere}
	if wide, ok := in.(interface{ workspaces() ([]string, error) }); ok {
		if workspaces, err = wide.workspaces(); err != nil {
			return err
		}
	} else if named := reflect.ValueOf(in).FieldByName("Workspace"); named.IsValid() {
		workspaces[0] = named.String()
	}
	for _, workspace := range workspaces {
		if err := n.check(by, workspace); err != nil {
			return err
		}
	}
	return nil
}
