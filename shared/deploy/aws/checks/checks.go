// Package checks is what `hopgate doctor` looks at on AWS alone.
package checks

import (
	"context"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"
	"github.com/aws/aws-sdk-go-v2/service/lambda"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/port/store/dynamostore"
	"github.com/hopgate/hopgate/shared/serve/admin"
)

// All returns the checks of a deployment on the named table.
func All(config aws.Config, tableName string) []admin.Check {
	t, a := table{dynamodb.NewFromConfig(config), tableName}, account{lambda.NewFromConfig(config)}
	return []admin.Check{{Name: "backups", Run: t.backups}, {Name: "expiry", Run: t.expiry}, {Name: "concurrency", Run: a.concurrency}}
}

type table struct {
	client *dynamodb.Client
	name   string
}

func (t table) backups(ctx context.Context) (string, error) {
	out, err := t.client.DescribeContinuousBackups(ctx, &dynamodb.DescribeContinuousBackupsInput{TableName: &t.name})
	if err != nil {
		return "", err
	}
	recovery := out.ContinuousBackupsDescription.PointInTimeRecoveryDescription
	if recovery == nil || recovery.PointInTimeRecoveryStatus != types.PointInTimeRecoveryStatusEnabled {
		return "", fmt.Errorf("point-in-time recovery is off; turn it on for the table %s", t.name)
	}
	return "point-in-time recovery is on", nil
}

func (t table) expiry(ctx context.Context) (string, error) {
	out, err := t.client.DescribeTimeToLive(ctx, &dynamodb.DescribeTimeToLiveInput{TableName: &t.name})
	if err != nil {
		return "", err
	}
	if !dynamostore.Expires(out.TimeToLiveDescription) {
		return "", fmt.Errorf("expired items are never deleted; turn on TTL for the attribute %q of the table %s", dynamostore.TTL, t.name)
	}
	return "expired items are deleted", nil
}

type account struct{ client *lambda.Client }

func (a account) concurrency(ctx context.Context) (string, error) {
	out, err := a.client.GetAccountSettings(ctx, &lambda.GetAccountSettingsInput{})
	if err != nil {
		return "", err
	}
	unreserved := aws.ToInt32(out.AccountLimit.UnreservedConcurrentExecutions)
	found := fmt.Sprintf("the account runs %d functions at once, %d of them unreserved", out.AccountLimit.ConcurrentExecutions, unreserved)
	if unreserved < defaults.MinConcurrency {
		return "", fmt.Errorf("%s, and every open call takes one; raise Lambda's \"Concurrent executions\" in Service Quotas to at least %d",
			found, defaults.MinConcurrency)
	}
	return found, nil
}
