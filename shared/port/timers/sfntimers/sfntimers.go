// Package sfntimers is the Step Functions back end of the timers port. Each
// timer is an execution of its kind's state machine, named by its ID.
package sfntimers

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sfn"
	"github.com/aws/aws-sdk-go-v2/service/sfn/types"
	"github.com/go-json-experiment/json"

	"github.com/hopgate/hopgate/shared/port/timers"
)

// Timers implements [timers.Timers].
type Timers struct {
	client *sfn.Client
	prefix string
}

// New returns the timers whose state machines' ARNs are prefix and a kind.
func New(config aws.Config, prefix string) *Timers { return &Timers{sfn.NewFromConfig(config), prefix} }

// State is all that an execution holds.
type State struct {
	ID string    `json:"id"`
	At time.Time `json:"at,omitzero"` // absent once the timer has ended
}

// due rounds a time to the whole seconds that a Wait state knows: up, so that
// no step is early, unless it has already come.
func due(at time.Time) time.Time {
	if at.After(time.Now()) {
		at = at.Add(time.Second - 1)
	}
	return at.Truncate(time.Second).UTC()
}

// Start implements [timers.Timers].
func (t *Timers) Start(ctx context.Context, kind timers.Kind, id string, at time.Time) error {
	if err := timers.CheckID(id); err != nil {
		return err
	}
	if at.IsZero() {
		at = time.Now()
	}
	input, err := json.Marshal(State{id, due(at)})
	if err != nil {
		return err
	}
	_, err = t.client.StartExecution(ctx, &sfn.StartExecutionInput{
		StateMachineArn: aws.String(t.prefix + string(kind)), Name: &id, Input: aws.String(string(input)),
	})
	if _, started := errors.AsType[*types.ExecutionAlreadyExists](err); started {
		return nil
	}
	return err
}

var errStep = errors.New("the step failed; its function's log says why")

// Handler returns the Lambda function that runs a step for its state machine.
// The step's context ends with reserve to spare, and its error stays out of
// the execution's history.
func Handler(step timers.Step, reserve time.Duration) func(context.Context, State) (State, error) {
	return func(ctx context.Context, s State) (State, error) {
		if deadline, ok := ctx.Deadline(); ok {
			var cancel context.CancelFunc
			ctx, cancel = context.WithDeadline(ctx, deadline.Add(-reserve))
			defer cancel()
		}
		time.Sleep(min(time.Until(s.At), 2*time.Second)) // the machine's clock can be ahead of this one
		again, err := step(ctx, s.ID)
		if err != nil {
			slog.ErrorContext(ctx, "a timer's step failed", "id", s.ID, "error", err)
			return State{}, errStep
		}
		return State{s.ID, due(again)}, nil
	}
}
