package infra

import (
	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"

	"github.com/hopgate/hopgate/functions"
	"github.com/hopgate/hopgate/shared/port/keys/kmskeys"
)

// grantRotation lets one function add data keys that it never sees, and the one
// that signs make further signing keys and use those.
func (h *Hopgate) grantRotation(role awsiam.IRole, g functions.Grants) {
	h.allowItems(role, partitions(nil, g.Rotates), "dynamodb:Query", "dynamodb:PutItem")
	h.allowPurposes(role, g.Rotates, "kms:GenerateDataKeyWithoutPlaintext")
	if !g.Signs {
		return
	}
	configured := *h.SigningKey.KeyArn()
	keys := func(ids string) string {
		return *h.stack.FormatArn(&awscdk.ArnComponents{Service: new("kms"), Resource: new("key"), ResourceName: &ids})
	}
	allow(role, keys("*"), when("StringEquals", "aws:ResourceTag/"+kmskeys.SuccessorTag, configured), "kms:Sign", "kms:GetPublicKey")

	// A key has no ARN until it is made, so KMS wants both of these for any resource.
	allow(role, "*", when("StringEquals", "aws:RequestTag/"+kmskeys.SuccessorTag, configured), "kms:CreateKey", "kms:TagResource")
	// That would let the role tag another's key and then sign with it. The ID of
	// every key that exists has a hyphen.
	role.AddToPrincipalPolicy(awsiam.NewPolicyStatement(&awsiam.PolicyStatementProps{
		Effect: awsiam.Effect_DENY, Actions: list("kms:TagResource"), Resources: list("arn:" + *h.stack.Partition() + ":kms:*:*:key/*-*"),
	}))
}
