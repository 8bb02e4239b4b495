//go:build aws && linux

package rig

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/hopgate/hopgate/shared/deploy/aws/moto"
)

// create stands a resource up. A type that is not listed is an error, so that
// nothing can join the template without the rig's taking notice.
func (r *Rig) create(ctx context.Context, id, kind string, p properties) (attributes, error) {
	switch strings.TrimPrefix(kind, "AWS::") {
	case "DynamoDB::Table":
		return r.createTable(ctx, p)
	case "KMS::Key":
		return r.createKey(ctx, p)
	case "SecretsManager::Secret":
		return r.createSecret(ctx)
	case "S3::Bucket":
		return r.createBucket(ctx, p)
	case "IAM::Role":
		return r.createRole(id, p)
	case "IAM::Policy":
		return nil, r.attachPolicy(p)
	case "Lambda::Function":
		return r.createFunction(id, p)
	case "Lambda::Permission":
		r.invokers[[2]string{p.text("Principal"), p.text("FunctionName")}] = true
		return nil, nil
	case "Lambda::EventSourceMapping":
		return nil, r.createMapping(ctx, p)
	case "StepFunctions::StateMachine":
		return r.createStateMachine(ctx, p)
	case "Events::Rule":
		return attributes{"Arn": arn("events", "rule/"+id)}, r.createSchedule(p)
	case "ApiGateway::RestApi":
		return r.api.create(p)
	case "ApiGateway::Resource":
		return nil, r.api.addResource(id, p)
	case "ApiGateway::Method":
		return nil, r.api.addMethod(p)
	case "ApiGateway::GatewayResponse":
		return nil, r.api.addResponse(p)
	case "ApiGateway::Stage":
		r.api.stage = "/" + p.text("StageName")
		return attributes{"Ref": p.text("StageName")}, nil
	case "SQS::Queue":
		return attributes{"Arn": arn("sqs", id), "QueueName": id}, nil
	case "Logs::LogGroup", "CloudWatch::Alarm", "CloudWatch::Dashboard",
		"ApiGateway::Deployment", "Lambda::EventInvokeConfig", "SQS::QueuePolicy", "S3::BucketPolicy":
		return attributes{"Arn": arn("inert", id)}, nil
	}
	return nil, fmt.Errorf("the rig does not know %s", kind)
}

func arn(service, resource string) string {
	return fmt.Sprintf("arn:aws:%s:%s:%s:%s", service, moto.Region, moto.Account, resource)
}

// newName keeps deployments apart in the one moto.
func newName() string { return strings.ToLower(rand.Text()[:10]) }

func (r *Rig) createTable(ctx context.Context, p properties) (attributes, error) {
	name, args := newName(), p.only("KeySchema", "AttributeDefinitions", "BillingMode", "StreamSpecification", "GlobalSecondaryIndexes")
	args["TableName"] = name
	if stream, ok := args["StreamSpecification"].(map[string]any); ok {
		stream["StreamEnabled"] = true
	}
	var created struct {
		TableDescription struct{ TableArn, LatestStreamArn string }
	}
	err := r.Moto.Call(ctx, moto.DynamoDB, "CreateTable", args, &created)
	for operation, setting := range map[string]string{
		"UpdateTimeToLive": "TimeToLiveSpecification", "UpdateContinuousBackups": "PointInTimeRecoverySpecification",
	} {
		if p[setting] != nil {
			err = errors.Join(err, r.Moto.Call(ctx, moto.DynamoDB, operation, moto.Args{"TableName": name, setting: p[setting]}, nil))
		}
	}
	return attributes{"Ref": name, "Arn": created.TableDescription.TableArn, "StreamArn": created.TableDescription.LatestStreamArn}, err
}

func (r *Rig) createKey(ctx context.Context, p properties) (attributes, error) {
	var created struct{ KeyMetadata struct{ Arn string } }
	err := r.Moto.Call(ctx, moto.KMS, "CreateKey", p.only("KeySpec", "KeyUsage"), &created)
	return attributes{"Arn": created.KeyMetadata.Arn}, err
}

func (r *Rig) createSecret(ctx context.Context) (attributes, error) {
	var created struct{ ARN string }
	err := r.Moto.Call(ctx, moto.SecretsManager, "CreateSecret", moto.Args{"Name": newName(), "SecretString": rand.Text()}, &created)
	r.secrets = append(r.secrets, created.ARN)
	return attributes{"Ref": created.ARN}, err
}

func (r *Rig) createBucket(ctx context.Context, p properties) (attributes, error) {
	name, locked := newName(), p["ObjectLockEnabled"] == true
	_, err := s3.NewFromConfig(r.Moto.Config()).CreateBucket(ctx, &s3.CreateBucketInput{Bucket: &name, ObjectLockEnabledForBucket: &locked})
	return attributes{"Ref": name, "Arn": "arn:aws:s3:::" + name}, err
}
