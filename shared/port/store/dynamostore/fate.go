package dynamostore

import (
	"errors"
	"net"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"
	"github.com/aws/smithy-go"
)

// A fate is what an error says about the attempt that met it.
type fate int

const (
	failed   fate = iota // for good
	unmet                // its condition did not hold
	rejected             // it did not land, and may next time
	unknown              // it may have landed
)

func fateOf(err error) fate {
	if canceled, ok := errors.AsType[*types.TransactionCanceledException](err); ok {
		return fateOfTransaction(canceled.CancellationReasons)
	}
	if dial, ok := errors.AsType[*net.OpError](err); ok && dial.Op == "dial" {
		return rejected
	}
	switch {
	case is[*types.ConditionalCheckFailedException](err):
		return unmet
	case is[*types.TransactionConflictException](err), is[*types.TransactionInProgressException](err), throttled(err):
		return rejected
	case is[*smithy.DeserializationError](err), retry.IsErrorRetryables(retry.DefaultRetryables).IsErrorRetryable(err).Bool():
		return unknown
	}
	return failed
}

func fateOfTransaction(reasons []types.CancellationReason) fate {
	has := func(codes ...string) bool {
		return slices.ContainsFunc(reasons, func(r types.CancellationReason) bool { return slices.Contains(codes, aws.ToString(r.Code)) })
	}
	switch {
	case has("ConditionalCheckFailed"):
		return unmet
	case has("TransactionConflict", "ThrottlingError", "ProvisionedThroughputExceeded"):
		return rejected
	}
	return failed
}

func throttled(err error) bool {
	return retry.IsErrorThrottles(retry.DefaultThrottles).IsErrorThrottle(err).Bool()
}

// outgrown reports whether an update was refused for making its item too
// large, which DynamoDB says only in words.
func outgrown(err error) bool {
	refused, ok := errors.AsType[smithy.APIError](err)
	return ok && strings.Contains(refused.ErrorMessage(), "exceeded the maximum allowed size")
}

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}
