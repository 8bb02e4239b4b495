//go:build interop

package integration

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// The tutorial is typed into one shell from top to bottom, on ports that are free. Each
// text block is looked for in what the commands before it printed, with ... for anything.
func TestTheManualsTutorialWorks(t *testing.T) {
	t.Parallel()
	bin, printed := t.TempDir(), filepath.Join(t.TempDir(), "printed")
	equal(t, "linking the CLI", os.Symlink(binary, filepath.Join(bin, "hopgate")), nil)
	if out, err := exec.CommandContext(t.Context(), "go", "build", "-o", bin, "../examples/purchase/payments").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	agent, gateway := freeAddress(t), freeAddress(t)
	awaited := map[string]string{ // what a reader waits for after starting something in the background
		"payments -listen": "curl -s " + agent, "hopgate dev": "curl -s " + gateway, "hopgate send": "hopgate approvals list | grep payments",
	}

	script := "trap 'kill $(jobs -p); wait' EXIT\n"
	var wanted []string
	for _, b := range blocksIn(t, "../docs/tutorial.md")[1:] { // the first builds what has been built
		if b.language == "text" {
			wanted = append(wanted, strings.ReplaceAll(regexp.QuoteMeta(strings.TrimSpace(b.text)), `\.\.\.`, ".*"))
			continue
		}
		script += strings.NewReplacer("127.0.0.1:9001", agent, "127.0.0.1:8080", gateway).Replace(b.text)
		for command, check := range awaited {
			if strings.Contains(b.text, command) && strings.HasSuffix(b.text, "&\n") {
				script += "for _ in $(seq 600); do " + check + " >/dev/null && break; sleep 0.1; done\n"
			}
		}
	}
	shell := exec.CommandContext(t.Context(), "bash", "-c", "exec >"+printed+" 2>&1\n"+script)
	shell.Dir, shell.Env = t.TempDir(), []string{"PATH=" + bin + ":" + os.Getenv("PATH")}
	err := shell.Run()
	if got := must(os.ReadFile(printed))(t); err != nil || !regexp.MustCompile(strings.Join(wanted, `(?s:.*)`)).Match(got) {
		t.Errorf("the shell ended with %v, and printed:\n%s\nwant, in order: %q", err, got, wanted)
	}
}

func freeAddress(t *testing.T) string {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))(t)
	defer listener.Close()
	return listener.Addr().String()
}
