//go:build aws

package s3blobs_test

import (
	"crypto/rand"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/hopgate/hopgate/shared/deploy/aws/moto"
	"github.com/hopgate/hopgate/shared/port/blobs/blobstest"
	"github.com/hopgate/hopgate/shared/port/blobs/s3blobs"
)

func TestContract(t *testing.T) {
	config, bucket := moto.For(t).Config(), strings.ToLower(rand.Text())
	if _, err := s3.NewFromConfig(config).CreateBucket(t.Context(), &s3.CreateBucketInput{Bucket: &bucket}); err != nil {
		t.Fatal(err)
	}
	blobstest.Run(t, s3blobs.New(config, bucket))
	blobstest.RunArchive(t, s3blobs.NewArchive(config, bucket))
}
