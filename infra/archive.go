package infra

import (
	"time"

	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"
	"github.com/aws/aws-cdk-go/awscdk/v2/awss3"

	"github.com/hopgate/hopgate/functions"
)

// replacedFiles is how long the bucket keeps a file that has been replaced or deleted.
const replacedFiles = 30 * 24 * time.Hour

// addArchive adds the bucket that the audit chains are copied to, if there is to be one.
func (h *Hopgate) addArchive() {
	if name := h.options.Adopt.AuditArchive; name != "" {
		h.AuditArchive = awss3.Bucket_FromBucketName(h.Construct, new("AuditArchive"), &name)
	} else if h.options.AuditArchive {
		h.AuditArchive = h.archiveBucket()
	}
}

func (h *Hopgate) archiveBucket() awss3.Bucket {
	bucket := awss3.NewBucket(h.Construct, new("AuditArchive"), &awss3.BucketProps{
		Versioned:         new(true),
		LifecycleRules:    &[]*awss3.LifecycleRule{{NoncurrentVersionExpiration: duration(replacedFiles)}},
		BlockPublicAccess: awss3.BlockPublicAccess_BLOCK_ALL(),
		Encryption:        awss3.BucketEncryption_S3_MANAGED,
		EnforceSSL:        new(true),
		RemovalPolicy:     kept,
	})
	excuse(bucket, map[string]string{
		"S1": "Every file is signed, so a change shows without a log. To log reads, adopt a bucket that does.",
	})
	return bucket
}

// archiveAccess is what a function may do in the archive. None may delete a file.
func (h *Hopgate) archiveAccess(g functions.Grants) []awsiam.PolicyStatement {
	if h.AuditArchive == nil || !g.Signs && !g.Administers {
		return nil
	}
	files := *h.AuditArchive.ArnForObjects(new("workspace=*"))
	access := []awsiam.PolicyStatement{
		statement(files, nil, "s3:GetObject"),
		statement(*h.AuditArchive.BucketArn(), nil, "s3:ListBucket"), // or S3 calls an absent file forbidden
	}
	if g.Signs {
		access = append(access, statement(files, nil, "s3:PutObject"))
	}
	return access
}
