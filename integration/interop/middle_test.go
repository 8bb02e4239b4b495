//go:build interop

package interop

import (
	"crypto/rand"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/go-json-experiment/json"

	"github.com/hopgate/hopgate/shared/workspace/registry"
)

// A middle agent is sent work through the gateway, has the researcher do it through
// the gateway, and answers with what the researcher said.
type middle struct {
	name   string
	start  func(t *testing.T, key string) (endpoint string)
	tokens int64 // that it reports for a task of one turn
	asks   bool  // for a second turn of the task, if its message is "ask"
}

var middles = []middle{
	{"go", startGoRelay, 1200, true},
	{"js", startProgram(func() *exec.Cmd { return node("relay.js") }), 1200, true},
	{"python", startProgram(func() *exec.Cmd { return python("sdk10", "sdk10/sdk_agent.py") }), 1200, true},
	{"python-1.1", startProgram(func() *exec.Cmd { return python("sdk11", "sdk10/sdk_agent.py") }), 1200, true},
	{"opentelemetry", startProgram(instrumented), 0, true},
	{"adk", startProgram(func() *exec.Cmd { return python("sdk10", "sdk10/adk_agent.py") }), 1200, false},
	{"strands", startProgram(func() *exec.Cmd { return python("sdk03", "sdk03/strands_agent.py") }), 1200, false},
	{"langgraph", startLangGraph, 0, false},
}

func instrumented() *exec.Cmd {
	return pythonTool("sdk10", "opentelemetry-instrument", pythonBin("sdk10")+"/python", "python/sdk10/otel_agent.py")
}

func startGoRelay(t *testing.T, key string) string {
	return serve(t, func(url string) http.Handler {
		handler, err := newGoRelay(t.Context(), url, gateway.URL, key)
		if err != nil {
			t.Fatal(err)
		}
		return handler
	})
}

func startProgram(command func() *exec.Cmd) func(*testing.T, string) string {
	return func(t *testing.T, key string) string {
		program := command()
		program.Env = append(program.Env, "GATEWAY="+gateway.URL, "KEY="+key, "HOME="+t.TempDir())
		url, stop, err := start(program)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(stop)
		return url + "/"
	}
}

// startLangGraph runs LangGraph's own server, in a directory that it may write to.
func startLangGraph(t *testing.T, key string) string {
	port := freePort(t)
	server := pythonTool("sdk10", "langgraph", "dev", "--no-browser", "--no-reload",
		"--n-jobs-per-worker", "8", "--host", "127.0.0.1", "--port", port)
	server.Dir, server.Stdout, server.Stderr = t.TempDir(), t.Output(), t.Output()
	server.Env = append(server.Env, "GATEWAY="+gateway.URL, "KEY="+key, "HOME="+server.Dir, "LOG_LEVEL=ERROR",
		"PYTHONPATH="+absolute("python")+string(os.PathListSeparator)+absolute("python/sdk10"))
	if err := os.CopyFS(server.Dir, os.DirFS("python/sdk10/langgraph_app")); err != nil {
		t.Fatal(err)
	}
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = server.Process.Kill() // an early death has failed the test
		_ = server.Wait()
	})

	url := "http://127.0.0.1:" + port
	for deadline := time.After(2 * time.Minute); ; {
		if response, err := http.Post(url+"/assistants/search", "application/json", strings.NewReader("{}")); err == nil {
			var assistants []struct {
				ID string `json:"assistant_id"`
			}
			err := json.UnmarshalRead(response.Body, &assistants)
			if response.Body.Close(); err != nil || len(assistants) != 1 {
				t.Fatalf("LangGraph's assistants are %v: %v", assistants, err)
			}
			return url + "/a2a/" + assistants[0].ID
		}
		select {
		case <-deadline:
			t.Fatal("LangGraph's server did not start")
		case <-time.After(200 * time.Millisecond):
		}
	}
}

func freePort(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	return strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
}

// A team is a workspace in which a caller, a middle agent and the researcher stand in a line.
type team struct {
	workspace, key string // the key is the caller's

	mutex sync.Mutex
	heard http.Header // of the researcher's latest message
}

// newTeam starts the agents. The middle one's key is never-root, so the gateway
// refuses each call of its that has lost the chain.
func newTeam(t *testing.T, m middle) *team {
	team := &team{workspace: "interop-" + strings.ToLower(rand.Text()[:10]), key: registry.NewSecret()}
	researcher := serve(t, func(url string) http.Handler {
		echo := goAgent10(url, a2a.TransportProtocolJSONRPC)
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Method == http.MethodPost {
				team.mutex.Lock()
				team.heard = r.Header
				team.mutex.Unlock()
			}
			echo.ServeHTTP(w, r)
		})
	})
	key := registry.NewSecret()
	apply(t, fmt.Sprintf(`
workspaces:
- id: %s
  keys:
  - {id: caller, agent: caller, sha256: %q}
  - {id: middle, agent: middle, sha256: %q, never-root: true}
  agents:
  - {id: middle, endpoint: %q}
  - {id: researcher, endpoint: %q}
`, team.workspace, registry.HashOf(team.key), registry.HashOf(key), m.start(t, key), researcher))
	return team
}

// researchersTrace returns the trace ID of the researcher's latest message.
func (team *team) researchersTrace() string {
	team.mutex.Lock()
	defer team.mutex.Unlock()
	return team.heard.Get("X-Trace-Id")
}
