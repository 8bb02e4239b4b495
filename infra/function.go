package infra

import (
	"cmp"
	"slices"
	"time"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"
	"github.com/aws/aws-cdk-go/awscdk/v2/awslambda"
	"github.com/aws/aws-cdk-go/awscdk/v2/awslogs"
	"github.com/aws/constructs-go/constructs/v10"
	"github.com/go-json-experiment/json"

	"github.com/hopgate/hopgate/functions"
	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/deploy/aws/function"
	"github.com/hopgate/hopgate/shared/serve/api"
)

// bufferedTimeout is how long API Gateway waits for a reply that is not streamed.
const bufferedTimeout = 29 * time.Second

func (h *Hopgate) addFunctions(code func(api.Function) awslambda.Code) {
	h.Functions = map[api.Function]awslambda.Function{}
	environment := h.environment()
	for _, f := range functions.All {
		h.Functions[f.Name] = h.function(f, code(f.Name), environment)
	}
}

func (h *Hopgate) environment() *map[string]*string {
	settings := function.Settings{
		Deployment: h.name, PublicURL: h.URL, Buffered: h.options.Buffered, NoStreaming: h.options.NoStreaming, Egress: h.options.Egress,
		Table: *h.Table.TableName(), SigningKey: *h.SigningKey.KeyArn(), WrappingKey: *h.WrappingKey.KeyArn(),
		OperatorSecret: *h.OperatorToken.SecretArn(), WorkspaceRoles: h.workspaceRoleARNs(),
		StateMachines: h.stateMachineARNs(), BlobBucket: *h.Blobs.BucketName(), MailFrom: h.options.MailFrom,
	}
	if h.Checkpoints != nil {
		settings.CheckpointBucket = *h.Checkpoints.BucketName()
	}
	if h.AuditArchive != nil {
		settings.ArchiveBucket = *h.AuditArchive.BucketName()
	}
	encoded, err := json.Marshal(settings)
	if err != nil {
		panic(err) // plain data
	}
	return &map[string]*string{function.SettingsVariable: new(string(encoded))}
}

func (h *Hopgate) function(f functions.Function, code awslambda.Code, environment *map[string]*string) awslambda.Function {
	scope, sizing := constructs.NewConstruct(h.Construct, new(string(f.Name))), h.options.Functions[string(f.Name)]
	role := awsiam.NewRole(scope, new("Role"), &awsiam.RoleProps{AssumedBy: awsiam.NewServicePrincipal(new("lambda.amazonaws.com"), nil)})
	logs := h.logGroup(scope)
	logs.GrantWrite(role)
	h.grant(role, f.Grants)

	props := &awslambda.FunctionProps{
		Description:  new("Hopgate " + string(f.Name)),
		Code:         code,
		Handler:      new("bootstrap"),
		Runtime:      awslambda.Runtime_PROVIDED_AL2023(),
		Architecture: awslambda.Architecture_ARM_64(),
		MemorySize:   new(float64(cmp.Or(sizing.MemoryMB, f.MemoryMB))),
		Timeout:      duration(f.Timeout),
		Environment:  environment,
		Role:         role,

		// Lambda's three lines for each invocation would double the cost of the logs.
		LogGroup: logs, LoggingFormat: awslambda.LoggingFormat_JSON, SystemLogLevelV2: awslambda.SystemLogLevel_WARN,
	}
	if h.options.Architecture == AMD64 {
		props.Architecture = awslambda.Architecture_X86_64()
	}
	if h.options.Buffered && slices.ContainsFunc(api.Routes, func(r api.Route) bool { return r.Function == f.Name }) {
		props.Timeout = duration(min(f.Timeout, bufferedTimeout))
	}
	if sizing.ReservedConcurrency > 0 {
		props.ReservedConcurrentExecutions = new(float64(sizing.ReservedConcurrency))
	}
	created := awslambda.NewFunction(scope, new("Function"), props)
	if f.Peers && h.options.TraceCollector != "" { // only these run hops
		created.AddEnvironment(new("OTEL_EXPORTER_OTLP_ENDPOINT"), &h.options.TraceCollector, nil)
	}
	if f.Peers && len(h.options.VPC.Subnets) > 0 {
		attachToVPC(created, map[string][]string{"SubnetIds": h.options.VPC.Subnets, "SecurityGroupIds": h.options.VPC.SecurityGroups})
	}
	excuse(role, map[string]string{"IAM5": "Wildcards stand for this deployment's own workspace roles and folders of objects, " +
		"or go with actions that name no resource, or that a condition narrows to one sender."})
	return created
}

func (h *Hopgate) logGroup(scope constructs.Construct) awslogs.LogGroup {
	logs := awslogs.NewLogGroup(scope, new("Logs"), &awslogs.LogGroupProps{RemovalPolicy: awscdk.RemovalPolicy_DESTROY})
	days := cmp.Or(h.options.LogRetentionDays, defaults.LogRetentionDays)
	logs.Node().DefaultChild().(awslogs.CfnLogGroup).SetRetentionInDays(new(float64(days)))
	return logs
}

func attachToVPC(f awslambda.Function, config any) {
	f.Node().DefaultChild().(awslambda.CfnFunction).AddPropertyOverride(new("VpcConfig"), config)
	// Lambda needs these to attach the function. The condition keeps them from its code.
	allow(f.Role(), "*", when("Null", "lambda:SourceFunctionArn", "true"),
		"ec2:CreateNetworkInterface", "ec2:DescribeNetworkInterfaces", "ec2:DescribeSubnets",
		"ec2:DeleteNetworkInterface", "ec2:AssignPrivateIpAddresses", "ec2:UnassignPrivateIpAddresses")
}

func duration(d time.Duration) awscdk.Duration { return awscdk.Duration_Seconds(new(d.Seconds())) }
