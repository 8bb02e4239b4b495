package infra

import (
	"time"

	"github.com/aws/aws-cdk-go/awscdk/v2/awsevents"
	"github.com/aws/aws-cdk-go/awscdk/v2/awseventstargets"
	"github.com/aws/aws-cdk-go/awscdk/v2/awslambda"
	"github.com/aws/aws-cdk-go/awscdk/v2/awslambdaeventsources"
	"github.com/aws/aws-cdk-go/awscdk/v2/awssqs"

	"github.com/hopgate/hopgate/functions"
	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/port/store/dynamostore"
)

const sweepEvery = defaults.ScheduledSweep

// addSealing feeds the sealer. Events stay in the inbox until they are sealed,
// so the stream can give up on a batch early and leave it to the sweep.
func (h *Hopgate) addSealing() {
	sealer := h.Functions[functions.Sealer]
	for name, writer := range h.Functions {
		if name != functions.Sealer { // on an upgrade, an older sealer must not meet a newer form of inbox item
			writer.Node().DefaultChild().Node().AddDependency(sealer.Node().DefaultChild())
		}
	}
	h.DeadLetters = awssqs.NewQueue(h.Construct, new("DeadLetters"), &awssqs.QueueProps{
		Encryption: awssqs.QueueEncryption_SQS_MANAGED, EnforceSSL: new(true), RetentionPeriod: duration(14 * 24 * time.Hour),
	})
	excuse(h.DeadLetters, map[string]string{"SQS3": "This is the dead-letter queue."})

	inbox := map[string]any{dynamostore.PartitionKey: map[string]any{"S": awslambda.FilterRule_BeginsWith(new(audit.InboxSpace.Prefix()))}}
	sealer.AddEventSource(awslambdaeventsources.NewDynamoEventSource(h.Table, &awslambdaeventsources.DynamoEventSourceProps{
		Filters: &[]*map[string]any{awslambda.FilterCriteria_Filter(&map[string]any{
			"eventName": []string{"INSERT", "MODIFY"}, "dynamodb": map[string]any{"Keys": inbox},
		})},
		StartingPosition:  awslambda.StartingPosition_TRIM_HORIZON,
		BatchSize:         new(5000.0),
		MaxBatchingWindow: duration(defaults.SealingWindow),
		RetryAttempts:     new(3.0),
		MaxRecordAge:      duration(time.Hour),
		OnFailure:         awslambdaeventsources.NewSqsDlq(h.DeadLetters),
	}))
	awsevents.NewRule(h.Construct, new("Sweep"), &awsevents.RuleProps{
		Schedule: awsevents.Schedule_Rate(duration(sweepEvery)),
		Targets:  &[]awsevents.IRuleTarget{awseventstargets.NewLambdaFunction(sealer, nil)},
	})
	// The next sweep does all that a retry or a late one would.
	sealer.ConfigureAsyncInvoke(&awslambda.EventInvokeConfigOptions{RetryAttempts: new(0.0), MaxEventAge: duration(sweepEvery)})
}
