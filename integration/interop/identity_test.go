//go:build interop

package interop

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/hopgate/hopgate/forward"
	"github.com/hopgate/hopgate/shared/serve/admin"
	"github.com/hopgate/hopgate/shared/serve/operator"
)

// Nobody here has a Hopgate secret. The caller and the middle agent send their own
// tokens, and the researcher takes only the gateway's.
func TestAPersonsGroupDecidesACallTwoHopsDown(t *testing.T) {
	t.Parallel()
	workspace := "interop-" + strings.ToLower(rand.Text()[:10])
	corp, heard := startProvider(t, workspace), make(chan forward.Caller, 10)
	apply(t, fmt.Sprintf(`
workspaces:
- id: %[1]s
  issuers: [{id: corp, url: %[2]q, audience: %[1]s, users: true, claims: [groups]}]
  keys:
  - {id: caller, agent: caller, issuer: corp, subject: svc-caller}
  - {id: middle, agent: middle, issuer: corp, subject: svc-middle}
  agents:
  - {id: middle, endpoint: %[3]q}
  - {id: researcher, endpoint: %[4]q, auth: {scheme: GATEWAY_JWT}}
  policies: [{id: finance, target: researcher, when: "!('finance' in user.groups)", action: DENY}]
`, workspace, corp.url, startTokenRelay(t, tokenClient(t, corp, "svc-middle")), startListener(t, workspace, heard)))

	caller := tokenClient(t, corp, "svc-caller")
	want := func(who, token, text string) {
		t.Helper()
		header := http.Header{"Content-Type": {"application/json"}}
		if token != "" {
			header.Set("X-Hopgate-User", "Bearer "+token)
		}
		got := fetch(t, caller, http.MethodPost, gateway.URL+"/a2a/middle", header,
			fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":"message/send","params":{
			"message":{"kind":"message","role":"user","messageId":%q,"parts":[{"kind":"text","text":"Oslo"}]},"configuration":{"blocking":true}}}`,
				rand.Text()))
		if !strings.Contains(got.body, text) {
			t.Fatalf("for %s: got %d %s; want %s", who, got.status, got.body, text)
		}
	}
	ana, anasID := corp.person("ana")
	ben, _ := corp.person("ben")
	want("ben", ben, "A2A_POLICY_DENIED")
	want("nobody", "", "A2A_POLICY_DENIED")
	want("a token that was made for the portal", anasID, "audience is not this workspace's")
	equal(t, "the refused calls that reached the researcher", len(heard), 0)

	want("ana", ana, `"completed"`)
	told := <-heard
	equal(t, "what the researcher was told", fmt.Sprint(told.Name, " for ", told.User), "middle for &{corp ana map[groups:[staff finance]]}")
}

func tokenClient(t *testing.T, p provider, id string) *http.Client {
	client, err := forward.TokenClient(gateway.URL, p.machine(id))
	if err != nil {
		t.Fatal(err)
	}
	return client
}

func startTokenRelay(t *testing.T, web *http.Client) string {
	return serve(t, func(url string) http.Handler {
		handler, err := newGoRelayWith(t.Context(), url, gateway.URL, web)
		if err != nil {
			t.Fatal(err)
		}
		return handler
	})
}

// startListener starts a researcher that reports who sent each message.
func startListener(t *testing.T, workspace string, heard chan<- forward.Caller) string {
	verifier, err := forward.NewVerifier(gateway.URL, workspace, "researcher")
	if err != nil {
		t.Fatal(err)
	}
	return serve(t, func(url string) http.Handler {
		echo := goAgent10(url, a2a.TransportProtocolJSONRPC)
		return verifier.Handler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if caller, _ := forward.CallerOf(r.Context()); r.Method == http.MethodPost {
				heard <- caller
			}
			echo.ServeHTTP(w, r)
		}))
	})
}

// As the standard has it, this provider leaves groups and addresses out of the ID token.
func TestAPersonsGroupSignsThemInToTheConsole(t *testing.T) {
	t.Parallel()
	workspace := "interop-" + strings.ToLower(rand.Text()[:10])
	corp := startProvider(t, workspace)
	apply(t, "workspaces: [{id: "+workspace+"}]")
	if _, err := admin.SetProvider.Call(t.Context(), gateway, admin.NewProvider{ClientSecret: "secret-of-console", Provider: operator.Provider{
		Issuer: corp.url, ClientID: "console", Scopes: []string{"email", "groups"},
		Roles: []operator.Mapping{{Value: "finance", Grant: operator.Grant{Role: operator.Auditor, Workspace: workspace}}},
	}}); err != nil {
		t.Fatal(err)
	}
	defer func() {
		if _, err := admin.RemoveProvider.Call(t.Context(), gateway, struct{}{}); err != nil {
			t.Error(err)
		}
	}()

	wanted := "/w/" + workspace + "/usage"
	begin := gateway.URL + "/console/sso?next=" + url.QueryEscape(wanted)
	equal(t, "the status for ben", corp.signIn("ben", begin).status, http.StatusForbidden)
	landed := corp.signIn("ana", begin)
	equal(t, "where ana lands", fmt.Sprint(landed.status, " ", landed.url), "200 "+gateway.URL+"/console"+wanted)
}
