// Package infra is the CDK construct that deploys Hopgate. It gives no
// resource a fixed name, so any number of deployments can share an account.
package infra

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsapigateway"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsdynamodb"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"
	"github.com/aws/aws-cdk-go/awscdk/v2/awskms"
	"github.com/aws/aws-cdk-go/awscdk/v2/awslambda"
	"github.com/aws/aws-cdk-go/awscdk/v2/awslogs"
	"github.com/aws/aws-cdk-go/awscdk/v2/awss3"
	"github.com/aws/aws-cdk-go/awscdk/v2/awssecretsmanager"
	"github.com/aws/aws-cdk-go/awscdk/v2/awssqs"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsstepfunctions"
	"github.com/aws/constructs-go/constructs/v10"
	"github.com/aws/jsii-runtime-go"

	"github.com/hopgate/hopgate/shared/port/timers"
	"github.com/hopgate/hopgate/shared/serve/api"
)

// A Hopgate is one deployment.
type Hopgate struct {
	Construct constructs.Construct

	URL            string // where callers reach it
	API            awsapigateway.RestApi
	AccessLog      awslogs.LogGroup // nil without Options.AccessLog
	Table          awsdynamodb.ITable
	SigningKey     awskms.IKey
	WrappingKey    awskms.IKey
	OperatorToken  awssecretsmanager.Secret
	Checkpoints    awss3.Bucket  // nil without Options.CheckpointLockDays
	AuditArchive   awss3.IBucket // nil without Options.AuditArchive
	Blobs          awss3.Bucket
	StateMachines  map[timers.Kind]awsstepfunctions.StateMachine
	DeadLetters    awssqs.Queue
	Functions      map[api.Function]awslambda.Function
	WorkspaceRoles map[string]awsiam.Role // for grants that Options.Workspaces cannot express

	options Options
	stack   awscdk.Stack
	name    string // unique in the account and region
}

// emulatorAccount is the account that moto makes up, and that MiniStack is given.
const emulatorAccount = "123456789012"

// New adds a deployment to scope. The code is the directory that [Build]
// returned for the same options.
func New(scope constructs.Construct, id, code string, o Options) (*Hopgate, error) {
	h, err := begin(scope, id, *awscdk.Stack_Of(scope).StackName(), code, o)
	if err != nil {
		return nil, err
	}
	if o.PermissionsBoundary != "" {
		boundary := awsiam.ManagedPolicy_FromManagedPolicyArn(h.Construct, new("Boundary"), &o.PermissionsBoundary)
		awsiam.PermissionsBoundary_Of(h.Construct).Apply(boundary)
	}
	h.addState()
	h.addArchive()
	h.addAPI()
	h.addWork(func(name api.Function) awslambda.Code {
		return awslambda.Code_FromAsset(new(filepath.Join(code, string(name))), nil)
	})
	return h, nil
}

// begin checks the options, and returns a deployment with nothing in it.
func begin(scope constructs.Construct, id, stackName, code string, o Options) (*Hopgate, error) {
	if err := o.Validate(); err != nil {
		return nil, err
	}
	if filepath.Base(code) != o.variant() {
		return nil, fmt.Errorf("the code in %q was built for other options; give Build and New the same ones", code)
	}
	h := &Hopgate{Construct: constructs.NewConstruct(scope, &id), options: o, stack: awscdk.Stack_Of(scope)}
	h.name = fmt.Sprintf("%s-%.8s", stackName, (*h.Construct.Node().Addr())[2:])
	if o.Egress.AllowLoopback && *h.stack.Account() != emulatorAccount {
		return nil, errors.New("allow-loopback is for tests: on AWS it would let a workspace call Lambda's own runtime API")
	}
	return h, nil
}

// addWork adds the functions, and all that invokes or watches them.
func (h *Hopgate) addWork(code func(api.Function) awslambda.Code) {
	h.addFunctions(code)
	h.addRoutes()
	h.addSealing()
	h.addTimers()
	h.addWorkspaceRoles()
	h.addMonitoring()
}

// namePrefix starts the names that a function must be able to work out. The
// API's ID makes them this deployment's own.
func (h *Hopgate) namePrefix() string { return "hopgate-" + *h.API.RestApiId() + "-" }

// excuse tells cdk-nag why a rule does not apply to the resources under c.
func excuse(c constructs.IConstruct, reasons map[string]string) {
	var rules []map[string]string
	for _, id := range slices.Sorted(maps.Keys(reasons)) {
		rules = append(rules, map[string]string{"id": "AwsSolutions-" + id, "reason": reasons[id]})
	}
	for _, resource := range resources(c) {
		resource.AddMetadata(new("cdk_nag"), map[string]any{"rules_to_suppress": rules})
	}
}

// resources returns the CloudFormation resources under c.
func resources(c constructs.IConstruct) (found []awscdk.CfnResource) {
	for _, child := range *c.Node().FindAll(constructs.ConstructOrder_PREORDER) {
		if resource, ok := child.(awscdk.CfnResource); ok {
			found = append(found, resource)
		}
	}
	return found
}

// list is a list of strings as the CDK takes it.
func list(values ...string) *[]*string { return jsii.Strings(values...) }
