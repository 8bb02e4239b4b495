package integration

import (
	"bufio"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/serve/admin"
	"github.com/hopgate/hopgate/shared/workspace/registry"
)

func TestOrdinaryWebhookThatRejectsOneNotificationGetsTheNext(t *testing.T) {
	w, mine := newWorld(t, ""), newInbox(t)
	picky := &inbox{Server: newServer(t, http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		if r.ContentLength > 10_000 {
			rw.WriteHeader(http.StatusRequestEntityTooLarge)
			return
		}
		mine.ServeHTTP(rw, r)
	}))}
	w.peer.keepsPushConfigs()
	w.send(withWebhook(hello, "pushNotificationConfig", picky)).ok()
	c := w.callback(w.peer.last())
	c.notify(strings.Repeat("long ", 4000)).ok()
	c.notify("Short").ok()
	contains(t, "the next notification", mine.next().body, "Short")
	contains(t, "the dead letters", w.cli("push", "dead-letters"), "HTTP 413")
}

func TestOrdinaryWebhookOutageShowsAsABacklog(t *testing.T) {
	w, mine := newWorld(t, ""), newInbox(t)
	var down atomic.Bool
	down.Store(true)
	flaky := &inbox{Server: newServer(t, http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		if down.Load() {
			rw.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		mine.ServeHTTP(rw, r)
	}))}
	w.peer.keepsPushConfigs()
	w.send(withWebhook(hello, "pushNotificationConfig", flaky)).ok()
	c, v := w.callback(w.peer.last()), w.signedIn(w.Token())
	c.notify("First").ok()
	c.notify("Second").ok()

	page, err := admin.ListBacklogs.Call(t.Context(), w.admin(), admin.LetterSearch{Paged: admin.Paged{Workspace: w.workspace}})
	if err != nil || len(page.Items) != 1 {
		t.Fatalf("the backlog is %v, %v", page, err)
	}
	equal(t, "the backlog", fmt.Sprint(page.Items[0].TaskID, " ", page.Items[0].Waiting), "t 2")
	contains(t, "the dead letters", w.cli("push", "dead-letters"), "Still being tried", "HTTP 503")
	contains(t, "the console's dead letters", v.view(w.page("push")).body, "Still being tried", "HTTP 503")
	contains(t, "the console's backlog", v.view(w.page("push/backlog")).body, "HTTP 503")
	contains(t, "the overview", v.view(w.page("overview")).body, "1 task retrying")

	down.Store(false)
	contains(t, "the first notification", mine.next().body, "First")
	contains(t, "the second", mine.next().body, "Second")
	w.eventually("the backlog is gone", func() bool { return strings.Contains(w.cli("push", "dead-letters"), "No notification is undelivered") })
}

// manyWorkspaces returns a file of n workspaces, of three lines each.
func (w *world) manyWorkspaces(n int) string {
	var file strings.Builder
	file.WriteString("workspaces:\n")
	for i := range n {
		id := fmt.Sprintf("%s-%04d", w.workspace, i)
		fmt.Fprintf(&file, "- id: %s\n  keys: [{id: k, sha256: %s}]\n  agents: [{id: researcher, endpoint: %q, protocol: '0.3', timeout-seconds: 30}]\n",
			id, registry.HashOf(id), w.peer.URL)
	}
	return file.String()
}

// wantLines runs a command that must succeed, and counts a phrase in its output.
func (w *world) wantLines(phrase string, n int, args ...string) {
	w.Helper()
	output, err := w.tryCLI(args...)
	if got := strings.Count(output, phrase); err != nil || got != n {
		w.Fatalf("hopgate %s: %v, and %q %d times; want %d: %.500s", args[0], err, phrase, got, n, output)
	}
}

func TestOrdinaryFileOfMoreWorkspacesThanOneTransactionApplies(t *testing.T) {
	t.Parallel()
	const n = registry.MaxTogether + 1
	w := worldOn(t, deployment)
	file := w.save(w.manyWorkspaces(n))
	w.wantLines("would become version 1", n, "plan", file)
	w.wantLines("version 1", n, "apply", file)
	w.wantLines("would become", 0, "plan", file, "--exit-code")
	w.send(hello, header("Authorization", fmt.Sprintf("Bearer %s-%04d", w.workspace, n-1))).ok()
}

func TestOrdinaryExportOfAThousandWorkspacesAppliesElsewhere(t *testing.T) {
	t.Parallel()
	w := worldOn(t, startProcess(t, t.TempDir()))
	applied, err := admin.Apply.Call(t.Context(), w.admin(), admin.Application{File: w.manyWorkspaces(1000)})
	if err != nil || len(applied.Workspaces) != 1000 {
		t.Fatalf("one request applied %d workspaces: %v", len(applied.Workspaces), err)
	}
	export, err := w.tryCLI("export")
	equal(t, "the export's error", err, nil)

	w.Deployment = startProcess(t, t.TempDir())
	w.wantLines("would become version 1", 1000, "plan", w.save(export))
	w.wantLines("version 1", 1000, "apply", w.save(export))
	again, _ := w.tryCLI("export")
	equal(t, "the two exports are the same", again == export, true)
}

func TestOrdinaryEditOfTheFileIsReloaded(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	w, path := worldOn(t, nil), filepath.Join(dir, "hopgate.yaml")
	with := func(agent string) string {
		return w.file("agents: [{id: " + agent + ", endpoint: $PEER, protocol: '0.3'}]")
	}
	write := func(path, text string) { equal(t, "writing the file", os.WriteFile(path, []byte(text), 0o600), nil) }
	serves := func(agent string) bool { return w.post("/a2a/"+agent+"/message:send", hello).status == http.StatusOK }
	write(path, with("first"))
	w.Deployment = startProcess(t, dir)

	half, _, _ := strings.Cut(with("second"), "endpoint")
	write(path, half)
	w.eventually("half a file is refused", func() bool { return strings.Contains(w.Logs(), "was not reloaded") })
	equal(t, "the old configuration serves", serves("first"), true)
	write(path, with("second"))
	w.eventually("the whole file is in force", func() bool { return serves("second") })

	write(path+"~", "\ufeff"+strings.ReplaceAll(with("third"), "\n", "\r\n"))
	equal(t, "renaming", os.Rename(path+"~", path), nil)
	w.eventually("a file from Windows, renamed into place, is in force", func() bool { return serves("third") })
}

func TestOrdinaryRestartKeepsTheOperatorToken(t *testing.T) {
	needsProcess(t)
	t.Parallel()
	dir := t.TempDir()
	start := func() (client admin.Client) {
		cmd := exec.CommandContext(t.Context(), binary, "dev", "--data", "data", "--listen", "127.0.0.1:0")
		cmd.Dir, cmd.Env = dir, append(os.Environ(), "HOPGATE_TOKEN=")
		stdout, _ := cmd.StdoutPipe()
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		for lines := bufio.NewScanner(stdout); client.Token == "" && lines.Scan(); {
			if _, url, ok := strings.Cut(lines.Text(), "HOPGATE_URL="); ok {
				client.URL = url
			}
			_, client.Token, _ = strings.Cut(lines.Text(), "HOPGATE_TOKEN=")
		}
		_, err := admin.ListWorkspaces.Call(t.Context(), client, admin.Paging{})
		equal(t, "using the printed token", err, nil)
		equal(t, "the signal", cmd.Process.Signal(syscall.SIGTERM), nil)
		equal(t, "the exit", cmd.Wait(), nil)
		return client
	}
	first := start()
	info, err := os.Stat(filepath.Join(dir, "data", "operator-token"))
	if err != nil || info.Mode().Perm() != 0o600 {
		t.Fatalf("the token's file is %v, %v", info, err)
	}
	equal(t, "the token after a restart", start().Token, first.Token)
}

func TestOrdinaryOperatorOfOneWorkspaceNeedNotNameIt(t *testing.T) {
	w := newWorld(t, "")
	worldOn(t, deployment).apply("")
	w.env["HOPGATE_WORKSPACE"] = ""
	_, err := w.tryCLI("agents", "list")
	contains(t, "an operator of several", err, "name the workspace with -w")

	token, err := w.tryCLI("operators", "create", w.workspace, "--role", "admin:"+w.workspace)
	equal(t, "creating an operator", err, nil)
	w.env["HOPGATE_TOKEN"] = strings.TrimSpace(token)
	w.wantLines("researcher", 1, "agents", "list")
	_, err = w.tryCLI("keys", "revoke", "other", "-w", "")
	contains(t, "an empty name", err, "-w is empty")
	events, err := w.tryCLI("audit", "export")
	equal(t, "the export's error", err, nil)
	first, _, _ := strings.Cut(events, "\n")
	equal(t, "the first event", rawjson.MustParse(first).Get("type").Text(), string(audit.ConfigApplied))
}
