package dynamostore

import (
	"context"
	"fmt"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"
)

const tableWait = 10 * time.Minute

// patient outlasts the time in which a table that has just turned active, or
// just been changed, refuses another change.
func patient(o *dynamodb.Options) {
	o.Retryer = retry.AddWithErrorCodes(retry.NewStandard(func(o *retry.StandardOptions) { o.MaxAttempts = 12 }),
		"ContinuousBackupsUnavailableException", "ResourceInUseException")
}

// Expires reports whether a table's TTL setting deletes the store's expired items.
func Expires(ttl *types.TimeToLiveDescription) bool {
	return ttl != nil && aws.ToString(ttl.AttributeName) == TTL &&
		(ttl.TimeToLiveStatus == types.TimeToLiveStatusEnabled || ttl.TimeToLiveStatus == types.TimeToLiveStatusEnabling)
}

// Equip turns on what a table restored from a backup comes without: TTL,
// point-in-time recovery, deletion protection and the stream, whose ARN it
// returns. It is safe to repeat.
func (s *Store) Equip(ctx context.Context) (stream string, err error) {
	client := dynamodb.New(s.client.Options(), patient)
	table, err := dynamodb.NewTableExistsWaiter(client).WaitForOutput(ctx, &dynamodb.DescribeTableInput{TableName: s.table}, tableWait)
	if err != nil {
		return "", err
	}
	ttl, err := client.DescribeTimeToLive(ctx, &dynamodb.DescribeTimeToLiveInput{TableName: s.table})
	if err == nil && !Expires(ttl.TimeToLiveDescription) {
		_, err = client.UpdateTimeToLive(ctx, &dynamodb.UpdateTimeToLiveInput{
			TableName: s.table, TimeToLiveSpecification: &types.TimeToLiveSpecification{
				AttributeName: aws.String(TTL), Enabled: aws.Bool(true),
			},
		})
	}
	if err != nil {
		return "", fmt.Errorf("turning on TTL: %w", err)
	}
	_, err = client.UpdateContinuousBackups(ctx, &dynamodb.UpdateContinuousBackupsInput{
		TableName:                        s.table,
		PointInTimeRecoverySpecification: &types.PointInTimeRecoverySpecification{PointInTimeRecoveryEnabled: aws.Bool(true)},
	})
	if err != nil {
		return "", fmt.Errorf("turning on point-in-time recovery: %w", err)
	}
	if !aws.ToBool(table.Table.DeletionProtectionEnabled) {
		protect := &dynamodb.UpdateTableInput{TableName: s.table, DeletionProtectionEnabled: aws.Bool(true)}
		if _, err := client.UpdateTable(ctx, protect); err != nil {
			return "", fmt.Errorf("turning on deletion protection: %w", err)
		}
	}
	return streamOf(ctx, client, table.Table)
}

func streamOf(ctx context.Context, client *dynamodb.Client, table *types.TableDescription) (arn string, err error) {
	if on := table.StreamSpecification; on != nil && aws.ToBool(on.StreamEnabled) {
		if on.StreamViewType != types.StreamViewTypeNewImage && on.StreamViewType != types.StreamViewTypeNewAndOldImages {
			return "", fmt.Errorf("the table's stream is %s, and the sealer needs new images; turn it off and try again", on.StreamViewType)
		}
		return aws.ToString(table.LatestStreamArn), nil
	}
	updated, err := client.UpdateTable(ctx, &dynamodb.UpdateTableInput{
		TableName: table.TableName, StreamSpecification: &types.StreamSpecification{
			StreamEnabled: aws.Bool(true), StreamViewType: types.StreamViewTypeNewImage,
		},
	})
	if err != nil {
		return "", fmt.Errorf("turning on the stream: %w", err)
	}
	return aws.ToString(updated.TableDescription.LatestStreamArn), nil
}
