//go:build aws && linux

package rig_test

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/hopgate/hopgate/integration/harness"
	"github.com/hopgate/hopgate/integration/rig"
	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/audit/proof"
	"github.com/hopgate/hopgate/shared/serve/admin"
	"github.com/hopgate/hopgate/shared/workspace/registry"
)

// The tests take turns on one deployment, because some of them disturb it.
var (
	shared *rig.Rig
	binary string // the CLI
	traces collector
)

const options = `checkpoint-lock-days: 1, mail-from: gateway@example.com, workspaces: {
  granted: {secrets: ["arn:aws:secretsmanager:us-east-1:123456789012:secret:granted/*"]},
  trusted: {secrets: ["arn:aws:secretsmanager:*:*:secret:*"]},
  signer: {invoke: ["arn:aws:execute-api:us-east-1:123456789012:agents/*"]}}`

func TestMain(m *testing.M) {
	if err := runTests(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func runTests(m *testing.M) error {
	dir, err := os.MkdirTemp("", "hopgate-rig-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if binary, err = harness.Build(dir); err != nil {
		return err
	}
	collector := httptest.NewServer(&traces)
	defer collector.Close()
	if shared, err = rig.Start(dir, options+`, trace-collector: "`+collector.URL+`"`); err != nil {
		return err
	}
	m.Run()
	return shared.Close()
}

// A world is a workspace with the keys planner and other, and the agent researcher.
type world struct {
	testing.TB
	rig       *rig.Rig
	workspace string
	key       string
	user      string // the token of the person whom its calls are for
	peer      http.HandlerFunc
}

const (
	hello = `{"jsonrpc":"2.0","id":1,"method":"message/send","params":{"metadata":{"skill":"greet"},"message":{"role":"user","parts":[{"kind":"text","text":"Hello"}]}}}`
	done  = `{"jsonrpc":"2.0","id":1,"result":{"kind":"task","id":"%s","contextId":"c","status":{"state":"completed"},` +
		`"artifacts":[{"artifactId":"a","parts":[{"kind":"text","text":"%s"}]}]}}`
)

func answer(text string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, done, rand.Text(), text)
	}
}

func newWorld(t testing.TB) *world { return worldNamed(t, "w"+rand.Text(), "{scheme: NONE}") }

func worldNamed(t testing.TB, workspace, auth string, settings ...string) *world {
	w := &world{TB: t, rig: shared, workspace: workspace, key: registry.NewSecret(), peer: answer("Done")}
	peer := httptest.NewServer(http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodPost {
			http.NotFound(rw, r)
			return
		}
		w.peer(rw, r)
	}))
	t.Cleanup(peer.Close)
	file := fmt.Sprintf(`workspaces: [{id: %s, keys: [{id: planner, sha256: %s}, {id: other, sha256: %s}],
  agents: [{id: researcher, endpoint: "%s/a2a", protocol: "0.3", auth: %s}, {id: tools, endpoint: "%[4]s/mcp", protocol: mcp, pin-tools: true}], %[6]s}]`,
		workspace, registry.HashOf(w.key), registry.HashOf(registry.NewSecret()), peer.URL, auth, strings.Join(settings, ", "))
	must(admin.Apply.Call(t.Context(), w.admin(), admin.Application{File: file, Prune: true}))(t)
	return w
}

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func (w *world) admin() admin.Client { return admin.Client{URL: w.rig.URL(), Token: w.rig.Token()} }

// post fails the test unless the answer has the status and holds the text.
func (w *world) post(path, body, session string, status int, text string) {
	w.Helper()
	request := must(http.NewRequestWithContext(w.Context(), http.MethodPost, w.rig.URL()+path, strings.NewReader(body)))(w)
	request.Header.Set("Authorization", "Bearer "+w.key)
	if w.user != "" {
		request.Header.Set("X-Hopgate-User", "Bearer "+w.user)
	}
	if session != "" {
		request.Header.Set("X-Session-Id", session)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		w.Fatal(err)
	}
	defer response.Body.Close()
	if got := must(io.ReadAll(response.Body))(w); response.StatusCode != status || !bytes.Contains(got, []byte(text)) {
		w.Errorf("got %d %.400s; want %d and %.100q", response.StatusCode, got, status, text)
	}
}

const sendPath = "/a2a/researcher/message:send"

func (w *world) send(status int, text string) {
	w.Helper()
	w.post(sendPath, hello, "", status, text)
}

// verify returns the chain's export and the verdict on it.
func (w *world) verify(kept *proof.Checkpoint) ([]byte, error) {
	w.Helper()
	export := must(admin.Export.Call(w.Context(), w.admin(), admin.Paged{Workspace: w.workspace}))(w)
	pem := must(admin.PublicKeys.Call(w.Context(), w.admin(), struct{}{}))(w)
	_, err := proof.Verify(bytes.NewReader(export.Body), must(proof.ParsePublicKeys(pem.Body))(w), kept)
	return export.Body, err
}

// events returns the events of one type in the verified chain.
func (w *world) events(kind audit.Type) (events []audit.Event) {
	w.Helper()
	for line := range bytes.Lines(must(w.verify(nil))(w)) {
		var event audit.Event
		if err := json.Unmarshal(line, &event); err != nil {
			w.Fatal(err)
		} else if event.Type == kind {
			events = append(events, event)
		}
	}
	return events
}

// cli runs hopgate as someone who has the operator token and the account's own credentials.
func (w *world) cli(args ...string) (string, error) {
	cmd := exec.CommandContext(w.Context(), binary, args...)
	cmd.Env = []string{
		"HOPGATE_URL=" + w.rig.URL(), "HOPGATE_TOKEN=" + w.rig.Token(), "HOME=" + w.TempDir(),
		"AWS_ENDPOINT_URL=" + w.rig.Moto.URL, "AWS_ACCESS_KEY_ID=test", "AWS_SECRET_ACCESS_KEY=test", "AWS_EC2_METADATA_DISABLED=true",
	}
	output, err := cmd.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("%w: %s", err, output)
	}
	return string(output), err
}
