package infra

import (
	"cmp"
	"slices"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"

	"github.com/hopgate/hopgate/functions"
	"github.com/hopgate/hopgate/shared/port/keyring"
	"github.com/hopgate/hopgate/shared/port/keys/kmskeys"
	"github.com/hopgate/hopgate/shared/port/store"
)

// grant turns a function's declaration into IAM statements.
func (h *Hopgate) grant(role awsiam.IRole, g functions.Grants) {
	used := slices.Concat(g.Decrypts, g.Encrypts)
	h.allowItems(role, partitions(slices.Concat(g.Reads, g.Writes), used), "dynamodb:GetItem", "dynamodb:Query")
	h.allowItems(role, partitions(slices.Concat(g.Puts, g.Writes), g.Encrypts), "dynamodb:PutItem")
	h.allowItems(role, partitions(g.Writes, nil), "dynamodb:UpdateItem", "dynamodb:DeleteItem")
	h.allowPurposes(role, used, "kms:Decrypt")
	h.allowPurposes(role, g.Encrypts, "kms:Encrypt")
	h.allowFolders(role, used, "s3:GetObject")
	h.allowFolders(role, g.Encrypts, "s3:PutObject")
	if len(used) > 0 {
		allow(role, *h.Blobs.BucketArn(), nil, "s3:ListBucket") // or S3 calls an absent blob forbidden
	}
	for _, kind := range distinct(g.Starts) {
		allow(role, h.stateMachineARNs()+string(kind), nil, "states:StartExecution")
	}
	for _, access := range h.archiveAccess(g) {
		role.AddToPrincipalPolicy(access)
	}
	h.grantRotation(role, g)
	if g.Peers {
		allow(role, h.workspaceRoleARNs()+"*", nil, "sts:AssumeRole")
	}
	if g.Mails && h.options.MailFrom != "" {
		// SES also asks about the identity of the sender's domain, its default
		// configuration set and, in the sandbox, each recipient's identity.
		for _, kind := range []string{"identity", "configuration-set"} {
			arn := h.stack.FormatArn(&awscdk.ArnComponents{Service: new("ses"), Resource: &kind, ResourceName: new("*")})
			allow(role, *arn, when("StringEquals", "ses:FromAddress", h.options.MailFrom), "ses:SendEmail")
		}
	}
	if g.Signs {
		allow(role, *h.SigningKey.KeyArn(), nil, "kms:Sign", "kms:GetPublicKey")
	}
	if g.Signs && h.Checkpoints != nil {
		allow(role, *h.Checkpoints.ArnForObjects(new("checkpoints/*")), nil, "s3:PutObject")
	}
	if g.Administers {
		allow(role, *h.OperatorToken.SecretArn(), nil, "secretsmanager:GetSecretValue")
		allow(role, *h.Table.TableArn(), nil, "dynamodb:DescribeContinuousBackups", "dynamodb:DescribeTimeToLive")
		allow(role, "*", nil, "lambda:GetAccountSettings")
	}
}

// partitions returns patterns for the spaces, and for where the purposes' wrapped keys are kept.
func partitions(spaces []store.Space, purposes []keyring.Purpose) (patterns []string) {
	for _, space := range spaces {
		patterns = append(patterns, space.Prefix()+"*")
	}
	for _, purpose := range purposes {
		patterns = append(patterns, keyring.Space.Partition(string(purpose)))
	}
	return patterns
}

func (h *Hopgate) allowItems(role awsiam.IRole, partitions []string, actions ...string) {
	if len(partitions) > 0 {
		allow(role, *h.Table.TableArn(), when("ForAllValues:StringLike", "dynamodb:LeadingKeys", distinct(partitions)), actions...)
	}
}

func (h *Hopgate) allowPurposes(role awsiam.IRole, purposes []keyring.Purpose, action string) {
	var names []string
	for _, purpose := range purposes {
		names = append(names, string(purpose))
	}
	if len(names) > 0 {
		allow(role, *h.WrappingKey.KeyArn(), when("StringEquals", "kms:EncryptionContext:"+kmskeys.PurposeKey, distinct(names)), action)
	}
}

func (h *Hopgate) allowFolders(role awsiam.IRole, purposes []keyring.Purpose, action string) {
	var folders []string
	for _, purpose := range purposes {
		folders = append(folders, *h.Blobs.ArnForObjects(new(string(purpose) + "/*")))
	}
	if len(folders) > 0 {
		role.AddToPrincipalPolicy(awsiam.NewPolicyStatement(&awsiam.PolicyStatementProps{
			Actions: list(action), Resources: list(folders...),
		}))
	}
}

func distinct[T cmp.Ordered](values []T) []T {
	return slices.Compact(slices.Sorted(slices.Values(values)))
}

type condition = *map[string]any

func when(operator, key string, value any) condition {
	return &map[string]any{operator: map[string]any{key: value}}
}

func allow(role awsiam.IRole, resource string, c condition, actions ...string) {
	role.AddToPrincipalPolicy(statement(resource, c, actions...))
}

func statement(resource string, c condition, actions ...string) awsiam.PolicyStatement {
	return awsiam.NewPolicyStatement(&awsiam.PolicyStatementProps{Actions: list(actions...), Resources: list(resource), Conditions: c})
}
