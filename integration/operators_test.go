package integration

import (
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/serve/admin"
	"github.com/hopgate/hopgate/shared/serve/operator"
	"github.com/hopgate/hopgate/shared/workspace/issuer/oidctest"
)

// operator creates a named token, and returns its name and a client that holds it.
func (w *world) operator(role operator.Role, workspace string) (string, admin.Client) {
	w.Helper()
	name := string(role) + "-" + strings.ToLower(rand.Text()[:8])
	created := must(admin.CreateOperator.Call(w.Context(), w.admin(), admin.Operator{
		Name: name, Grants: []operator.Grant{{Role: role, Workspace: workspace}},
	}))(w)
	return name, admin.Client{URL: w.URL(), Token: created.Token}
}

// probe calls a route in the workspace, on things that do not exist, and returns the HTTP status.
func (w *world) probe(client admin.Client, route admin.Route) int {
	path := regexp.MustCompile(`\{\w+\}`).ReplaceAllString(strings.Replace(route.Path, "{workspace}", w.workspace, 1), "nothing")
	body := ""
	if route.In == admin.Apply.In {
		body = `{"file":` + rawjson.String(w.file("")).String() + `}`
	} else if route.Method == http.MethodPost && strings.Contains(route.Path, "/rotation/") {
		body = `{"after-seconds":-1}` // which is refused, since a rotation would reach the other cases
	}
	request := must(http.NewRequestWithContext(w.Context(), route.Method, w.URL()+path, strings.NewReader(body)))(w)
	request.Header.Set("Authorization", "Bearer "+client.Token)
	response, err := client.HTTP.Do(request)
	if err != nil {
		w.Fatal(err)
	}
	defer response.Body.Close()
	if answer := must(io.ReadAll(response.Body))(w); response.StatusCode >= 500 {
		w.Errorf("%s %s: %s", route.Method, path, answer)
	}
	return response.StatusCode
}

func TestEveryRouteAdmitsOnlyItsRoles(t *testing.T) {
	w := newWorld(t, "")
	checked := w.byContract().HTTP
	type principal struct {
		client    admin.Client
		role      operator.Role
		workspace string
	}
	var principals []principal
	for _, role := range []operator.Role{operator.Admin, operator.Approver, operator.Auditor} {
		for _, workspace := range []string{w.workspace, "elsewhere", operator.Everywhere} {
			_, client := w.operator(role, workspace)
			client.HTTP = checked
			principals = append(principals, principal{client, role, workspace})
		}
	}
	for _, route := range admin.Routes {
		name := route.Method + " " + route.Path
		for _, token := range []string{"", w.secrets["planner"]} {
			equal(t, name+" without an operator token", w.probe(admin.Client{Token: token, HTTP: checked}, route), http.StatusUnauthorized)
		}
		inWorkspace := strings.Contains(route.Path, "{workspace}") || route.In == admin.Apply.In
		for _, p := range principals {
			there := p.workspace == operator.Everywhere || inWorkspace && p.workspace == w.workspace
			admitted := route.Need == "none" || there && (p.role == operator.Admin || route.Need == "any" || string(route.Need) == string(p.role))
			status := w.probe(p.client, route)
			equal(t, fmt.Sprintf("%s admits %s of %s (%d)", name, p.role, p.workspace, status), status != 401 && status != 403, admitted)
		}
	}
}

// The matrix takes each route's word for its role. This holds the word itself.
func TestOnlyAdminsChangeThings(t *testing.T) {
	readOnlyPosts := []string{admin.ShowSession.Path, admin.TryPolicy.Path, admin.VerifyChain.Path, admin.ShowTree.Path, admin.RecordUser.Path,
		admin.ShowLetters.Path, admin.ListSessionTasks.Path}
	open := []string{admin.WhoAmI.Path, admin.ListWorkspaces.Path, admin.PublicKeys.Path, admin.OpenAPI.Path}
	for _, route := range admin.Routes {
		switch {
		case route.Need == "none":
			equal(t, route.Path+" may be open to every operator", slices.Contains(open, route.Path), true)
		case strings.Contains(route.Path, "/approvals/{id}"):
			equal(t, "the role of "+route.Path, route.Need, "approver")
		case route.Method != http.MethodGet && !slices.Contains(readOnlyPosts, route.Path):
			equal(t, "the role of "+route.Path, route.Need, "admin")
		}
	}
}

func TestAWorkspacesAdminStaysInIt(t *testing.T) {
	w := newWorld(t, "")
	other, absent := worldOn(t, deployment).apply(""), worldOn(t, deployment)
	name, client := w.operator(operator.Admin, w.workspace)
	listed := must(admin.ListWorkspaces.Call(t.Context(), client, admin.Paging{}))(t)
	equal(t, "the workspaces listed", fmt.Sprint(listed.Items), fmt.Sprintf("[{%s 1 false}]", w.workspace))

	both := w.file("default-policy: DENY") + strings.TrimPrefix(other.file(""), "workspaces:\n")
	_, err := admin.Apply.Call(t.Context(), client, admin.Application{File: both})
	contains(t, "applying to two workspaces", err, "A2A_OPERATOR_FORBIDDEN", other.workspace)
	w.send(hello).ok()

	_, founder := w.operator(operator.Admin, absent.workspace)
	_, err = admin.Apply.Call(t.Context(), founder, admin.Application{File: absent.file("")})
	contains(t, "creating a workspace", err, "A2A_OPERATOR_FORBIDDEN", "every workspace")

	smuggled := w.post("/admin/v1/workspaces/"+w.workspace+"/keys?workspace="+other.workspace,
		`{"id":"mine","workspace":"`+other.workspace+`"}`, header("Authorization", "Bearer "+client.Token)).ok()
	equal(t, "the other workspace has the key", strings.Contains(other.cli("keys", "list"), "mine"), false)
	w.send(hello, header("Authorization", "Bearer "+smuggled.get("key").Text()))
	created := w.trail().ofType(audit.KeyCreated)
	equal(t, "who created the key", created[len(created)-1].Operator, name)

	_, otherAuditor := w.operator(operator.Auditor, other.workspace)
	_, err = admin.IdentifyOperator.Call(t.Context(), otherAuditor, admin.Named{Workspace: other.workspace, ID: name})
	contains(t, "asking after another workspace's operator", err, "A2A_NOT_FOUND")
	contains(t, "asking after its own", w.cli("operators", "show", name), name, "a token", "active")
}

func TestANamedTokenIsShownOnceAndCanBeRevoked(t *testing.T) {
	w := newWorld(t, "")
	name := "ci-" + w.workspace
	token := strings.TrimSpace(must(w.tryCLI("operators", "create", name, "--role", "Auditor:"+w.workspace, "--expires", "1h"))(t))
	listed := must(w.tryCLI("operators", "list", "--json"))(t)
	contains(t, "the list", listed, name)
	equal(t, "the list has the token or a hash", strings.Contains(listed, token) || strings.Contains(listed, "sha256"), false)

	w.env["HOPGATE_TOKEN"] = token
	equal(t, "whoami", must(w.tryCLI("operators", "whoami"))(t), name+" (auditor:"+w.workspace+")\n")
	w.send(hello, header("Authorization", "Bearer "+token)).refused(401, "A2A_UNAUTHENTICATED")
	must(admin.RevokeOperator.Call(t.Context(), w.byContract(), admin.OperatorName{Name: name}))(t)
	_, err := w.tryCLI("operators", "whoami")
	contains(t, "a revoked token", err, "A2A_OPERATOR_UNAUTHENTICATED", "revoked")

	delete(w.env, "HOPGATE_TOKEN")
	w.workspace = audit.Deployment
	var story []string
	for _, e := range w.trail() {
		if e.Subject == name {
			story = append(story, fmt.Sprint(e.Type, " by ", e.Operator))
		}
	}
	equal(t, "the deployment's chain", fmt.Sprint(story), "[A2A_OPERATOR_CREATED by root A2A_OPERATOR_REVOKED by root]")
	w.wantNowhere(token)
}

// There is one provider for the deployment, so this test does not run in parallel.
func TestTheSignInProviderIsSetFromAFile(t *testing.T) {
	w, provider := worldOn(t, deployment), oidctest.Start(t)
	w.env["SECRET"] = oidctest.ClientSecret
	file := w.save("issuer: " + provider.URL +
		"\nclient-id: console\nclient-secret-env: SECRET\nroles:\n  - {claim: email, value: ana@example.com, role: admin, workspace: '*'}\n")
	contains(t, "setting it", must(w.tryCLI("operators", "sso", "set", file))(t), w.URL()+"/console/callback", "admin:*")
	shown := must(w.tryCLI("operators", "sso", "show", "--json"))(t)
	equal(t, "the secret is shown", strings.Contains(shown, oidctest.ClientSecret) || strings.Contains(shown, "secret"), false)
	must(admin.RemoveProvider.Call(t.Context(), w.byContract(), struct{}{}))(t)
	_, err := w.tryCLI("operators", "sso", "show")
	contains(t, "showing a removed provider", err, "A2A_NOT_FOUND")
	w.workspace = audit.Deployment
	w.wantNowhere(oidctest.ClientSecret, "ana@example.com")
}
