// Package s3blobs is the S3 back end of the blobs port. The bucket's lifecycle
// rule frees what has expired.
package s3blobs

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/hopgate/hopgate/shared/port/blobs"
)

const expiresKey = "expires-at"

// Blobs implements [blobs.Blobs].
type Blobs struct {
	client *s3.Client
	bucket string
}

// New returns the blobs in the named bucket.
func New(config aws.Config, bucket string) *Blobs { return &Blobs{newClient(config), bucket} }

func newClient(config aws.Config) *s3.Client {
	return s3.NewFromConfig(config, func(o *s3.Options) { o.DisableLogOutputChecksumValidationSkipped = true })
}

// Put implements [blobs.Blobs].
func (b *Blobs) Put(ctx context.Context, name string, data []byte, expires time.Time) error {
	_, err := b.client.PutObject(ctx, &s3.PutObjectInput{
		Bucket: &b.bucket, Key: &name, Body: bytes.NewReader(data),
		Metadata: map[string]string{expiresKey: expires.UTC().Format(time.RFC3339)},
	})
	return err
}

// Get implements [blobs.Blobs].
func (b *Blobs) Get(ctx context.Context, name string) ([]byte, error) {
	object, err := b.client.GetObject(ctx, &s3.GetObjectInput{Bucket: &b.bucket, Key: &name})
	if _, absent := errors.AsType[*types.NoSuchKey](err); absent {
		return nil, blobs.ErrNotFound
	} else if err != nil {
		return nil, err
	}
	defer object.Body.Close()
	expires, err := time.Parse(time.RFC3339, object.Metadata[expiresKey])
	if err != nil {
		return nil, fmt.Errorf("the blob's expiry: %w", err)
	} else if !time.Now().Before(expires) {
		return nil, blobs.ErrNotFound
	}
	return io.ReadAll(object.Body)
}
