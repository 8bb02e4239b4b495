// Package timers is the port to durable waiting: run the step for this ID at
// this time, and again if it asks. Nothing runs in between. Package timerstest
// holds the contract that every back end passes.
package timers

import (
	"context"
	"errors"
	"regexp"
	"time"
)

// A Kind names a step. On AWS each kind is a state machine.
type Kind string

// Timers start timers.
type Timers interface {
	// Start makes a timer durable. Its step runs at the given time or soon
	// after, or at once if the time has passed. An ID is used once: starting
	// it again within 90 days does nothing, even after its timer has ended.
	Start(ctx context.Context, kind Kind, id string, at time.Time) error
}

// A Step is what a timer runs. It returns when to run again, or the zero time
// to end the timer. After an error or a crash it is run again, so it keeps its
// state in the store and decides by conditional writes. One timer's runs do
// not overlap, and a timer can run about 1,000 times.
//
// A timer carries only its ID, and on AWS its history is kept and shown, so
// neither the ID nor a step's error may hold anything secret or personal.
type Step func(ctx context.Context, id string) (again time.Time, err error)

// ErrID is the error for an ID that Step Functions would not take as a name.
var ErrID = errors.New(`timers: an ID is 1 to 80 letters, digits, "-" and "_"`)

var idPattern = regexp.MustCompile(`^[\w-]+$`)

// CheckID returns [ErrID] unless id can name a timer.
func CheckID(id string) error {
	if len(id) > 80 || !idPattern.MatchString(id) {
		return ErrID
	}
	return nil
}
