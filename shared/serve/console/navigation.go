package console

import (
	"maps"
	"slices"
	"strings"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/serve/admin"
)

// A section is an entry of the menu.
type section struct {
	Path, Name string
	Icon       string // an SVG path on a grid of 16
	need       admin.Need
}

var sections = []section{
	{"overview", "Overview", "M2.5 13.5v-4M6.2 13.5v-9M9.8 13.5v-6M13.5 13.5v-11", admin.Stats.Need},
	{"hops", "Hops", "M2 5h11l-2.5-2.5M14 11H3l2.5 2.5", admin.ListHops.Need},
	{"usage", "Usage", "M8 2a6 6 0 106 6H8zM10.5 2.5v3h3a4.5 4.5 0 00-3-3z", admin.ShowUsage.Need},
	{"sessions", "Sessions", "M8 2a6 6 0 100 12A6 6 0 008 2zM8 5v3.2l2 1.3", admin.ListKilled.Need},
	{"trees", "Delegation", "M2 2h4v3H2zM10 6h4v3h-4zM10 11h4v3h-4zM4 5v7.5h6M4 7.5h6", admin.ListRoots.Need},
	{"approvals", "Approvals", "M8 2a6 6 0 100 12A6 6 0 008 2zM5.5 8.2l1.8 1.8 3.2-3.7", admin.ListApprovals.Need},
	{"push", "Dead letters", "M2 3.5h12v9H2zM2 4.5L8 9l6-4.5", admin.ListDeadLetters.Need},
	{"agents", "Agents", "M2.5 5.5h11v8h-11zM8 5.5v-3M6 9v1M10 9v1", admin.ListAgents.Need},
	{"policies", "Policies", "M8 2l5 2v4c0 3-2 5-5 6-3-1-5-3-5-6V4z", admin.ShowSettings.Need},
	{"keys", "Keys", "M5 8a3 3 0 100 6 3 3 0 000-6zM7.2 8.8L13.5 2.5M11 5l2 2", admin.ListKeys.Need},
	{"audit", "Audit", "M3.5 2h9v12h-9zM6 5.5h4M6 8h4M6 10.5h2", admin.ListEvents.Need},
}

// Menu returns the sections that the operator may open.
func (v *visit) Menu() []section {
	return slices.DeleteFunc(slices.Clone(sections), func(s section) bool {
		return v.Workspace == "" || !v.May(s.need) || v.Workspace == audit.Deployment && s.Path != "audit"
	})
}

// Section returns the path of the section that the page is in.
func (v *visit) Section() string {
	name, _, _ := strings.Cut(strings.TrimPrefix(v.r.URL.Path, mount+"/w/"+v.Workspace+"/"), "/")
	if name == "register" || name == "register-server" {
		return "agents"
	}
	return name
}

// Root returns the console's path.
func (v *visit) Root() string { return v.root }

// Base returns what the page's links are relative to.
func (v *visit) Base() string {
	if v.Workspace == "" {
		return v.root + "/"
	}
	return v.root + "/w/" + v.Workspace + "/"
}

// Here returns the page's own address.
func (v *visit) Here() string { return v.root + strings.TrimPrefix(v.r.URL.RequestURI(), mount) }

// From returns the address of the same list from a cursor on.
func (v *visit) From(cursor string) string {
	query := maps.Clone(v.r.Form)
	query.Set("from", cursor)
	return v.root + strings.TrimPrefix(v.r.URL.EscapedPath(), mount) + "?" + query.Encode()
}

// Suspended reports whether the workspace is. As with Switcher, a failure does not spoil the page.
func (v *visit) Suspended() bool {
	if v.Workspace == "" {
		return false
	}
	found, _ := run(v, admin.ListWorkspaces, admin.Paging{From: v.Workspace, Limit: 1})
	return len(found.Items) > 0 && found.Items[0].ID == v.Workspace && found.Items[0].Suspended
}

// Switcher returns the first of the operator's workspaces. If they cannot be
// read it is empty, so that the page can still say what went wrong.
func (v *visit) Switcher() []admin.WorkspaceInfo {
	found, _ := run(v, admin.ListWorkspaces, admin.Paging{Limit: 8})
	return found.Items
}

// SeesDeployment reports whether the operator may read the chain that belongs to no workspace.
func (v *visit) SeesDeployment() bool { return admin.ListEvents.Need.MetBy(v.By, audit.Deployment) }

// Role names the most that the operator is in this workspace.
func (v *visit) Role() string {
	var held []string
	for _, need := range []admin.Need{admin.EditAgent.Need, admin.Approve.Need, admin.ListEvents.Need} {
		if v.May(need) {
			if held = append(held, string(need)); need == admin.EditAgent.Need {
				break
			}
		}
	}
	return strings.Join(held, ", ")
}

// home skips the choice of a workspace when there is none to make.
func home(v *visit) error {
	found := v.Switcher()
	if len(found) != 1 {
		return workspaces(v)
	}
	v.Workspace = found[0].ID
	return enter(v)
}

func workspaces(v *visit) error {
	found, err := run(v, admin.ListWorkspaces, admin.Paging{From: v.Param("from")})
	if err == nil {
		v.show("workspaces", "Workspaces", found)
	}
	return err
}

// enter leads to the first section that the operator may open.
func enter(v *visit) error {
	menu := v.Menu()
	if len(menu) == 0 {
		return errNoPage()
	}
	v.redirect(v.Base() + menu[0].Path)
	return nil
}

// GatewayURL returns where callers reach the gateway.
func (v *visit) GatewayURL() string { return strings.TrimSuffix(v.service.ConsoleURL(), mount) }
