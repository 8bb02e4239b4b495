//go:build interop

package integration

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/interp"
	"mvdan.cc/sh/v3/syntax"

	"github.com/hopgate/hopgate/shared/base/rawjson"
)

var (
	// notRun are the commands that need AWS, or that build and test the project.
	// The CLI's own tests check their flags and make targets.
	notRun = []string{
		"make bootstrap", "make deploy", "make destroy", "aws dynamodb", "aws kms", "hopgate audit add-key --table", "hopgate restore --table",
		"hopgate audit verify archive", // which takes an hour to fill
		"aws s3", "aws cloudformation", "aws iam", "aws apigateway", "npm", "npx", "make ministack",
		"make build", "make demo", "make test", "make bench", "make cost", "go test", "git pull",
	}
	// sampled are the transcripts whose output depends on a history that the page does not give.
	sampled = []string{"hopgate plan", "hopgate policy test --replay", "hopgate ledger tree"}
	// endless are the commands that run until they are interrupted.
	endless = []string{"hopgate dev", "hopgate hops tail", "hopgate audit export --follow"}
	// tools are the other programs that an example may run.
	tools = []string{"base64", "cat", "curl", "grep", "head", "jq", "openssl", "tail"}
)

func beginsWithAny(command string, beginnings []string) bool {
	return slices.ContainsFunc(beginnings, func(b string) bool { return strings.HasPrefix(command, b) })
}

// Each page has a gateway and a shell of its own, and is read from the top.
func TestTheManualsShellExamplesWork(t *testing.T) {
	paths, _ := filepath.Glob("../docs/*/*.md")
	for _, path := range append(paths, "../README.md") {
		if examples := examplesIn(t, path); len(examples) > 0 {
			t.Run(filepath.Base(path), func(t *testing.T) {
				t.Parallel()
				r := newReader(t, filepath.Base(path))
				for _, e := range examples {
					r.try(e)
				}
			})
		}
	}
}

// An example is a script, or one command of a transcript and what it prints.
type example struct{ script, output string }

type block struct{ language, text string }

func blocksIn(t *testing.T, path string) (blocks []block) {
	page := string(must(os.ReadFile(path))(t))
	for _, found := range regexp.MustCompile("(?ms)^ *```(\\w*)\n(.*?)^ *```$").FindAllStringSubmatch(page, -1) {
		blocks = append(blocks, block{found[1], found[2]})
	}
	return blocks
}

func examplesIn(t *testing.T, path string) (examples []example) {
	for _, b := range blocksIn(t, path) {
		switch {
		case strings.HasPrefix(b.text, "$ "):
			for _, turn := range regexp.MustCompile(`(?m)^\$ `).Split(b.text, -1)[1:] {
				command, output, _ := strings.Cut(turn, "\n")
				examples = append(examples, example{command, output})
			}
		case slices.Contains([]string{"sh", "bash", "shell", "console"}, b.language):
			examples = append(examples, example{script: b.text})
		}
	}
	return examples
}

// A reader types a page's examples into a shell.
type reader struct {
	*world
	dir     string
	shell   *interp.Runner
	printed bytes.Buffer
	hosts   *strings.Replacer

	toolServer *mcp.Server
}

func newReader(t *testing.T, page string) *reader {
	r := &reader{world: worldOn(t, startProcess(t, t.TempDir())), dir: t.TempDir()}
	r.shell = must(interp.New(
		interp.Dir(r.dir), interp.Env(expand.ListEnviron(r.prepare(page)...)), interp.Params("-eu", "-o", "pipefail"),
		interp.StdIO(nil, &r.printed, t.Output()),
		interp.ExecHandlers(func(interp.ExecHandlerFunc) interp.ExecHandlerFunc { return r.exec }),
	))(t)
	return r
}

func (r *reader) try(e example) {
	script := must(syntax.NewParser().Parse(strings.NewReader(r.localize(e.script)), ""))(r)
	ctx, cancel := context.WithTimeout(r.Context(), time.Minute)
	defer cancel()
	r.printed.Reset()
	if err := r.shell.Run(ctx, script); err != nil {
		r.Fatalf("%v, in:\n%s\nwhich printed:\n%s", err, e.script, &r.printed)
	}
	if e.output != "" && !beginsWithAny(e.script, sampled) {
		equal(r, "the output of "+e.script, r.printed.String(), e.output)
	}
}

func (r *reader) exec(ctx context.Context, args []string) error {
	args[0] = strings.TrimPrefix(args[0], "bin/")
	typed := strings.Join(args, " ")
	if beginsWithAny(typed, notRun) {
		return nil
	}
	program := args[0]
	if program == "hopgate" {
		program = binary
	} else if !slices.Contains(tools, program) {
		return fmt.Errorf("%s: add it to tools, or to notRun if it cannot run here", typed)
	}
	shell := interp.HandlerCtx(ctx)
	cmd := exec.CommandContext(ctx, program, r.fillIn(args)[1:]...)
	cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr = shell.Dir, shell.Stdin, shell.Stdout, shell.Stderr
	for name, variable := range shell.Env.Each {
		if variable.Exported {
			cmd.Env = append(cmd.Env, name+"="+variable.String())
		}
	}
	run := (*exec.Cmd).Run
	if program == "curl" {
		run = runCurl
	} else if beginsWithAny(typed, endless) {
		run = runUntilItPrints
	}
	if err := run(cmd); err != nil {
		return fmt.Errorf("%s: %w", typed, err)
	}
	return nil
}

// runCurl fails on a refusal, which curl itself would only print.
func runCurl(cmd *exec.Cmd) error {
	var body strings.Builder
	cmd.Args, cmd.Stdout = append(cmd.Args, "--silent", "--show-error", "--fail-with-body"), io.MultiWriter(cmd.Stdout, &body)
	if err := cmd.Run(); err != nil {
		return err
	} else if answer, _ := rawjson.Parse([]byte(body.String())); answer.Get("error").IsSet() {
		return errors.New("the call was refused")
	}
	return nil
}

func runUntilItPrints(cmd *exec.Cmd) error {
	cmd.Stdout = nil
	stdout, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return err
	}
	if bufio.NewScanner(stdout).Scan() {
		err = cmd.Process.Signal(os.Interrupt)
	}
	return errors.Join(err, cmd.Wait())
}
