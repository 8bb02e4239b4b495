package dynamostore

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"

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

// A repetition says when a call may be sent again if an earlier attempt could
// have landed, or could still.
type repetition int

const (
	// never is for a call that would count twice.
	never repetition = iota
	// afterStall is for a write that would undo a later one if it landed late. It
	// is sent again once the earlier attempt has failed, or outlasted any stall.
	afterStall
	// promptly is for a call that does no harm however often and late it lands.
	promptly
)

// A policy says when a call is sent again.
type policy struct {
	repeat repetition
	bulk   bool // it can be one of more writes than a partition takes in a second
}

// attempts returns how often a call is tried that keeps meeting err. A hop has
// no time to wait for a partition; applying a large configuration has.
func (p policy) attempts(ctx context.Context, err error) int {
	deadline, bounded := ctx.Deadline()
	if p.bulk && throttled(err) && (!bounded || time.Until(deadline) > defaults.StoreTimeout) {
		return bulkAttempts
	}
	return maxAttempts
}

// A pace is how long the table has lately taken to answer. When every call is
// slow, sending each twice would only add to the table's load.
type pace struct{ usual atomic.Int64 }

// patience returns how long a call's first attempt may go unanswered before a
// second is sent beside it.
func (p *pace) patience() time.Duration {
	return min(max(4*time.Duration(p.usual.Load()), defaults.StorePatience), defaults.LongestStall)
}

// note adds an answer's time to the moving average. The time is capped, so that
// one stall counts for no more than one slow answer.
func (p *pace) note(took time.Duration) {
	usual := p.usual.Load()
	p.usual.Store(usual + (int64(min(took, p.patience()))-usual)/8)
}

// A request is one call to DynamoDB, with all its attempts.
type request[In, Out any] struct {
	policy
	api   func(context.Context, In, ...func(*dynamodb.Options)) (Out, error)
	input In

	// vary, if set, returns a new input for the next attempt. Unsure means that an
	// earlier attempt may have landed, or may yet.
	vary func(last In, unsure bool) In
}

// An attempt is one sending of a request, and what came of it.
type attempt[In, Out any] struct {
	input  In
	output Out
	err    error
}

// call makes a call whose attempts are all alike.
func call[In, Out any](
	ctx context.Context, s *Store, repeat repetition, api func(context.Context, In, ...func(*dynamodb.Options)) (Out, error), input In,
) (Out, error) {
	last, err := request[In, Out]{policy: policy{repeat: repeat}, api: api, input: input}.send(ctx, &s.pace)
	return last.output, err
}

// send returns the first attempt to succeed. An attempt that fails is repeated
// after a jittered wait. One that is slow is joined by another and left open,
// since it may yet be the first to answer, and only its answer tells its fate.
func (r request[In, Out]) send(ctx context.Context, pace *pace) (none attempt[In, Out], _ error) {
	var running sync.WaitGroup
	defer running.Wait()
	ctx, abandon := context.WithCancel(ctx)
	defer abandon()
	var (
		ended    = make(chan attempt[In, Out])
		due      = time.After(0) // when to send the next attempt; nil for not at all
		patience = pace.patience()
		latest   = r.input
		t        tally
	)
	for {
		select {
		case <-ctx.Done():
			return none, errors.Join(ctx.Err(), t.err)

		case <-due:
			if t.sent > 0 && r.vary != nil {
				latest = r.vary(latest, t.mayHaveLanded || t.open > 0)
			}
			input := latest
			running.Go(func() { r.try(ctx, input, pace, ended) })
			switch t.sent, t.open = t.sent+1, t.open+1; {
			case t.sent >= maxAttempts || r.repeat == never:
				due = nil
			case r.repeat == afterStall:
				due = time.After(defaults.LongestStall + defaults.StorePatience)
			default:
				due, patience = time.After(patience), 2*patience
			}

		case a := <-ended:
			switch {
			case a.err == nil:
				return a, nil
			case t.note(a.err, r.policy) && t.sent < r.attempts(ctx, a.err):
				due = time.After(waits.Jittered(t.sent))
			case t.open > 0:
				due = nil
			default:
				return none, t.verdict()
			}
		}
	}
}

func (r request[In, Out]) try(ctx context.Context, input In, pace *pace, ended chan<- attempt[In, Out]) {
	began := time.Now()
	output, err := r.api(ctx, input)
	if err == nil {
		pace.note(time.Since(began))
	}
	select {
	case ended <- attempt[In, Out]{input, output, err}:
	case <-ctx.Done():
	}
}

// A tally is what has come of a request's attempts while none has succeeded.
type tally struct {
	sent, open    int
	mayHaveLanded bool
	final         bool  // no further attempt is to be sent
	err           error // the one that made it final, or else the latest
}

// note takes in a failed attempt, and reports whether another could do better.
func (t *tally) note(err error, p policy) bool {
	fate := fateOf(err)
	t.open--
	t.mayHaveLanded = t.mayHaveLanded || fate == unknown
	if !t.final {
		t.err, t.final = err, fate == failed || fate == unmet || fate == unknown && p.repeat == never
	}
	return !t.final
}

// errOvertaken is the error for a write that may have landed and been replaced
// since. It is not ErrConflict, because a caller told of a conflict would apply
// its change a second time.
var errOvertaken = errors.New("the item changed while a write's fate was unknown")

// verdict returns the request's error, once every attempt has ended.
func (t *tally) verdict() error {
	switch fate := fateOf(t.err); {
	case fate == unmet && t.mayHaveLanded:
		return fmt.Errorf("%w: %w", errOvertaken, t.err)
	case fate == unmet:
		return store.ErrConflict
	case outgrown(t.err):
		return fmt.Errorf("%w: %w", store.ErrLimit, t.err)
	}
	return t.err
}
