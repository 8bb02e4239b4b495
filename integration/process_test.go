package integration

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/hopgate/hopgate/integration/harness"
	"github.com/hopgate/hopgate/shared/audit"
)

// These cases are about the local process, so each starts its own.

func startProcess(t *testing.T, dir string, flags ...string) *harness.Embedded {
	t.Helper()
	needsProcess(t)
	process, err := harness.StartEmbedded(binary, dir, flags...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := process.Close(); err != nil {
			t.Error(err)
		}
	})
	return process
}

func TestKillingTheProcessUnderLoadLosesNoEvent(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	process := startProcess(t, dir)
	w := worldOn(t, process).apply("")
	var answered sync.Map // by trace ID
	for round := range 3 {
		var callers sync.WaitGroup
		for caller := range 16 {
			callers.Go(func() {
				for i := range 100_000 {
					trace := fmt.Sprintf("r%d-c%d-h%d", round, caller, i)
					r, err := w.open(http.MethodPost, "/a2a/researcher/message:send", hello, header("X-Trace-Id", trace))
					if err != nil {
						return
					}
					answered.Store(trace, r.StatusCode)
					_, _ = io.Copy(io.Discard, r.Body)
					r.Body.Close()
				}
			})
		}
		w.eventually("the load is up", func() bool { return len(w.peer.calls()) > 700*(round+1) })
		process.Kill()
		callers.Wait()
		process = startProcess(t, dir)
		w.Deployment = process
	}

	recorded := map[string]int{}
	for _, event := range w.trail() {
		recorded[event.TraceID+string(event.Type)]++
	}
	for _, call := range w.peer.calls() {
		trace := call.Header.Get("X-Trace-Id")
		equal(t, "intents for "+trace, recorded[trace+string(audit.HopIntent)], 1)
	}
	for trace, status := range answered.Range {
		equal(t, "the status", status, http.StatusOK)
		equal(t, fmt.Sprint("results for ", trace), recorded[trace.(string)+string(audit.HopResult)], 1)
	}
}

func TestShutdownLetsAHopFinishAndKeepsSecretsEncrypted(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	process := startProcess(t, dir)
	w := worldOn(t, process).apply(`agents: [{id: researcher, endpoint: $PEER, protocol: "0.3", auth: {scheme: HTTP, credential-env: CREDENTIAL}}]`)
	closed := make(chan error)
	w.peer.plays(func(rw http.ResponseWriter, call peerCall) {
		go func() { closed <- process.Close() }()
		w.eventually("the gateway stops listening", func() bool {
			r, err := w.open(http.MethodGet, "/healthz", "")
			return err != nil || r.Body.Close() != nil
		})
		call.answer(rw, completedTask("t", "Done"))
	})
	r := w.send(hello).ok()
	equal(t, "the exit", <-closed, nil)
	wantNotOnDisk(t, dir, credential, w.secrets["planner"], "Hello")

	w.Deployment = startProcess(t, dir)
	equal(t, "the hop's events", len(w.trail().of(r)), 2)
}

// wantNotOnDisk relies on the store's being too young to have compressed anything.
func wantNotOnDisk(t *testing.T, dir string, secrets ...string) {
	t.Helper()
	files, _ := filepath.Glob(filepath.Join(dir, "data", "[bs]*", "*"))
	var all strings.Builder
	for _, file := range files {
		data, _ := os.ReadFile(file)
		all.Write(data)
	}
	contains(t, "the store", all.String(), "researcher")
	for _, secret := range secrets {
		equal(t, "the store holds "+secret, strings.Contains(all.String(), secret), false)
	}
}

func TestStrictRulesRefuseWhatDevelopmentAllowed(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	process := startProcess(t, dir)
	w := worldOn(t, process)
	secure := strings.Replace(w.peer.URL, "http:", "https:", 1)
	w.apply(`agents: [{id: researcher, endpoint: $PEER, protocol: "0.3"}, {id: secure, endpoint: "` + secure + `", protocol: "0.3"}]`)
	equal(t, "the exit", process.Close(), nil)

	w.Deployment = startProcess(t, dir, "--strict")
	w.send(hello).refused(502, "A2A_ENDPOINT_NOT_HTTPS")
	w.post("/a2a/secure/message:send", hello).refused(502, "A2A_EGRESS_DENIED")
	w.peer.wantCalls(0)
	_, err := w.tryCLI("apply", w.save(w.file("")))
	contains(t, "applying an http:// endpoint", err, "line 5", "A2A_ENDPOINT_NOT_HTTPS")
}

func TestInitGivesAFileThatDevStartsFrom(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	cmd := exec.Command(binary, "init")
	cmd.Dir = dir
	output, err := cmd.Output()
	if err != nil {
		t.Fatal(err)
	}
	w := worldOn(t, startProcess(t, dir))
	w.secrets["planner"] = regexp.MustCompile(`hg_\w+`).FindString(string(output))
	w.send(say("delete_all", "Go")).refused(403, "A2A_POLICY_DENIED")
	_, err = w.tryCLI("init", filepath.Join(dir, "hopgate.yaml"))
	contains(t, "a second init", err, "already exists")
}

func TestTheDemoShowsEachControl(t *testing.T) {
	needsProcess(t)
	t.Parallel()
	output, err := exec.Command(binary, "demo").CombinedOutput()
	equal(t, "the exit", err, nil)
	contains(t, "the demo", string(output), "41 minutes", "A2A_POLICY_DENIED", "EMAIL_ADDRESS",
		"A2A_LOOP_DETECTED", "Approves", "task is completed", "REFUSED A2A_DELEGATION_LOOP",
		"Order 7731 has shipped", "A2A_TOOL_WITHHELD", "verified")
}
