// The CDK app deploys one Hopgate stack, as deploy.yaml describes it. That file
// is optional, and HOPGATE_DEPLOY names another. With -plain, it writes a template
// that needs no CDK, and the functions' zips beside it.
package main

import (
	"cmp"
	"errors"
	"flag"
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
	plain := flag.String("plain", "", "write a plain CloudFormation template and its zips into this `directory`")
	flag.Parse()
	err := synthesize(*plain)
	jsii.Close()
	if err != nil {
		fmt.Fprintln(os.Stderr, "hopgate:", err)
		os.Exit(1)
	}
}

func synthesize(plain string) (err error) {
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
	if plain != "" {
		return writePlain(plain, code, d)
	}
	app, stack := newStack(d, cmp.Or(os.Getenv("CDK_OUTDIR"), "cdk.out"), nil)
	d.FirstDeploy = app.Node().TryGetContext(new("first-deploy")) == "true" // see scripts/deploy.sh
	h, err := infra.New(stack, "Gateway", code, d.Options)
	if err != nil {
		return err
	}
	addOutputs(stack, h)
	app.Synth(nil)
	return nil
}

func writePlain(dir, code string, d deployment) error {
	scratch, err := os.MkdirTemp("", "hopgate-plain-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	app, stack := newStack(d, scratch, awscdk.NewBootstraplessSynthesizer(nil))
	h, err := infra.NewPlain(stack, "Gateway", code, dir, d.Options)
	if err != nil {
		return err
	}
	addOutputs(stack, h)
	app.Synth(nil)
	template, err := os.ReadFile(filepath.Join(scratch, *stack.TemplateFile()))
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, "template.json"), template, 0o644)
}

func newStack(d deployment, out string, synthesizer awscdk.IStackSynthesizer) (awscdk.App, awscdk.Stack) {
	app := awscdk.NewApp(&awscdk.AppProps{AnalyticsReporting: new(false), Outdir: &out})
	return app, awscdk.NewStack(app, new(cmp.Or(d.Stack, "Hopgate")), &awscdk.StackProps{
		Description: new("Hopgate, a gateway that governs agent-to-agent calls"),
		Env:         &awscdk.Environment{Account: optional(d.Account), Region: optional(d.Region)},
		Synthesizer: synthesizer,
	})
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
	output := func(name, value string) awscdk.CfnOutput {
		return awscdk.NewCfnOutput(stack, new(name+"Output"), &awscdk.CfnOutputProps{Key: &name, Value: &value}) // a parameter may have its name
	}
	// In a plain template, a parameter decides whether there is such a resource.
	onlyIf := func(condition string, o awscdk.CfnOutput) {
		if c, ok := stack.Node().TryFindChild(&condition).(awscdk.CfnCondition); ok {
			o.SetCondition(c)
		}
	}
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
		onlyIf("HasAuditArchive", output("AuditArchive", *h.AuditArchive.BucketName()))
	}
	if domain := h.API.DomainName(); domain != nil {
		onlyIf("HasDomainName", output("DomainTarget", *domain.DomainNameAliasDomainName()))
	}
}

func optional(value string) *string {
	if value == "" {
		return nil
	}
	return &value
}
