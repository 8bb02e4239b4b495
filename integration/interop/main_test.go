//go:build interop

package interop

import (
	"bufio"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/hopgate/hopgate/integration/harness"
	"github.com/hopgate/hopgate/shared/serve/admin"
)

var (
	gateway = admin.Client{URL: strings.TrimRight(os.Getenv("HOPGATE_URL"), "/"), Token: os.Getenv("HOPGATE_TOKEN")}
	nodeURL string // of js/src/main.ts
)

func TestMain(m *testing.M) {
	if err := runSuite(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func runSuite(m *testing.M) error {
	slog.SetDefault(slog.New(slog.DiscardHandler)) // the Go servers log each error that the tests provoke
	stop, err := startNode()
	if err != nil {
		return fmt.Errorf("starting the JavaScript SDKs, which `make test-interop` installs: %w", err)
	}
	defer stop()
	if gateway.URL != "" {
		m.Run()
		return nil
	}

	dir, err := os.MkdirTemp("", "hopgate-interop-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	binary, err := harness.Build(dir)
	if err != nil {
		return err
	}
	process, err := harness.StartEmbedded(binary, dir)
	if err != nil {
		return err
	}
	gateway = admin.Client{URL: process.URL(), Token: process.Token()}
	m.Run()
	return process.Close()
}

func startNode() (stop func(), err error) {
	node := exec.Command("node", "js/dist/main.js")
	node.Stderr = os.Stderr
	stdin, _ := node.StdinPipe() // these fail only once it has started, or with Start
	stdout, _ := node.StdoutPipe()
	if err := node.Start(); err != nil {
		return nil, err
	}
	line, err := bufio.NewReader(stdout).ReadString('\n')
	nodeURL = strings.TrimSpace(line)
	return func() {
		stdin.Close()
		_ = node.Wait() // an early death has failed the tests
	}, err
}
