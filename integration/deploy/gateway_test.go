//go:build aws && linux

package deploy

import (
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/hopgate/hopgate/shared/base/rawjson"
)

// A gateway is a deployed stack, as its outputs describe it.
type gateway struct {
	*testing.T
	stack      string
	outputs    map[string]string
	url, token string
}

var apiHost = regexp.MustCompile(`^https://(\w+)\.execute-api\.[^/]+`)

func find(t *testing.T, stack string) gateway {
	t.Helper()
	g := gateway{T: t, stack: stack, outputs: map[string]string{}}
	for _, output := range aws[[][2]string](t, "Stacks[0].Outputs[].[OutputKey,OutputValue]",
		"cloudformation", "describe-stacks", "--stack-name", stack) {
		g.outputs[output[0]] = output[1]
	}
	g.url = apiHost.ReplaceAllString(g.outputs["URL"], endpoint+"/_aws/execute-api/$1")
	g.token = strings.TrimSpace(run(t, strings.Fields(g.outputs["OperatorToken"])...))
	return g
}

// resources returns the physical IDs of the stack's resources of a type.
func (g gateway) resources(kind string) []string {
	g.Helper()
	return aws[[]string](g.T, "StackResources[?ResourceType=='AWS::"+kind+"'].PhysicalResourceId",
		"cloudformation", "describe-stack-resources", "--stack-name", g.stack)
}

func (g gateway) function(name string) string {
	all := g.resources("Lambda::Function")
	return all[slices.IndexFunc(all, func(id string) bool { return strings.Contains(id, "Gateway"+name+"Function") })]
}

// sweepUntil invokes the sealer as its schedule does, to save waiting a minute.
func (g gateway) sweepUntil(what string, holds func() bool) {
	g.Helper()
	sealer := g.function("sealer")
	eventually(g.T, what, func() bool {
		run(g.T, "aws", "lambda", "invoke", "--function-name", sealer, "--payload", "{}", os.DevNull)
		return holds()
	})
}

func (g gateway) tableIsProtected() bool {
	g.Helper()
	return aws[bool](g.T, "to_string(Table.DeletionProtectionEnabled) == 'true'", "dynamodb", "describe-table", "--table-name", g.outputs["Table"])
}

const credential = "stored-credential-0123456789"

func (g gateway) env() []string {
	return []string{"HOPGATE_URL=" + g.url, "HOPGATE_TOKEN=" + g.token, "CREDENTIAL=" + credential}
}

func (g gateway) cli(args ...string) string {
	g.Helper()
	return strings.TrimSpace(must(try(g.env(), append([]string{"bin/hopgate"}, args...)...))(g.T))
}

// send calls the agent researcher, and returns the answer and its body.
func (g gateway) send(key, skill string) (*http.Response, string) {
	g.Helper()
	body := fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":"message/send","params":{"metadata":{"skill":%q},`+
		`"message":{"role":"user","parts":[{"kind":"text","text":"Write to jo@example.com about %s"}]}}}`, skill, rand.Text())
	request := must(http.NewRequestWithContext(running, http.MethodPost, g.url+"/a2a/researcher/message:send", strings.NewReader(body)))(g.T)
	request.Header.Set("Authorization", "Bearer "+key)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		g.Fatal(err)
	}
	defer response.Body.Close()
	return response, string(must(io.ReadAll(response.Body))(g.T))
}

// A tenant has stored one of each thing that a change of the stack could lose:
// configuration, a key, an encrypted credential, and a signed audit chain.
type tenant struct {
	workspace, key string
	pem, export    string
	payments       atomic.Int64 // that reached its agent
}

func newTenant(g gateway) *tenant {
	g.Helper()
	n := &tenant{workspace: "w" + strings.ToLower(rand.Text()[:10])}
	agent := httptest.NewServer(http.HandlerFunc(n.serveAgent))
	g.Cleanup(agent.Close)
	g.cli("apply", save(g.T, fmt.Sprintf(`workspaces: [{id: %s, pii: {action: REDACT}, approval: {required-skills: [pay], timeout-seconds: 3600},
  agents: [{id: researcher, endpoint: %q, protocol: "0.3", skills: [greet, pay], auth: {scheme: HTTP, credential-env: CREDENTIAL}}]}]`,
		n.workspace, agent.URL)))
	n.key = g.cli("keys", "create", "planner", "--agent", "planner", "-w", n.workspace)
	eventually(g.T, "the sealer has published its key", func() bool {
		_, err := try(g.env(), "bin/hopgate", "audit", "pubkey")
		return err == nil
	})
	n.pem = save(g.T, g.cli("audit", "pubkey"))
	n.wantServedBy(g)
	return n
}

// serveAgent completes only a redacted message that comes with the stored credential.
func (n *tenant) serveAgent(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	call, err := rawjson.Parse(body)
	if err != nil || r.Header.Get("Authorization") != "Bearer "+credential || !strings.Contains(string(body), "[EMAIL_ADDRESS]") {
		http.NotFound(w, r)
		return
	}
	if call.Get("params", "metadata", "skill").Text() == "pay" {
		n.payments.Add(1)
	}
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"result":{"kind":"task","id":%q,"contextId":%[2]q,"status":{"state":"completed"}}}`,
		call.Get("id"), rand.Text())
}

// wantServedBy makes a hop, and wants it sealed onto the chain that the tenant had, under the same key.
func (n *tenant) wantServedBy(g gateway) {
	g.Helper()
	response, body := g.send(n.key, "greet") //nolint:bodyclose // send has closed it
	contains(g.T, "the answer", body, `"completed"`)
	export := g.cli("audit", "export", "-w", n.workspace) + "\n"
	g.cli("audit", "verify", save(g.T, export), "--key", n.pem)
	contains(g.T, "the audit chain", export, n.export, `"`+response.Header.Get("X-Trace-Id")+`"`)
	n.export = export
}

// wantArchivedBy wants the tenant's chain to reach the archive's bucket, and a copy of it to verify.
func (n *tenant) wantArchivedBy(g gateway) {
	g.Helper()
	g.sweepUntil("the chain is archived", func() bool { return strings.Contains(g.cli("audit", "status", "-w", n.workspace), "in the archive") })
	dir, folder := g.TempDir(), "/workspace="+n.workspace
	run(g.T, "aws", "s3", "sync", "s3://"+g.outputs["AuditArchive"]+folder, dir+folder)
	g.cli("audit", "verify", dir+folder, "--key", n.pem)
}

// wantRotatedBy replaces the data keys and the signing key, and wants the tenant still served.
func (n *tenant) wantRotatedBy(g gateway) {
	g.Helper()
	g.cli("rotate", "data-keys", "credentials", "chain")
	rotated := make(chan error, 1)
	go func() {
		_, err := try(g.env(), "bin/hopgate", "rotate", "audit-key", "--after", "0")
		rotated <- err
	}()
	g.sweepUntil("the signing key is replaced", func() bool { return len(rotated) > 0 })
	equal(g.T, "the error of the rotation", <-rotated, nil)
	keys := g.cli("audit", "pubkey")
	equal(g.T, "the number of signing keys", strings.Count(keys, "BEGIN PUBLIC KEY"), 2)
	n.pem = save(g.T, keys)
	n.wantServedBy(g)
}

// askToPay leaves a message waiting for approval, and returns what approves it.
func (n *tenant) askToPay(g gateway) (approve func(gateway)) {
	g.Helper()
	_, body := g.send(n.key, "pay") //nolint:bodyclose // send has closed it
	contains(g.T, "the answer", body, `"submitted"`)
	return func(g gateway) {
		g.Helper()
		rows := strings.Split(g.cli("approvals", "list", "-w", n.workspace), "\n")
		g.cli("approvals", "approve", strings.Fields(rows[len(rows)-1])[0], "-w", n.workspace)
		eventually(g.T, "the approved message reaches its agent", func() bool { return n.payments.Load() == 1 })
	}
}
