//go:build interop

package interop

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/modelcontextprotocol/go-sdk/oauthex"
)

// The client is given the server's URL and its own registration, but not the provider's address.
func TestAnOfficialMCPClientFindsTheIssuerAndSignsItsUserIn(t *testing.T) {
	t.Parallel()
	id := "interop-" + strings.ToLower(rand.Text()[:10])
	endpoint := gateway.URL + "/mcp/" + id
	corp := startProvider(t, endpoint)
	apply(t, fmt.Sprintf(`
workspaces:
- id: %[1]s
  issuers: [{id: corp, url: %[2]q, audience: %[3]q, users: true, claims: [groups], scopes: [work]}]
  keys: [{id: staff, issuer: corp, subject: "*"}]
  agents: [{id: %[1]s, endpoint: %[4]q, protocol: mcp}]
  policies: [{id: finance, skill: refund, when: "!('finance' in user.groups)", action: DENY}]
`, id, corp.url, endpoint, startGoTools(t, true)))

	for name, want := range map[string]string{"ana": "seven", "ben": "A2A_POLICY_DENIED"} {
		signIn, err := auth.NewAuthorizationCodeHandler(&auth.AuthorizationCodeHandlerConfig{
			PreregisteredClient: &oauthex.ClientCredentials{
				ClientID: "portal", ClientSecretAuth: &oauthex.ClientSecretAuth{ClientSecret: "secret-of-portal"},
			},
			RedirectURL: corp.url + "/portal",
			AuthorizationCodeFetcher: func(_ context.Context, to *auth.AuthorizationArgs) (*auth.AuthorizationResult, error) {
				back := corp.signIn(name, to.URL).url.Query()
				return &auth.AuthorizationResult{Code: back.Get("code"), State: back.Get("state"), Iss: back.Get("iss")}, nil
			},
		})
		if err != nil {
			t.Fatal(err)
		}
		client := mcp.NewClient(&mcp.Implementation{Name: "go", Version: "1.0.0"}, nil)
		session, err := client.Connect(t.Context(), &mcp.StreamableClientTransport{Endpoint: endpoint, OAuthHandler: signIn}, nil)
		if err != nil {
			t.Fatalf("signing %s in: %v", name, err)
		}
		defer session.Close()

		tools, err := session.ListTools(t.Context(), nil)
		if err != nil {
			t.Fatal(err)
		}
		listed := false
		for _, tool := range tools.Tools {
			listed = listed || tool.Name == "refund"
		}
		equal(t, "the tool is listed for "+name, listed, name == "ana")
		result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: "refund", Arguments: text("Seven")})
		if err != nil {
			t.Fatal(err)
		}
		if got, _ := result.Content[0].MarshalJSON(); !strings.Contains(string(got), want) {
			t.Errorf("for %s: got %s; want %s", name, got, want)
		}
	}
}
