package integration

import (
	"cmp"
	"fmt"
	"net/http"
	"testing"

	"github.com/hopgate/hopgate/shared/workspace/issuer/oidctest"
)

const resourceMetadata = "/.well-known/oauth-protected-resource"

func TestAClientWithNoKeyFindsWhereToSignIn(t *testing.T) {
	w, provider, anonymous := newWorld(t, ""), oidctest.Start(t), header("Authorization", "")
	path := "/mcp/" + w.workspace // the server's ID, which no other test has
	server := fmt.Sprintf("agents: [{id: %s, endpoint: $PEER/tools, protocol: mcp}]\n", w.workspace)
	trusting := func(audience string) string {
		return fmt.Sprintf(`issuers:
  - {id: machines, url: "https://machines.example.com", audience: %[1]q}
  - {id: corp, url: %[2]q, audience: %[3]q, users: true, scopes: [work]}
keys: [{id: machines, issuer: machines, subject: "*"}, {id: people, issuer: corp, subject: "*"}]`,
			audience+"-machines", provider.URL, w.URL()+audience)
	}
	metadata := func(path string) *response { return w.do(http.MethodGet, resourceMetadata+path, "", anonymous) }

	unknown := metadata(path).refused(404, "A2A_NOT_FOUND").body
	w.apply(server)
	equal(t, "the answer for a workspace with no issuers", metadata(path).body+metadata(path+"?workspace="+w.workspace).body, unknown+unknown)

	w.apply(server + trusting(path))
	refused := w.post(path, lookUp, anonymous).refused(401, "A2A_UNAUTHENTICATED").header
	equal(t, "the challenge", cmp.Or(refused.Get("WWW-Authenticate"), refused.Get("X-Amzn-Remapped-WWW-Authenticate")),
		`Bearer resource_metadata="`+w.URL()+resourceMetadata+path+`"`)
	found := metadata(path).ok()
	equal(t, "the metadata", found.body, fmt.Sprintf(
		`{"resource":%q,"authorization_servers":[%q],"scopes_supported":["work"],"bearer_methods_supported":["header"]}`, w.URL()+path, provider.URL))
	equal(t, "who may read it", found.header.Get("Access-Control-Allow-Origin"), "*")
	contains(t, "its preflight", w.do(http.MethodOptions, resourceMetadata+path, "", anonymous).header.Get("Access-Control-Allow-Methods"), "GET")
	w.peer.answers(toolDone)
	w.post(path, lookUp, bearing(provider.Token(oidctest.Claims{"aud": w.URL() + path, "sub": "ana"}))).ok()

	other := worldOn(t, deployment)
	theirs := path + "?workspace=" + other.workspace
	other.apply(server + trusting(theirs))
	metadata(path).refused(404, "A2A_NOT_FOUND", "?workspace=")
	equal(t, "the other workspace's resource", metadata(theirs).ok().get("resource").Text(), w.URL()+theirs)
	contains(t, "its challenge", w.post(theirs, lookUp, anonymous).header, resourceMetadata+theirs)
	other.apply(server + "issuers: []\nkeys: [{id: machines, sha256: $HASH_a}, {id: people, sha256: $HASH_b}]")
	metadata(path).ok()
}
