//go:build interop

package interop

import (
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
	binary  string // the CLI

	// The programs that serve the other languages' agents and drive their clients.
	nodeURL, python10URL, python03URL string
)

func TestMain(m *testing.M) {
	if err := runSuite(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func runSuite(m *testing.M) error {
	slog.SetDefault(slog.New(slog.DiscardHandler)) // the Go servers log each error that the tests provoke
	for url, program := range map[*string]*exec.Cmd{
		&nodeURL: node("main.js"), &python10URL: python("sdk10", "sdk10/main.py"), &python03URL: python("sdk03", "sdk03/main.py"),
	} {
		started, stop, err := start(program)
		if err != nil {
			return err
		}
		defer stop()
		*url = started
	}

	dir, err := os.MkdirTemp("", "hopgate-interop-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if binary, err = harness.Build(dir); err != nil {
		return err
	}
	if gateway.URL != "" {
		m.Run()
		return nil
	}
	process, err := harness.StartEmbedded(binary, dir)
	if err != nil {
		return err
	}
	gateway = admin.Client{URL: process.URL(), Token: process.Token()}
	m.Run()
	return process.Close()
}
