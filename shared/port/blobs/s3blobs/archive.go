package s3blobs

import (
	"bytes"
	"context"
	"errors"
	"io"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/hopgate/hopgate/shared/port/blobs"
)

// Archive implements [blobs.Archive].
type Archive struct {
	client *s3.Client
	bucket string
}

// NewArchive returns the archive that is the named bucket.
func NewArchive(config aws.Config, bucket string) *Archive {
	return &Archive{newClient(config), bucket}
}

// Put implements [blobs.Archive].
func (a *Archive) Put(ctx context.Context, name string, data []byte) error {
	_, err := a.client.PutObject(ctx, &s3.PutObjectInput{Bucket: &a.bucket, Key: &name, Body: bytes.NewReader(data)})
	return err
}

// Get implements [blobs.Archive]. An object in a storage class that must be
// restored before it is read counts as absent.
func (a *Archive) Get(ctx context.Context, name string) ([]byte, error) {
	object, err := a.client.GetObject(ctx, &s3.GetObjectInput{Bucket: &a.bucket, Key: &name})
	_, absent := errors.AsType[*types.NoSuchKey](err)
	_, cold := errors.AsType[*types.InvalidObjectState](err)
	if absent || cold {
		return nil, blobs.ErrNotFound
	} else if err != nil {
		return nil, err
	}
	defer object.Body.Close()
	return io.ReadAll(object.Body)
}
