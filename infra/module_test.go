//go:build aws

package infra_test

import (
	"debug/buildinfo"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/hopgate/hopgate/functions"
	"github.com/hopgate/hopgate/shared/deploy/aws/moto"
)

func readFile(t *testing.T, path ...string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// moduleOf returns a module that requires the checkout and has the program in
// it. It shares the checkout's built functions, which the rig needs anyway.
func moduleOf(t *testing.T, program string) string {
	const hopgate = "github.com/hopgate/hopgate"
	dir, built := t.TempDir(), filepath.Join(moto.Root(), "build")
	requirements := strings.Replace(readFile(t, "../go.mod"), hopgate, "example.com/agents", 1)
	err := errors.Join(
		os.WriteFile(filepath.Join(dir, "go.mod"),
			fmt.Appendf(nil, "%s\nrequire %s v0.0.0\nreplace %[2]s => %q\n", requirements, hopgate, moto.Root()), 0o600),
		os.WriteFile(filepath.Join(dir, "go.sum"), []byte(readFile(t, "../go.sum")), 0o600),
		os.WriteFile(filepath.Join(dir, "main.go"), []byte(program), 0o600),
		os.MkdirAll(built, 0o755),
		os.Symlink(built, filepath.Join(dir, "build")),
	)
	if err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestTheManualsAppSynthesizesFromAnotherModuleWithItsFunctions(t *testing.T) {
	t.Parallel()
	program := regexp.MustCompile("(?s)```go\n(package main.*?)```").FindStringSubmatch(readFile(t, "../docs/guides/deploy-tools.md"))[1]
	// Compiling for another architecture would take minutes.
	program = strings.Replace(program, "infra.Options{", fmt.Sprintf("infra.Options{Architecture: %q, ", runtime.GOARCH), 1)
	app, out := exec.Command("go", "run", "-ldflags=-s -w", "."), t.TempDir()
	app.Dir, app.Env = moduleOf(t, program), append(os.Environ(), "CDK_OUTDIR="+out)
	if output, err := app.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}

	got := template{T: t}
	if err := json.Unmarshal([]byte(readFile(t, out, "Agents.template.json")), &got); err != nil {
		t.Fatal(err)
	}
	got.want(all, "CloudWatch::Alarm", `"Ref": "Alarms`)
	assets, _ := filepath.Glob(filepath.Join(out, "asset.*"))
	for _, asset := range assets {
		binary, err := buildinfo.ReadFile(filepath.Join(asset, "bootstrap"))
		if err != nil {
			t.Fatal(err)
		}
		got.want(1, "Lambda::Function", filepath.Ext(asset)[1:]+".zip", `"Hopgate `+filepath.Base(binary.Path)+`"`)
	}
	if len(assets) != len(functions.All) {
		t.Errorf("there are %d assets for %d functions", len(assets), len(functions.All))
	}
}
