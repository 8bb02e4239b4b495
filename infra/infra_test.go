//go:build aws

package infra_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/assertions"
	"github.com/aws/jsii-runtime-go"
	"github.com/cdklabs/cdk-nag-go/cdknag/v2"

	"github.com/hopgate/hopgate/functions"
	"github.com/hopgate/hopgate/infra"
	"github.com/hopgate/hopgate/shared/deploy/aws/function"
	"github.com/hopgate/hopgate/shared/deploy/aws/moto"
	"github.com/hopgate/hopgate/shared/serve/api"
	"github.com/hopgate/hopgate/shared/workspace/config"
)

func TestMain(m *testing.M) {
	m.Run()
	jsii.Close()
}

const place = ":us-east-1:111122223333:"

var (
	everything = infra.Options{
		Domain:              infra.Domain{Name: "agents.example.com", Certificate: "arn:aws:acm" + place + "certificate/c", HostedZone: "Z1"},
		WebACL:              "arn:aws:wafv2" + place + "regional/webacl/w/1",
		VPC:                 infra.VPC{Subnets: []string{"subnet-0123456789abcdef0"}, SecurityGroups: []string{"sg-0123456789abcdef0"}},
		Egress:              function.Egress{AllowRanges: []netip.Prefix{netip.MustParsePrefix("10.1.0.0/16")}},
		Functions:           map[string]infra.Sizing{"admin": {ReservedConcurrency: 5, MemoryMB: 1024}},
		PermissionsBoundary: "arn:aws:iam::111122223333:policy/boundary",
		AlarmTopic:          "arn:aws:sns" + place + "alarms",
		MailFrom:            "approvals@example.com",
		TraceCollector:      "https://otel.example.com:4318",
		LogRetentionDays:    7,
		Throttle:            infra.Throttle{Rate: 300, Burst: 200},
		AccessLog:           true,
		WarmThroughput:      infra.Throughput{Writes: 9000},
		FirstDeploy:         true,
		CheckpointLockDays:  365,
		AuditArchive:        true,
		Workspaces: map[string]infra.Workspace{"acme": {
			Secrets: []string{"arn:aws:secretsmanager" + place + "secret:acme/*"},
			Invoke:  []string{"arn:aws:lambda" + place + "function:agent", "arn:aws:bedrock" + place + "guardrail/abc1"},
		}},
	}
	adopting = infra.Options{
		Egress: function.Egress{
			AllowRanges: slices.Repeat([]netip.Prefix{netip.MustParsePrefix("fd12:3456:789a:bcde:f012:3456:789a:bcde/128")}, 50),
		},
		PrivateEndpoints: []string{"vpce-1"},
		Adopt: infra.Adopt{
			Stream:     "arn:aws:dynamodb" + place + "table/restored/stream/2027-01-01T00:00:00.000",
			SigningKey: "arn:aws:kms" + place + "key/signing", WrappingKey: "arn:aws:kms" + place + "key/wrapping",
			AuditArchive: "kept-archive",
		},
	}
)

// placeholders stand in for the functions' code, which the rig tests.
func placeholders(t *testing.T, o infra.Options) string {
	dir := filepath.Join(t.TempDir(), o.Variant())
	for _, f := range functions.All {
		asset := filepath.Join(dir, string(f.Name))
		if err := errors.Join(os.MkdirAll(asset, 0o700), os.WriteFile(filepath.Join(asset, "bootstrap"), nil, 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func newStack(t *testing.T) awscdk.Stack {
	app := awscdk.NewApp(&awscdk.AppProps{Outdir: new(t.TempDir()), AnalyticsReporting: new(false)})
	return awscdk.NewStack(app, new("Test"), &awscdk.StackProps{SuppressTemplateIndentation: new(true)}) // or two deployments come near 1 MB
}

// A template is a synthesized stack, which has passed cdk-nag and cfn-lint.
type template struct {
	*testing.T
	Resources map[string]struct {
		Type, DeletionPolicy string
		Properties           json.RawMessage
	}
	Parameters map[string]struct {
		Default        any
		AllowedPattern string
	}
}

func synthesize(t *testing.T, deployments ...infra.Options) template {
	t.Helper()
	stack := newStack(t)
	for i, options := range deployments {
		if _, err := infra.New(stack, "Gateway"+strings.Repeat("X", i), placeholders(t, options), options); err != nil {
			t.Fatal(err)
		}
	}
	return check(t, stack)
}

// check synthesizes a stack, and has cfn-lint ignore the given rules.
func check(t *testing.T, stack awscdk.Stack, ignored ...string) template {
	t.Helper()
	awscdk.Aspects_Of(stack).Add(cdknag.NewAwsSolutionsChecks(nil), nil)
	annotations := assertions.Annotations_FromStack(stack)
	for _, finding := range append(*annotations.FindError(new("*"), assertions.Match_AnyValue()),
		*annotations.FindWarning(new("*"), assertions.Match_AnyValue())...) {
		report, _ := json.Marshal(finding)
		t.Errorf("%s", report)
	}
	data, err := json.Marshal(assertions.Template_FromStack(stack, nil).ToJSON())
	if err != nil {
		t.Fatal(err)
	}
	t.Parallel() // the CDK serves one test at a time, and this one is done with it
	lint := exec.Command(filepath.Join(moto.Root(), ".tools/aws/bin/python"), "-c", "from cfnlint.runner import main; main()",
		"--ignore-checks", "W3005") // the CDK makes each function depend on its role twice
	lint.Args = append(lint.Args, ignored...)
	lint.Stdin = strings.NewReader(string(data))
	if output, err := lint.CombinedOutput(); err != nil {
		t.Errorf("cfn-lint: %v\n%s", err, output)
	}
	result := template{T: t}
	if err := json.Unmarshal(data, &result); err != nil {
		t.Fatal(err)
	}
	result.wantWithinQuotas()
	return result
}

// wantWithinQuotas checks the sizes that AWS knows only once it has resolved each reference.
func (t template) wantWithinQuotas() {
	for id, r := range t.Resources {
		var properties map[string]any
		if err := json.Unmarshal(r.Properties, &properties); err != nil {
			t.Fatal(err)
		}
		for name, quota := range map[string]int{"PolicyDocument": 10240, "AssumeRolePolicyDocument": 2048, "Environment": 4096} {
			if resolved, _ := json.Marshal(resolve(properties[name])); len(resolved) > quota {
				t.Errorf("the %s of %s has about %d bytes; AWS takes %d", name, id, len(resolved), quota)
			}
		}
	}
}

// resolve puts text of a generous length in the place of each reference.
func resolve(value any) any {
	switch value := value.(type) {
	case []any:
		for i := range value {
			value[i] = resolve(value[i])
		}
	case map[string]any:
		if ref, ok := value["Ref"].(string); ok && strings.HasPrefix(ref, "AWS::") {
			return "ap-southeast-7"
		} else if ok || value["Fn::GetAtt"] != nil {
			return strings.Repeat("x", 110)
		} else if join, ok := value["Fn::Join"].([]any); ok {
			if parts, ok := resolve(join[1]).([]any); ok {
				return fmt.Sprint(parts...)
			}
			return strings.Repeat(`"100.100.100.100/32",`, 50) // a parameter's list of ranges
		} else if choice, ok := value["Fn::If"].([]any); ok {
			return resolve(choice[1])
		} else if value["Fn::Select"] != nil {
			return strings.Repeat("x", 110)
		}
		for name := range value {
			value[name] = resolve(value[name])
		}
	}
	return value
}

const all = -1

// want checks how many resources of a type have all the texts in their
// properties. To want all of them is also to want at least one.
func (t template) want(n int, kind string, texts ...string) {
	t.Helper()
	total, matching := 0, 0
	for r := range maps.Values(t.Resources) {
		if r.Type != "AWS::"+kind {
			continue
		}
		total++
		have := string(r.Properties) + " DeletionPolicy=" + r.DeletionPolicy + "."
		if !slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(have, text) }) {
			matching++
		}
	}
	if n == all {
		n = max(total, 1)
	}
	if matching != n {
		t.Errorf("%d of %d %s resources have %q; want %d", matching, total, kind, texts, n)
	}
}

func TestTheDefaultDeploymentStreamsRetainsAndOpensNothing(t *testing.T) {
	got := synthesize(t, infra.Options{})
	got.want(1, "ApiGateway::RestApi", `"Types":["REGIONAL"]`, `"BinaryMediaTypes":["*/*"]`)
	got.want(all, "ApiGateway::Method", `"ResponseTransferMode":"STREAM"`, "response-streaming-invocations", `"TimeoutInMillis"`)
	got.want(len(api.Preflights()), "ApiGateway::Method", `"HttpMethod":"OPTIONS"`, "Gatewaycard")
	got.want(1, "ApiGateway::Method", "Gatewaysend", `"TimeoutInMillis":900000`)
	got.want(1, "ApiGateway::GatewayResponse", `"THROTTLED"`, `"503"`, `header.Retry-After":"'1'"`, "A2A_OVERLOADED")
	got.want(1, "ApiGateway::GatewayResponse", `"INTEGRATION_FAILURE"`, `"503"`, `header.Retry-After":"'1'"`, "A2A_NO_FUNCTION")
	got.want(1, "DynamoDB::Table", "PAY_PER_REQUEST", `"PointInTimeRecoveryEnabled":true`, `"AttributeName":"x","Enabled":true`)
	got.want(1, "DynamoDB::Table", `"DeletionProtectionEnabled":true`, "DeletionPolicy=Retain.")
	got.want(0, "DynamoDB::Table", "WarmThroughput")
	got.wantKeptUnlessRolledBack("KMS::Key", "S3::Bucket")
	got.want(1, "ApiGateway::Stage", `"ThrottlingRateLimit":2000`, `"ThrottlingBurstLimit":1000`, `"ResourcePath":"/*"`, `"DataTraceEnabled":false`)
	got.want(0, "ApiGateway::Stage", "AccessLogSetting") // it would fail the deploy on a new account
	got.want(len(functions.All), "Lambda::Function", `"provided.al2023"`, `["arm64"]`)
	got.want(len(functions.All), "IAM::Role", "lambda.amazonaws.com")
	got.want(2, "StepFunctions::StateMachine", "TimestampPath")
	got.wantValidDefinitions()
	got.want(1, "S3::Bucket", `"ExpirationInDays":35`)
	got.want(0, "IAM::Role", "ManagedPolicyArns")
	got.want(1, "IAM::Policy", "kms:Sign")
	got.want(0, "IAM::Policy", "dynamodb:Scan")
	got.want(0, "IAM::Policy", "ses:")
	got.want(all, "Logs::LogGroup", `"RetentionInDays":90`)
	got.want(1, "Lambda::EventSourceMapping", `"MaximumRetryAttempts":3`, `"OnFailure"`, "TRIM_HORIZON", "inbox#")
	got.want(1, "Events::Rule", "rate(1 minute)")
	got.want(1, "CloudWatch::Alarm", "SealingLag", `"TreatMissingData":"breaching"`)
	got.want(1, "CloudWatch::Alarm", "ApproximateNumberOfMessagesVisible")
	got.want(len(functions.All), "CloudWatch::Alarm", `"Throttles"`)
	got.want(1, "CloudWatch::Alarm", `"5XXError"`, `"Statistic":"Average"`, `"Threshold":0.05`, `"Period":60`, `"EvaluationPeriods":3`)
	for _, metric := range []string{"ReadThrottleEvents", "WriteThrottleEvents"} {
		got.want(1, "CloudWatch::Alarm", metric, `"Name":"TableName"`, `"Statistic":"Sum"`, `"Threshold":0`, `"EvaluationPeriods":3`)
	}
	got.wantTheAlarmsThatArePriced()
	got.want(1, "CloudWatch::Dashboard")
	got.want(1, "SecretsManager::Secret", "GenerateSecretString")
	for _, off := range []string{"allow-", "buffered", "ReservedConcurrentExecutions", "VpcConfig", "OTEL_", "resolve:secretsmanager"} {
		got.want(0, "Lambda::Function", off)
	}
}

func (t template) wantKeptUnlessRolledBack(kinds ...string) {
	t.Helper()
	for _, kind := range kinds {
		t.want(all, kind, "DeletionPolicy=RetainExceptOnCreate.")
	}
}

func (t template) wantTheAlarmsThatArePriced() {
	t.Helper()
	priced := regexp.MustCompile(`(\d+) alarms`).FindStringSubmatch(readFile(t.T, "../docs/reference/cost.md"))
	if priced == nil {
		t.Fatal("docs/reference/cost.md gives no number of alarms")
	}
	n, _ := strconv.Atoi(priced[1])
	t.want(n, "CloudWatch::Alarm")
}

// wantNoTokenInTheAccessLog allows only values that a caller cannot choose, and the route's pattern.
func (t template) wantNoTokenInTheAccessLog() {
	t.Helper()
	safe := []string{
		"requestTime", "requestId", "identity.sourceIp", "httpMethod", "resourcePath",
		"status", "error.responseType", "responseLatency", "responseLength",
	}
	t.want(1, "ApiGateway::Stage", "AccessLogSetting", "$context.requestId", "$context.resourcePath") // API Gateway requires the ID
	for _, r := range t.Resources {
		for _, variable := range regexp.MustCompile(`\$context\.([\w.]+)`).FindAllStringSubmatch(string(r.Properties), -1) {
			if !slices.Contains(safe, variable[1]) {
				t.Errorf("the access log has %s", variable[0])
			}
		}
	}
}

// wantValidDefinitions has asl-validator check each state machine as it is deployed.
func (t template) wantValidDefinitions() {
	for id, r := range t.Resources {
		if r.Type != "AWS::StepFunctions::StateMachine" {
			continue
		}
		var machine struct{ DefinitionString string }
		if err := json.Unmarshal(r.Properties, &machine); err != nil {
			t.Fatal(err)
		}
		definition := strings.ReplaceAll(machine.DefinitionString, "${Function}", "arn:aws:lambda"+place+"function:step")
		validate := exec.Command(filepath.Join(moto.Root(), ".tools/asl/node_modules/.bin/asl-validator"), "--json-definition", definition)
		if output, err := validate.CombinedOutput(); err != nil {
			t.Errorf("asl-validator on %s: %v\n%s", id, err, output)
		}
	}
}

func TestCodeBuiltForOtherOptionsIsRefused(t *testing.T) {
	_, err := infra.New(newStack(t), "Gateway", placeholders(t, infra.Options{}), infra.Options{Architecture: infra.AMD64})
	if err == nil || !strings.Contains(err.Error(), "built for other options") {
		t.Errorf("got %v; want the mismatch named", err)
	}
}

func TestEachOptionReachesTheTemplate(t *testing.T) {
	got := synthesize(t, everything)
	got.want(1, "ApiGateway::DomainName", "agents.example.com", "TLS_1_2", "REGIONAL")
	got.want(1, "Route53::RecordSet", `"Z1"`)
	got.want(all, "Lambda::Function", `public-url\":\"https://agents.example.com\"`, "10.1.0.0/16")
	got.want(1, "WAFv2::WebACLAssociation", "webacl/w")
	got.want(1, "Lambda::Function", "Hopgate send", "subnet-0123")
	got.want(0, "Lambda::Function", "Hopgate sealer", "subnet-0123") // it calls no peer
	got.want(1, "Lambda::Function", `"ReservedConcurrentExecutions":5`, `"MemorySize":1024`)
	got.want(all, "IAM::Role", "policy/boundary")
	got.want(all, "CloudWatch::Alarm", everything.AlarmTopic)
	got.want(all, "Logs::LogGroup", `"RetentionInDays":7`)
	got.want(1, "S3::Bucket", `"Days":365,"Mode":"COMPLIANCE"`)
	got.wantKeptUnlessRolledBack("DynamoDB::Table", "KMS::Key", "S3::Bucket")
	got.want(1, "DynamoDB::Table", `"DeletionProtectionEnabled":false`, `"WarmThroughput":{"WriteUnitsPerSecond":9000}`)
	got.want(1, "ApiGateway::Stage", `"ThrottlingRateLimit":300`, `"ThrottlingBurstLimit":200`)
	got.wantNoTokenInTheAccessLog()
	got.want(0, "ApiGateway::Account")
	got.want(1, "IAM::Policy", "/checkpoints/*")
	got.want(1, "S3::Bucket", `"NoncurrentDays":30`, `"Status":"Enabled"`, "DeletionPolicy=Retain")
	got.want(2, "IAM::Policy", "/workspace=*")
	got.want(0, "IAM::Policy", "s3:Delete")
	got.want(1, "IAM::Policy", "kms:CreateKey", "kms:Sign", `"Effect":"Deny"`)
	got.want(1, "IAM::Policy", "kms:GenerateDataKeyWithoutPlaintext", "secretsmanager:GetSecretValue")
	got.want(1, "IAM::Policy", "ses:SendEmail")
	got.want(1, "IAM::Policy", "approvalstep", `"ses:FromAddress":"approvals@example.com"`)
	got.want(1, "Lambda::Function", "Hopgate send", everything.TraceCollector)
	got.want(1, "IAM::Policy", "secret:acme/*", "lambda:InvokeFunctionUrl", "bedrock:ApplyGuardrail")
}

func TestAPrivateDeploymentAdoptsATableAndKeys(t *testing.T) {
	got := synthesize(t, adopting)
	got.want(1, "ApiGateway::RestApi", `["PRIVATE"]`, `"aws:SourceVpce":["vpce-1"]`)
	got.want(0, "DynamoDB::Table")
	got.want(0, "KMS::Key")
	got.want(all, "Lambda::Function", `table\":\"restored\"`, "key/signing", "key/wrapping")
	got.want(1, "Lambda::EventSourceMapping", adopting.Adopt.Stream)
}

func TestTwoDeploymentsShareNoName(t *testing.T) {
	got := synthesize(t, infra.Options{}, infra.Options{})
	got.want(2, "DynamoDB::Table")
	got.want(0, "ApiGateway::Account")
	got.want(0, "KMS::Alias")
	for kind, name := range map[string]string{
		"DynamoDB::Table": "TableName", "Lambda::Function": "FunctionName", "IAM::Role": "RoleName", "Logs::LogGroup": "LogGroupName",
		"SQS::Queue": "QueueName", "SecretsManager::Secret": "Name", "Events::Rule": "Name",
		"CloudWatch::Alarm": "AlarmName", "CloudWatch::Dashboard": "DashboardName",
	} {
		got.want(0, kind, `"`+name+`":`)
	}
}

func TestTheLocalStackDeploymentBuffers(t *testing.T) {
	var options infra.Options
	text, err := os.ReadFile("../localstack/deploy.yaml")
	if err == nil {
		_, err = config.Decode(string(text), &options)
	}
	if err != nil {
		t.Fatal(err)
	}
	got := synthesize(t, options)
	got.want(all, "ApiGateway::Method", `/invocations"`, `"TimeoutInMillis":29000`)
	got.want(1, "ApiGateway::RestApi", "_custom_id_")
	got.want(all, "Lambda::Function", `buffered\":true`, "x86_64")
}

func TestAMistakenOptionIsNamed(t *testing.T) {
	for want, options := range map[string]infra.Options{
		"allow-loopback is for tests": {Egress: function.Egress{AllowLoopback: true}},
		"domain: give both":           {Domain: infra.Domain{Name: "agents.example.com"}},
		"vpc: give both":              {VPC: infra.VPC{Subnets: []string{"subnet-1"}}},
		"domain.name": {
			Domain: infra.Domain{Name: "https://Agents.example.com", Certificate: everything.Domain.Certificate},
		},
		"at most 16 subnets":           {VPC: infra.VPC{Subnets: make([]string, 17), SecurityGroups: []string{"sg-1"}}},
		"ASCII address":                {MailFrom: "zoë@example.com"},
		"acme.secrets[0]: give an ARN": {Workspaces: map[string]infra.Workspace{"acme": {Secrets: []string{""}}}},
		"-?????? after its name": {
			Workspaces: map[string]infra.Workspace{"acme": {Secrets: []string{"arn:aws:secretsmanager" + place + "secret:acme/token"}}},
		},
		"public-url":             {PublicURL: "agents.example.com"},
		"mail-from":              {MailFrom: "Approvals <approvals@example.com>"},
		"trace-collector":        {TraceCollector: "https://user:password@otel.example.com"},
		"log-retention-days":     {LogRetentionDays: 10},
		"throttle: use positive": {Throttle: infra.Throttle{Burst: -1}},
		"warm-throughput.writes: use at least 4000": {WarmThroughput: infra.Throughput{Writes: 3999}},
		"warm-throughput.reads: use at least 12000": {WarmThroughput: infra.Throughput{Reads: -1}},
		"an adopted table is not":                   {WarmThroughput: everything.WarmThroughput, Adopt: adopting.Adopt},
		"alarm-topic":                               {AlarmTopic: "alarms"},
		"adopt.table-stream":                        {Adopt: infra.Adopt{Stream: "restored"}},
		"adopt.wrapping-key":                        {Adopt: infra.Adopt{WrappingKey: "arn:aws:kms" + place + "alias/mine"}},
		string(api.Send):                            {Functions: map[string]infra.Sizing{"sned": {}}},
		"workspaces.acme.invoke[0]": {
			Workspaces: map[string]infra.Workspace{"acme": {Invoke: []string{"arn:aws:dynamodb" + place + "table/t"}}},
		},
	} {
		if _, err := infra.New(newStack(t), "Gateway", placeholders(t, options), options); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v; want an error about %s", err, want)
		}
	}
}
