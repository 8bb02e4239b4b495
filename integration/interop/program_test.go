//go:build interop

package interop

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// offline is the whole environment of the agents. It holds nothing of the
// developer's, and turns off all that a framework would send or look up by itself.
var offline = []string{
	"PATH=" + os.Getenv("PATH"), "PYTHONDONTWRITEBYTECODE=1", "PYTHONWARNINGS=ignore", "DO_NOT_TRACK=1",
	"OTEL_TRACES_EXPORTER=none", "OTEL_METRICS_EXPORTER=none", "OTEL_LOGS_EXPORTER=none",
	"AWS_EC2_METADATA_DISABLED=true", "AWS_ACCESS_KEY_ID=test", "AWS_SECRET_ACCESS_KEY=test", "NO_GCE_CHECK=true",
	"LANGGRAPH_CLI_NO_ANALYTICS=1", "LANGGRAPH_NO_VERSION_CHECK=true", "LANGSMITH_TRACING=false",
}

func absolute(path ...string) string {
	joined, _ := filepath.Abs(filepath.Join(path...)) // it fails only without a working directory
	return joined
}

// pythonBin is the directory of the programs that came with a version of the SDK.
func pythonBin(sdk string) string { return absolute("../../.tools/python", sdk, "bin") }

func pythonTool(sdk, tool string, args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(pythonBin(sdk), tool), args...)
	cmd.Env = append(cmd.Env, offline...)
	cmd.Env = append(cmd.Env, "PYTHONPATH="+absolute("python"))
	return cmd
}

func python(sdk, script string) *exec.Cmd { return pythonTool(sdk, "python", "python/"+script) }

func node(script string) *exec.Cmd {
	cmd := exec.Command("node", "js/dist/"+script)
	cmd.Env = append(cmd.Env, offline...)
	return cmd
}

// start runs a program that prints its URL, and ends when its standard input does.
func start(program *exec.Cmd) (url string, stop func(), err error) {
	program.Stderr = os.Stderr
	stdin, _ := program.StdinPipe() // these fail only once it has started, or with Start
	stdout, _ := program.StdoutPipe()
	if err = program.Start(); err == nil {
		url, err = bufio.NewReader(stdout).ReadString('\n')
	}
	if err != nil {
		return "", nil, fmt.Errorf("starting %s, which `make test-interop` installs: %w", program, err)
	}
	return strings.TrimSpace(url), func() {
		stdin.Close()
		_ = program.Wait() // an early death has failed the tests
	}, nil
}
