package dynamostore

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"
	"github.com/aws/smithy-go"

	"github.com/hopgate/hopgate/shared/base/backoff"
	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/port/store"
)

// The waits add up to about 1.3 s, or 12 s in bulk, and never to more than twice that.
const (
	maxAttempts  = 8
	bulkAttempts = 24
)

var waits = backoff.Schedule{First: 20 * time.Millisecond, Longest: 1280 * time.Millisecond}

// A policy says when a call is sent again.
type policy int

const (
	atMostOnce policy = iota // never after it may have landed
	repeatable
	bulk // repeatable, and can be one of more writes than a partition takes in a second
)

// attempts returns how often a call is tried that keeps meeting err. A hop has
// no time to wait for a partition; applying a large configuration has.
func (p policy) attempts(ctx context.Context, err error) int {
	deadline, bounded := ctx.Deadline()
	if p == bulk && throttled(err) && (!bounded || time.Until(deadline) > defaults.StoreTimeout) {
		return bulkAttempts
	}
	return maxAttempts
}

// A fate is what an error says about the call that met it.
type fate int

const (
	failed   fate = iota // for good
	unmet                // its condition did not hold
	rejected             // it did not land, and may next time
	unknown              // it may have landed
)

// call makes a call, repeating it with jittered backoff while that is safe.
func call[In, Out any](ctx context.Context, p policy, api func(context.Context, In, ...func(*dynamodb.Options)) (Out, error), input In) (Out, error) {
	mayHaveLanded := false
	for attempt := 1; ; attempt++ {
		out, err := api(ctx, input)
		if err == nil {
			return out, nil
		}
		fate := fateOf(err)
		mayHaveLanded = mayHaveLanded || fate == unknown
		switch {
		case fate == unmet && mayHaveLanded:
			// The write may have landed and been replaced since. A caller told
			// of a conflict would apply its change a second time.
			return out, fmt.Errorf("the item changed while a write's fate was unknown: %w", err)
		case fate == unmet:
			return out, store.ErrConflict
		case outgrown(err):
			return out, fmt.Errorf("%w: %w", store.ErrLimit, err)
		case fate == failed, fate == unknown && p == atMostOnce, attempt >= p.attempts(ctx, err):
			return out, err
		}
		if ended := waits.Wait(ctx, attempt); ended != nil {
			return out, errors.Join(ended, err)
		}
	}
}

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
	case is[*types.TransactionConflictException](err), throttled(err):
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
