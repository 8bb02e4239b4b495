//go:build aws && linux

package deploy

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"
)

// onMiniStack are the options of deploy.yaml that every deployment here needs.
const onMiniStack = `
account: "123456789012"
region: us-east-1
buffered: true
architecture: ` + runtime.GOARCH + `
egress: {allow-http: true, allow-loopback: true}
`

// makeApp runs `make deploy` or `make destroy` for a stack with further options.
func makeApp(t *testing.T, target, stack, options string) (string, error) {
	dir, unasked := t.TempDir(), map[string]string{"deploy": "--require-approval never", "destroy": "--force"}
	return try([]string{"HOPGATE_DEPLOY=" + save(t, "stack: "+stack+onMiniStack+options)},
		"make", target, "OUTPUTS="+dir+"/outputs.json", "CDKFLAGS=--output "+dir+"/cdk.out "+unasked[target])
}

func TestDataOutlivesAChangedStackAndThenTheStack(t *testing.T) {
	t.Parallel()
	before := find(t, "Hopgate")
	tenant := newTenant(before)
	approve := tenant.askToPay(before)

	run(t, "bash", "-ec", example(t, "aws iam create-role"))
	const changes = `
api-tags: {ms-custom-id: hopgate}
access-log: true
throttle: {rate: 300, burst: 200}
warm-throughput: {writes: 5000}
checkpoint-lock-days: 1
audit-archive: true
functions: {send: {memory-mb: 512}}
workspaces: {acme: {secrets: ["arn:aws:secretsmanager:*:*:secret:acme/*"]}}`
	printed := must(makeApp(t, "deploy", "Hopgate", changes))(t)
	after := find(t, "Hopgate")
	contains(t, "what make deploy printed", printed, "export HOPGATE_URL="+after.outputs["URL"], "export HOPGATE_TOKEN=$(aws secretsmanager ")
	for _, name := range []string{"Table", "TableStream", "SigningKey", "WrappingKey", "Blobs"} {
		equal(t, "the output "+name, after.outputs[name], before.outputs[name])
	}
	equal(t, "the operator token is the same", after.token == before.token, true)
	equal(t, "the table is protected", after.tableIsProtected(), true)
	approve(after)
	tenant.wantServedBy(after)
	eventually(t, "the changed sealer copies a checkpoint", func() bool {
		return strings.Contains(run(t, "aws", "s3api", "list-objects-v2", "--bucket", after.outputs["Checkpoints"]), tenant.workspace)
	})
	tenant.wantArchivedBy(after)
	tenant.wantRotatedBy(after)

	deployed := after.resources("Lambda::Function")
	must(makeApp(t, "destroy", "Hopgate", changes))(t)
	left := aws[[]string](t, "Functions[].FunctionName", "lambda", "list-functions")
	equal(t, "a function is left", slices.ContainsFunc(deployed, func(name string) bool { return slices.Contains(left, name) }), false)
	for _, bucket := range []string{"Blobs", "Checkpoints", "AuditArchive"} {
		run(t, "aws", "s3api", "head-bucket", "--bucket", after.outputs[bucket])
	}

	must(makeApp(t, "deploy", "Adopting", fmt.Sprintf("adopt: {table-stream: %q, signing-key: %q, wrapping-key: %q, audit-archive: %q}",
		after.outputs["TableStream"], after.outputs["SigningKey"], after.outputs["WrappingKey"], after.outputs["AuditArchive"])))(t)
	adopting := find(t, "Adopting")
	tenant.wantServedBy(adopting)
	tenant.wantArchivedBy(adopting)
}

func TestAFailedFirstDeployLeavesNothingAndTheNextIsProtected(t *testing.T) {
	t.Parallel()
	_, err := makeApp(t, "deploy", "First",
		`domain: {name: agents.example.com, certificate: "arn:aws:acm:us-east-1:123456789012:certificate/c", hosted-zone: ZNOSUCHZONE}`)
	contains(t, "the first deploy's error", fmt.Sprint(err), "ZNOSUCHZONE")
	events := aws[[][2]string](t, "StackEvents[].[ResourceType,ResourceStatus]", "cloudformation", "describe-stack-events", "--stack-name", "First")
	for _, kind := range []string{"AWS::DynamoDB::Table", "AWS::KMS::Key", "AWS::S3::Bucket"} {
		equal(t, kind+" was made", slices.Contains(events, [2]string{kind, "CREATE_COMPLETE"}), true)
		equal(t, kind+" was deleted", slices.Contains(events, [2]string{kind, "DELETE_COMPLETE"}), true)
		equal(t, kind+" was kept", slices.Contains(events, [2]string{kind, "DELETE_SKIPPED"}), false)
	}
	// MiniStack would roll back a protected table too, which AWS does not.
	contains(t, "the failed template", run(t, "aws", "cloudformation", "get-template", "--stack-name", "First"), `"DeletionProtectionEnabled": false`)

	must(makeApp(t, "deploy", "First", ""))(t)
	g := find(t, "First")
	equal(t, "the table is protected", g.tableIsProtected(), true)
	newTenant(g)
}
