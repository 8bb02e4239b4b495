//go:build aws && linux

package rig

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"

	"github.com/hopgate/hopgate/shared/deploy/aws/moto"
)

// An App is the CDK's output. Synthesizing one takes seconds, and deploying it
// a moment, so tests that each need a deployment share an app.
type App struct{ out string }

// standIn is the template's public URL, which each deployment replaces with its own.
const standIn = "http://rig.invalid"

// Synthesize builds the app in dir, with the given options of deploy.yaml,
// parted by commas. The gateway can reach peers on loopback, over plain HTTP.
func Synthesize(dir, options string) (App, error) {
	app, file := App{filepath.Join(dir, "cdk.out")}, filepath.Join(dir, "deploy.yaml")
	text := fmt.Sprintf(`{account: "%s", region: %s, architecture: %s, public-url: "%s/v1",
egress: {allow-http: true, allow-loopback: true}, %s}`, moto.Account, moto.Region, runtime.GOARCH, standIn, options)
	if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
		return App{}, err
	}
	cmd := exec.Command("go", "run", "./infra/app")
	cmd.Dir = moto.Root()
	cmd.Env = append(os.Environ(), "HOPGATE_DEPLOY="+file, "CDK_OUTDIR="+app.out, "AWS_EC2_METADATA_DISABLED=true")
	if output, err := cmd.CombinedOutput(); err != nil {
		return App{}, fmt.Errorf("synthesizing: %w\n%s", err, output)
	}
	return app, nil
}
