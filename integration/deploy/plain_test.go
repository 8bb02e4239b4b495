//go:build aws && linux

package deploy

import (
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// example returns the shell example about deploying that has a text in it.
func example(t *testing.T, text string) string {
	t.Helper()
	pages := string(must(os.ReadFile("docs/guides/deploy-tools.md"))(t)) + string(must(os.ReadFile("docs/reference/aws.md"))(t))
	for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(pages, -1) {
		if strings.Contains(block[1], text) {
			return block[1]
		}
	}
	t.Fatalf("the manual has no example of %s", text)
	return ""
}

const codeBucket = "hopgate-code"

func TestThePlainTemplate(t *testing.T) {
	t.Parallel()
	dist := t.TempDir()
	must(try([]string{"HOPGATE_DEPLOY=" + save(t, onMiniStack)}, "make", "dist-aws", "AWS_DIST="+dist))(t)
	wantRunnableZips(t, dist)
	inManual := strings.NewReplacer("dist/aws", dist, "BUCKET", codeBucket, "--stack-name Hopgate", "--stack-name Plain")
	run(t, "bash", "-ec", inManual.Replace(example(t, "aws s3 cp")))

	t.Run("deploys with CloudFormation alone", func(t *testing.T) {
		t.Parallel()
		// The CLI names each change set for the current second, and MiniStack can deploy twice in one.
		paced := strings.ReplaceAll(example(t, "ProtectTable=false"), "\naws cloudformation deploy", "\nsleep 1\naws cloudformation deploy")
		run(t, "bash", "-ec", inManual.Replace(paced))
		first := find(t, "Plain")
		equal(t, "the table is protected", first.tableIsProtected(), true)
		equal(t, "the archive that nobody asked for", first.outputs["AuditArchive"], "")
		tenant := newTenant(first)
		tenant.askToPay(first)(first)

		// A second stack takes over the data, and is given many of the other parameters.
		run(t, "aws", "cloudformation", "delete-stack", "--stack-name", "Plain")
		topic := aws[string](t, "TopicArn", "sns", "create-topic", "--name", "plain")
		run(t, "aws", "cloudformation", "deploy", "--stack-name", "Restored", "--template-file", dist+"/template.json", "--s3-bucket", codeBucket,
			"--capabilities", "CAPABILITY_NAMED_IAM", "--parameter-overrides", "CodeBucket="+codeBucket, "ProtectTable=true",
			"AdoptTableStream="+first.outputs["TableStream"], "AdoptSigningKey="+first.outputs["SigningKey"],
			"AdoptWrappingKey="+first.outputs["WrappingKey"],
			"AlarmTopic="+topic, "AccessLog=true", "LogRetentionDays=7", "MailFrom=approvals@example.com", "AllowRanges=10.1.0.0/16,fd12::/32",
			"AuditArchive=true", "ThrottleRate=1", "ThrottleBurst=20")
		second := find(t, "Restored")
		equal(t, "the tables and keys that it made", len(second.resources("DynamoDB::Table"))+len(second.resources("KMS::Key")), 0)
		tenant.wantServedBy(second)
		tenant.wantArchivedBy(second)
		second.wantAlarmsTo(topic)
		contains(t, "the send function", run(t, "aws", "lambda", "get-function-configuration", "--function-name", second.function("send")),
			`\"allow-ranges\":[\"10.1.0.0/16\",\"fd12::/32\"]`, `\"mail-from\":\"approvals@example.com\"`, `\"deployment\":\"Restored-`)
		eventually(t, "the throttle refuses a call in the gateway's words", func() bool {
			response, body := second.send("no-key", "greet") //nolint:bodyclose // send has closed it
			return response.StatusCode == http.StatusServiceUnavailable &&
				response.Header.Get("Retry-After") == "1" && strings.Contains(body, "A2A_OVERLOADED")
		})
	})

	t.Run("deploys through CfnInclude from TypeScript", func(t *testing.T) {
		t.Parallel()
		cdk := must(filepath.Abs(strings.TrimSpace(run(t, "make", "--silent", "--no-print-directory", "--eval", "cli:;@echo $(CDK)", "cli"))))(t)
		// The packages are installed already, and the CLI is the pinned one.
		run(t, "bash", "-ec", "cd examples/cdk\n"+strings.NewReplacer("npm ci\n", "", "BUCKET", codeBucket, "npx aws-cdk deploy",
			cdk+" deploy --require-approval never --output "+t.TempDir()+" --context template="+dist+"/template.json").
			Replace(example(t, "npx aws-cdk")))
		g := find(t, "Agents")
		g.wantAlarmsTo(g.resources("SNS::Topic")[0])
		newTenant(g).askToPay(g)(g)
	})
}

func (g gateway) wantAlarmsTo(topic string) {
	g.Helper()
	alarms := g.resources("CloudWatch::Alarm")
	actions := aws[[]string](g.T, "MetricAlarms[].AlarmActions[]", append([]string{"cloudwatch", "describe-alarms", "--alarm-names"}, alarms...)...)
	equal(g.T, "the alarms' actions", strings.Join(slices.Compact(slices.Clone(actions)), " "), topic)
	equal(g.T, "the number of alarms that have one", len(actions), len(alarms))
}
