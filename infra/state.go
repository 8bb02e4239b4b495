package infra

import (
	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsdynamodb"
	"github.com/aws/aws-cdk-go/awscdk/v2/awskms"
	"github.com/aws/aws-cdk-go/awscdk/v2/awss3"
	"github.com/aws/aws-cdk-go/awscdk/v2/awssecretsmanager"

	"github.com/hopgate/hopgate/shared/port/blobs"
	"github.com/hopgate/hopgate/shared/port/store/dynamostore"
)

// kept outlives the stack, unless the deploy that made it is rolled back.
const kept = awscdk.RemovalPolicy_RETAIN_ON_UPDATE_OR_DELETE

// addState adds what a deployment keeps. All but the operator token outlives the stack.
func (h *Hopgate) addState() {
	h.Table = h.table()
	h.SigningKey = h.key("SigningKey", h.options.Adopt.SigningKey, &awskms.KeyProps{
		Description: new("Signs the audit checkpoints of " + h.name),
		KeySpec:     awskms.KeySpec_ECC_NIST_P256, KeyUsage: awskms.KeyUsage_SIGN_VERIFY,
	})
	h.WrappingKey = h.key("WrappingKey", h.options.Adopt.WrappingKey, &awskms.KeyProps{
		Description: new("Wraps the data keys of " + h.name), EnableKeyRotation: new(true),
	})
	h.OperatorToken = awssecretsmanager.NewSecret(h.Construct, new("OperatorToken"), &awssecretsmanager.SecretProps{
		Description:          new("The root operator token of " + h.name),
		GenerateSecretString: &awssecretsmanager.SecretStringGenerator{PasswordLength: new(48.0), ExcludePunctuation: new(true)},
	})
	excuse(h.OperatorToken, map[string]string{"SMG4": "People hold this token, so it changes when they put a new value."})
	h.Blobs = awss3.NewBucket(h.Construct, new("Blobs"), &awss3.BucketProps{
		LifecycleRules:    &[]*awss3.LifecycleRule{{Expiration: duration(blobs.MaxLifetime)}},
		BlockPublicAccess: awss3.BlockPublicAccess_BLOCK_ALL(),
		Encryption:        awss3.BucketEncryption_S3_MANAGED,
		EnforceSSL:        new(true),
		RemovalPolicy:     kept,
	})
	excuse(h.Blobs, map[string]string{"S1": "The bucket holds only ciphertext, and KMS logs each use of its keys."})
	if days := h.options.CheckpointLockDays; days > 0 {
		h.Checkpoints = h.lockedBucket(days)
	}
}

func (h *Hopgate) table() awsdynamodb.ITable {
	if stream := h.options.Adopt.Stream; stream != "" {
		return h.tableOf("Table", stream)
	}
	props := &awsdynamodb.TableProps{
		PartitionKey:        &awsdynamodb.Attribute{Name: new(dynamostore.PartitionKey), Type: awsdynamodb.AttributeType_STRING},
		SortKey:             &awsdynamodb.Attribute{Name: new(dynamostore.SortKey), Type: awsdynamodb.AttributeType_STRING},
		TimeToLiveAttribute: new(dynamostore.TTL),
		Stream:              awsdynamodb.StreamViewType_NEW_IMAGE,
		BillingMode:         awsdynamodb.BillingMode_PAY_PER_REQUEST,
		DeletionProtection:  new(true),
		RemovalPolicy:       awscdk.RemovalPolicy_RETAIN, // a rollback that tried to delete a protected table would itself fail

		PointInTimeRecoverySpecification: &awsdynamodb.PointInTimeRecoverySpecification{PointInTimeRecoveryEnabled: new(true)},
	}
	if h.options.FirstDeploy {
		props.DeletionProtection, props.RemovalPolicy = new(false), kept
	}
	if warm := h.options.WarmThroughput; warm != (Throughput{}) {
		props.WarmThroughput = &awsdynamodb.WarmThroughput{
			ReadUnitsPerSecond: unlessZero(warm.Reads), WriteUnitsPerSecond: unlessZero(warm.Writes),
		}
	}
	return awsdynamodb.NewTable(h.Construct, new("Table"), props)
}

// tableOf refers to the table that has a stream.
func (h *Hopgate) tableOf(id, stream string) awsdynamodb.ITable {
	table := awscdk.Fn_Select(new(0.0), awscdk.Fn_Split(new("/stream/"), &stream, nil))
	return awsdynamodb.Table_FromTableAttributes(h.Construct, &id, &awsdynamodb.TableAttributes{TableArn: table, TableStreamArn: &stream})
}

func unlessZero(n int) *float64 {
	if n == 0 {
		return nil
	}
	return new(float64(n))
}

func (h *Hopgate) key(id, adopted string, props *awskms.KeyProps) awskms.IKey {
	if adopted != "" {
		return awskms.Key_FromKeyArn(h.Construct, &id, &adopted)
	}
	props.RemovalPolicy = kept
	return awskms.NewKey(h.Construct, &id, props)
}

// lockedBucket keeps objects that nobody, the account's root user included, can delete in time.
func (h *Hopgate) lockedBucket(days int) awss3.Bucket {
	bucket := awss3.NewBucket(h.Construct, new("Checkpoints"), &awss3.BucketProps{
		ObjectLockDefaultRetention: awss3.ObjectLockRetention_Compliance(awscdk.Duration_Days(new(float64(days)))),

		Versioned:         new(true),
		BlockPublicAccess: awss3.BlockPublicAccess_BLOCK_ALL(),
		Encryption:        awss3.BucketEncryption_S3_MANAGED,
		EnforceSSL:        new(true),
		RemovalPolicy:     kept,
	})
	excuse(bucket, map[string]string{"S1": "The bucket holds only signed hashes, which cannot be changed or deleted."})
	return bucket
}
