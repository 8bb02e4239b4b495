package integration

import (
	"cmp"
	"flag"
	"fmt"
	"maps"
	"os"
	"slices"
	"testing"

	"github.com/hopgate/hopgate/integration/harness"
)

// A Deployment is a gateway under test. It must be able to reach peers on this
// machine's loopback, over plain HTTP.
type Deployment interface {
	URL() string
	Token() string // the root operator's
	Logs() string
	Close() error
}

// targets start each kind of deployment, in a scratch directory.
var targets = map[string]func(dir string) (Deployment, error){
	"embedded":  func(dir string) (Deployment, error) { return harness.StartEmbedded(binary, dir) },
	"url":       func(string) (Deployment, error) { return running{}, nil },
	"ministack": func(string) (Deployment, error) { return findMiniStack() },
}

// running is the deployment at HOPGATE_URL.
type running struct{}

func (running) URL() string   { return os.Getenv("HOPGATE_URL") }
func (running) Token() string { return os.Getenv("HOPGATE_TOKEN") }
func (running) Logs() string  { return "" }
func (running) Close() error  { return nil }

var (
	target     = cmp.Or(os.Getenv("HOPGATE_TEST_TARGET"), "embedded")
	binary     string // the CLI
	deployment Deployment
)

func TestMain(m *testing.M) {
	_ = flag.Set("test.parallel", "12") // cases mostly wait; the command line can still say otherwise
	if err := runSuite(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func runSuite(m *testing.M) error {
	start, ok := targets[target]
	if !ok {
		return fmt.Errorf("HOPGATE_TEST_TARGET must be one of %v", slices.Sorted(maps.Keys(targets)))
	}
	dir, err := os.MkdirTemp("", "hopgate-suite-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if binary, err = harness.Build(dir); err != nil {
		return err
	}
	if deployment, err = start(dir); err != nil {
		return err
	}
	m.Run()
	return deployment.Close()
}
