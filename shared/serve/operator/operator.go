// Package operator knows who administers a gateway and what each may do: the
// holders of named tokens, and the people who sign in through an OpenID
// Connect provider.
package operator

import (
	"slices"
	"strings"
	"time"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/base/field"
	"github.com/hopgate/hopgate/shared/workspace/registry"
)

// A Role is a set of things that an operator may do in a workspace.
type Role string

// The roles. Admin includes the other two.
const (
	Admin    Role = "admin"    // changes anything
	Approver Role = "approver" // decides on held hops
	Auditor  Role = "auditor"  // reads hops and the audit chain
)

// Values implements [field.Enum].
func (Role) Values() []Role { return []Role{Admin, Approver, Auditor} }

// UnmarshalText reads a role.
func (r *Role) UnmarshalText(text []byte) error { return field.Choose(r, text) }

// Everywhere stands in a grant for every workspace, present and future.
const Everywhere = "*"

// A Grant is a role in a workspace.
type Grant struct {
	Role      Role   `json:"role"`
	Workspace string `json:"workspace"`
}

func (g Grant) String() string { return string(g.Role) + ":" + g.Workspace }

// ParseGrant is the inverse of [Grant.String].
func ParseGrant(text string) (g Grant, err error) {
	role, workspace, _ := strings.Cut(text, ":")
	g.Workspace = strings.TrimSpace(workspace)
	if err := g.Role.UnmarshalText([]byte(role)); err != nil {
		return g, err
	}
	return g, g.validate()
}

func (g Grant) validate() error {
	switch {
	case g.Role == "":
		return field.Errorf("role", "give admin, approver or auditor")
	case g.Workspace != Everywhere && !registry.IsID(g.Workspace):
		return field.Errorf("workspace", "give a workspace's ID, or %q for all of them", Everywhere)
	}
	return nil
}

// An Operator is a person or a program that has been authenticated. The zero
// value may do nothing.
type Operator struct {
	Name    string    `json:"name"` // what audit events record; never personal data
	Grants  []Grant   `json:"grants"`
	Expires time.Time `json:"expires,omitzero"` // of a named token
}

// Root is the holder of the deployment's own token.
func Root() Operator { return Operator{Name: rootName, Grants: []Grant{{Admin, Everywhere}}} }

const rootName = "root"

// Has reports whether the operator holds one of the roles in the workspace,
// which can be [Everywhere].
func (o Operator) Has(workspace string, roles ...Role) bool {
	return slices.ContainsFunc(o.Grants, func(g Grant) bool {
		return (g.Workspace == Everywhere || g.Workspace == workspace) && (g.Role == Admin || slices.Contains(roles, g.Role))
	})
}

// Event begins the record of something that the operator is doing.
func (o Operator) Event(kind audit.Type, workspace string) audit.Event {
	return audit.Event{Type: kind, Time: time.Now(), Workspace: workspace, Change: audit.Change{Operator: o.Name}}
}
