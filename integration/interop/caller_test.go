//go:build interop

package interop

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"os/exec"
	"strings"
	"testing"

	"github.com/hopgate/hopgate/shared/serve/admin"
	"github.com/hopgate/hopgate/shared/workspace/registry"
)

// Each agent accepts only the gateway's tokens, and answers with its caller's name and key.
func TestEachLanguagesAgentKnowsItsCaller(t *testing.T) {
	program := func(command *exec.Cmd) func(*testing.T, string) string {
		return func(t *testing.T, workspace string) string {
			command.Env = append(command.Env, "WORKSPACE="+workspace)
			return startProgram(func() *exec.Cmd { return command })(t, "")
		}
	}
	for name, start := range map[string]func(t *testing.T, workspace string) string{
		"go":         startGoGreeter,
		"js":         program(node("greeter.js")),
		"python":     program(python("sdk10", "sdk10/greeter.py")),
		"python-1.1": program(python("sdk11", "sdk10/greeter.py")),
		"python-0.3": program(python("sdk03", "sdk03/greeter.py")),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			workspace := "interop-" + strings.ToLower(rand.Text()[:10])
			first, second := &team{key: registry.NewSecret()}, &team{key: registry.NewSecret()}
			endpoint := start(t, workspace)
			apply(t, fmt.Sprintf(`
workspaces:
- id: %s
  keys: [{id: first, agent: planner, sha256: %q}, {id: second, agent: planner, sha256: %q}]
  agents:
  - {id: middle, endpoint: %[4]q, auth: {scheme: GATEWAY_JWT}}
  - {id: misnamed, endpoint: %[4]q, auth: {scheme: GATEWAY_JWT}}
  - {id: anonymous, endpoint: %[4]q}
`, workspace, registry.HashOf(first.key), registry.HashOf(second.key), endpoint))

			asked, _ := first.send(t, "job", "ask", answer{})
			equal(t, "the first turn's state", asked.state(), "input-required")
			done, _ := second.send(t, "job", "who", asked)
			equal(t, "the second turn's caller", done.said(), "planner second")

			for agent, want := range map[string]bool{"middle": true, "misnamed": false, "anonymous": false} {
				health, err := admin.CheckAgent.Call(t.Context(), gateway, admin.Named{Workspace: workspace, ID: agent})
				if err != nil || health.Healthy != want || !want && !strings.Contains(health.Problem, "401") {
					t.Errorf("the health of %s is %+v, %v", agent, health, err)
				}
			}
		})
	}
}

func startGoGreeter(t *testing.T, workspace string) string {
	return serve(t, func(url string) http.Handler {
		handler, err := newGoGreeter(url, gateway.URL, workspace)
		if err != nil {
			t.Fatal(err)
		}
		return handler
	})
}
