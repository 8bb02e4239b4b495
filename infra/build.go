package infra

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/hopgate/hopgate/functions"
	"github.com/hopgate/hopgate/shared/deploy/aws/function"
)

const (
	module     = "github.com/hopgate/hopgate"
	executable = 0o755
)

// Build compiles the functions that a deployment with these options runs, from
// the version of Hopgate that the current directory's module uses. It returns
// the directory under dir to give to [New]. The same source gives the same
// bytes, so a deploy updates only the functions that changed.
func Build(dir string, o Options) (code string, err error) {
	if code, err = filepath.Abs(filepath.Join(dir, o.variant())); err != nil {
		return "", err
	}
	find := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", module)
	find.Stderr = os.Stderr
	source, err := find.Output()
	if err != nil {
		return "", fmt.Errorf("finding the source of %s (run this inside a Go module that requires it): %w", module, err)
	}
	if len(bytes.TrimSpace(source)) == 0 {
		return "", fmt.Errorf("a vendored copy of %s lacks its functions; set GOFLAGS=-mod=mod", module)
	}
	built, tags := filepath.Join(code, ".bin"), "-tags=lambda.norpc"
	if o.TraceCollector != "" {
		tags += "," + function.TracingTag
	}
	build := exec.Command("go", "build", "-trimpath", "-buildvcs=false", tags, "-ldflags=-s -w", "-o", built+"/", "./functions/...")
	build.Dir = string(bytes.TrimSpace(source))
	build.Env = append(os.Environ(), "GOWORK=off", "CGO_ENABLED=0", "GOOS=linux", "GOARCH="+string(cmp.Or(o.Architecture, ARM64)))
	if output, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building the functions: %w\n%s", err, output)
	}
	for _, f := range functions.All {
		err = errors.Join(err, place(filepath.Join(built, string(f.Name)), filepath.Join(code, string(f.Name))))
	}
	return code, err
}

// variant names the build that the options call for.
func (o Options) variant() string {
	name := string(cmp.Or(o.Architecture, ARM64))
	if o.TraceCollector != "" {
		name += "-" + function.TracingTag
	}
	return name
}

// place makes a binary the only file of an asset. It leaves alone an asset that
// is up to date, which another synthesis may be reading.
func place(binary, asset string) error {
	bootstrap := filepath.Join(asset, "bootstrap")
	// Lambda runs a function as a user that does not own its file, and the CDK
	// zips a file with whatever mode the umask gave it.
	if err := os.Chmod(binary, executable); err != nil {
		return err
	}
	built, err := os.Stat(binary)
	if placed, _ := os.Stat(bootstrap); err != nil || os.SameFile(built, placed) {
		return err
	}
	return errors.Join(os.RemoveAll(asset), os.Mkdir(asset, 0o755), os.Link(binary, bootstrap))
}
