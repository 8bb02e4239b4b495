// Package sealer runs the audit sealer on Lambda.
package sealer

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/aws/aws-lambda-go/events"
	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/audit/proof"
	"github.com/hopgate/hopgate/shared/audit/search"
	"github.com/hopgate/hopgate/shared/audit/signedlog"
	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/deploy/aws/emf"
	"github.com/hopgate/hopgate/shared/deploy/aws/function"
	"github.com/hopgate/hopgate/shared/port/blobs"
	"github.com/hopgate/hopgate/shared/port/store"
	"github.com/hopgate/hopgate/shared/port/store/dynamostore"
	"github.com/hopgate/hopgate/shared/workspace/registry"
)

// Handler returns the function that seals a batch of the table's stream. An
// event with no records is what the schedule sends.
func Handler(i *function.Instance) func(context.Context, events.DynamoDBEvent) error {
	hooks := signedlog.Hooks{Sealed: logSealed, Malformed: logMalformed}
	if i.CheckpointBucket != "" {
		hooks.Checkpoint = copyTo(s3.NewFromConfig(i.AWS), i.CheckpointBucket)
	}
	sealer := signedlog.NewSealer(i.Store, i.Keys, search.NewIndexer(i.Store), hooks)
	archive := i.Archive()
	return func(ctx context.Context, event events.DynamoDBEvent) error {
		if len(event.Records) == 0 {
			return Scheduled(ctx, sealer, i.Store, archive)
		}
		items, err := dynamostore.NewItems(event, audit.InboxSpace)
		if err != nil {
			return err
		}
		return sealer.Seal(ctx, items)
	}
}

// Scheduled sweeps the inbox and does the chains' upkeep. The archive may be nil.
func Scheduled(ctx context.Context, sealer *signedlog.Sealer, s store.Store, archive blobs.Archive) error {
	lag, err := signedlog.NewReader(s).Lag(ctx)
	if err != nil {
		return err
	}
	// First, so that the alarm hears of it even if sealing fails.
	slog.InfoContext(emf.With(ctx, emf.SealingLag.Of(lag.Seconds())), "sweep")
	if err = sealer.Init(ctx); err == nil && lag > 0 {
		err = sealer.Sweep(ctx)
	}
	// One workspace's failure must not stop the upkeep of the others.
	return errors.Join(err, sealer.Upkeep(ctx, signedlog.Rules{
		Retention:  registry.New(s, nil).Retention, // it decrypts nothing, so it needs no keyring
		DeadBefore: signedlog.OlderThan(defaults.LongestHop),
		Archive:    archive,
	}))
}

func logSealed(events int, lag time.Duration) {
	ctx := emf.With(context.Background(), emf.Sealed.Of(float64(events)), emf.SealingLag.Of(lag.Seconds()))
	slog.InfoContext(ctx, "sealed")
}

func logMalformed(key store.Key) {
	slog.ErrorContext(emf.With(context.Background(), emf.Faults.Of(1)), "an inbox item was set aside", "partition", key.Partition)
}

// copyTo keeps each checkpoint in a bucket, under names that sort in the chain's order.
func copyTo(client *s3.Client, bucket string) func(context.Context, *proof.Checkpoint) error {
	return func(ctx context.Context, c *proof.Checkpoint) error {
		_, err := client.PutObject(ctx, &s3.PutObjectInput{
			Bucket: &bucket, Key: aws.String(fmt.Sprintf("checkpoints/%s/%06d-%020d.json", c.Workspace, c.Epoch, c.Last)),
			Body: bytes.NewReader(c.Line()), ContentType: aws.String("application/json"),
		})
		return err
	}
}
