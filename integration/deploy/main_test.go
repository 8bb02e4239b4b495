//go:build aws && linux

package deploy

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
)

const home = "build/test-deploy" // MiniStack's

// The tests share one MiniStack, and the deployment that `make ministack` made on it.
var (
	endpoint string
	exports  string // what `make ministack` printed
	running  context.Context
)

func TestMain(m *testing.M) {
	if err := runTests(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func runTests(m *testing.M) (err error) {
	port, err := freePort()
	if err == nil {
		err = os.Chdir("../..")
	}
	if err != nil {
		return err
	}
	endpoint = "http://127.0.0.1:" + port
	if err := errors.Join(confine(), buildPrivately()); err != nil {
		return err
	}

	// MiniStack outlives its parent, so the commands are ended in time to stop it.
	interrupted, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	var cancel func()
	running, cancel = context.WithTimeout(interrupted, 25*time.Minute)
	defer cancel()
	defer func() { err = errors.Join(err, exec.Command("make", "ministack-down", "MINISTACK_DIR="+home).Run()) }()
	if exports, err = try(nil, "make", "ministack", "MINISTACK_DIR="+home, "MINISTACK_PORT="+port); err != nil {
		return err
	}
	m.Run()
	return nil
}

func freePort() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	defer listener.Close()
	_, port, err := net.SplitHostPort(listener.Addr().String())
	return port, err
}

// confine leaves the commands no way to AWS, and no settings of the developer's.
func confine() (err error) {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") || strings.HasPrefix(name, "HOPGATE_") {
			err = errors.Join(err, os.Unsetenv(name))
		}
	}
	tools, absErr := filepath.Abs(".tools/ministack/bin")
	for name, value := range map[string]string{
		"AWS_ENDPOINT_URL": endpoint, "AWS_ENDPOINT_URL_S3": endpoint, "AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "test",
		"AWS_REGION": "us-east-1", "AWS_DEFAULT_REGION": "us-east-1", "AWS_EC2_METADATA_DISABLED": "true",
		"AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull, "CDK_DISABLE_CLI_TELEMETRY": "true",
		"PATH": tools + ":" + os.Getenv("PATH"),
	} {
		err = errors.Join(err, os.Setenv(name, value))
	}
	return errors.Join(err, absErr)
}

// buildPrivately has everything built under umask 077, and makes the functions
// that are already built look as if they had been.
func buildPrivately() error {
	syscall.Umask(0o077)
	built, err := filepath.Glob("build/functions/*/*/bootstrap")
	for _, path := range built {
		err = errors.Join(err, os.Chmod(path, 0o700))
	}
	return err
}

// try runs a command and returns its output. The error holds the end of what it complained of.
func try(env []string, args ...string) (string, error) {
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(running, args[0], args[1:]...)
	cmd.Env, cmd.Stdout, cmd.Stderr = slices.Concat(os.Environ(), env), &stdout, &stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	if err := cmd.Run(); err != nil {
		return stdout.String(), fmt.Errorf("%s: %w\n%s%s", strings.Join(args, " "), err, tail(stdout.String()), tail(stderr.String()))
	}
	return stdout.String(), nil
}

func tail(text string) string { return text[max(0, len(text)-4000):] }

func run(t *testing.T, args ...string) string {
	t.Helper()
	return must(try(nil, args...))(t)
}

// aws runs the AWS CLI, and returns the part of its answer that the query picks.
func aws[T any](t *testing.T, query string, args ...string) (answer T) {
	t.Helper()
	if err := json.Unmarshal([]byte(run(t, slices.Concat([]string{"aws", "--output", "json", "--query", query}, args)...)), &answer); err != nil {
		t.Fatalf("aws %s: %v", args, err)
	}
	return answer
}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

// save writes a scratch file and returns its path.
func save(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s = %v; want %v", what, got, want)
	}
}

func contains(t *testing.T, what, got string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(got, want) {
			t.Errorf("%s = %.3000s; want it to contain %q", what, got, want)
		}
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline, pace := time.Now().Add(2*time.Minute), time.Tick(100*time.Millisecond); !holds(); <-pace {
		if time.Now().After(deadline) || running.Err() != nil {
			t.Fatalf("it never came to pass that %s", what)
		}
	}
}
