// The CDK app deploys one Hopgate stack, as deploy.yaml describes it. That file
// is optional, and HOPGATE_DEPLOY names another.
package main

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/jsii-runtime-go"

	"github.com/hopgate/hopgate/infra"
	"github.com/hopgate/hopgate/shared/workspace/config"
)

// A deployment is the file's content.
type deployment struct {
	Stack   string `json:"stack,omitzero"`
	Account string `json:"account,omitzero"` // these two pin the stack, so that other credentials cannot deploy it
	Region  string `json:"region,omitzero"`
	infra.Options
}

func main() {
	err := synthesize()
	jsii.Close()
	if err != nil {
		fmt.Fprintln(os.Stderr, "hopgate:", err)
		os.Exit(1)
	}
}

func synthesize() (err error) {
	defer func() { // the CDK panics at what it refuses, such as a stack's name or size
		if refused := recover(); refused != nil {
			err = fmt.Errorf("%v", refused)
		}
	}()
	d, err := read(os.Getenv("HOPGATE_DEPLOY"))
	if err != nil {
		return err
	}
	code, err := infra.Build(filepath.Join("build", "functions"), d.Options)
	if err != nil {
		return err
	}
	app := awscdk.NewApp(&awscdk.AppProps{AnalyticsReporting: new(false), Outdir: new(cmp.Or(os.Getenv("CDK_OUTDIR"), "cdk.out"))})
	stack := awscdk.NewStack(app, new(cmp.Or(d.Stack, "Hopgate")), &awscdk.StackProps{
		Description: new("Hopgate, a gateway that governs agent-to-agent calls"),
		Env:         &awscdk.Environment{Account: optional(d.Account), Region: optional(d.Region)},
	})
	h, err := infra.New(stack, "Gateway", code, d.Options)
	if err != nil {
		return err
	}
	addOutputs(stack, h)
	app.Synth(nil)
	return nil
}

func read(named string) (d deployment, err error) {
	path := cmp.Or(named, "deploy.yaml")
	text, err := os.ReadFile(path)
	if named == "" && errors.Is(err, fs.ErrNotExist) {
		return d, nil
	} else if err != nil {
		return d, err
	}
	lines, err := config.Decode(string(text), &d)
	if err == nil {
		err = lines.Locate(d.Validate())
	}
	if err != nil {
		return d, fmt.Errorf("%s: %w", path, err)
	}
	return d, nil
}

func addOutputs(stack awscdk.Stack, h *infra.Hopgate) {
	output := func(name, value string) { awscdk.NewCfnOutput(stack, &name, &awscdk.CfnOutputProps{Value: &value}) }
	output("URL", h.URL)
	output("OperatorToken", fmt.Sprintf("aws secretsmanager get-secret-value --region %s --secret-id %s --query SecretString --output text",
		*stack.Region(), *h.OperatorToken.SecretArn()))
	output("Table", *h.Table.TableName())
	output("TableStream", *h.Table.TableStreamArn())
	output("SigningKey", *h.SigningKey.KeyArn())
	output("WrappingKey", *h.WrappingKey.KeyArn())
	output("Blobs", *h.Blobs.BucketName())
	if h.Checkpoints != nil {
		output("Checkpoints", *h.Checkpoints.BucketName())
	}
	if h.AuditArchive != nil {
		output("AuditArchive", *h.AuditArchive.BucketName())
	}
	if domain := h.API.DomainName(); domain != nil {
		output("DomainTarget", *domain.DomainNameAliasDomainName())
	}
}

func optional(value string) *string {
	if value == "" {
		return nil
	}
	return &value
}
