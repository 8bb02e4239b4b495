package hop

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"sync"
	"time"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/control/screen"
	"github.com/hopgate/hopgate/shared/protocol/a2a"
)

// Events are what a stream gives its caller. A refusal is the last of them.
type Events = iter.Seq2[a2a.Reply, *refusal.Error]

// Stream is Call for an operation that streams. It returns once the hop is
// admitted or refused. The caller must then range over the events, once: the
// hop ends when they do.
func (h *Hop) Stream(ctx context.Context) (Events, *refusal.Error) {
	if err := h.admit(ctx, controls); err != nil {
		return nil, h.recordOutcome(ctx, err)
	}
	return func(yield func(a2a.Reply, *refusal.Error) bool) {
		r := &relay{Hop: h, yield: yield}
		watched, stop := h.watch(ctx)
		err := context.Cause(watched)
		if err == nil {
			err = h.run(watched, gates)
		}
		if err == nil {
			if err = r.carry(watched); err != nil && watched.Err() != nil {
				err = whyEnded(watched)
			}
		}
		stop()

		// The last events wait for the outcome, so no stream ends well unrecorded.
		refused := h.recordOutcome(ctx, r.close(err))
		if refused == nil || refused.Kind != refusal.OutcomeLost {
			r.deliver()
		}
		if refused != nil && !r.left {
			yield(a2a.Reply{}, refused)
		}
	}, nil
}

// A relay carries one stream from the peer, through the screen, to the caller.
type relay struct {
	*Hop
	yield    func(a2a.Reply, *refusal.Error) bool
	screen   *screen.Stream // nil until the peer is about to be called
	summary  audit.Stream
	released []rawjson.Value // screened, and not yet delivered
	left     bool            // the caller takes no more
}

func (r *relay) carry(ctx context.Context) (err error) {
	if r.screen, err = r.screenStream(ctx); err != nil {
		return err
	}
	resume := func() {}
	defer func() { resume() }()
	for event, err := range r.events(ctx) {
		resume()
		if err == nil {
			err = r.take(event)
		}
		if err != nil || event.EndsStream() || !r.answer.Body.IsZero() && r.pending == nil { // the gateway's answer is whole
			return err
		}
		if r.soundsFinal(event) {
			resume = r.linger()
		} else if r.deliver(); r.left {
			return errInterrupted()
		}
	}
	return nil
}

// soundsFinal reports whether a client would take the event for the whole
// answer, although some peers go on after it.
func (r *relay) soundsFinal(event a2a.Reply) bool {
	switch e := a2a.EventOf(event.Result); e.Kind {
	case a2a.MessageEvent:
		return r.summary.Events == 1
	case a2a.TaskEvent:
		return a2a.IsTerminal(e.State())
	default:
		return false
	}
}

// linger gives the peer a moment to end its stream, so that what has been
// released waits for the outcome. If the peer does nothing, it is delivered
// anyway. The relay is the caller's again once resume has returned.
func (r *relay) linger() (resume func()) {
	delivered := make(chan struct{})
	timer := time.AfterFunc(defaults.StreamLinger, func() {
		defer close(delivered)
		r.deliver()
	})
	return sync.OnceFunc(func() {
		if !timer.Stop() {
			<-delivered
		}
	})
}

func (r *relay) take(event a2a.Reply) error {
	r.summary.Events++
	released, err := r.screen.Push(event.Body)
	r.release(released)
	return err
}

func (r *relay) release(envelopes []rawjson.Value) {
	r.released = append(r.released, envelopes...)
	for _, envelope := range envelopes {
		r.summary.ReleasedEvents++
		r.summary.ReleasedBytes += envelope.Len()
	}
}

func (r *relay) deliver() {
	for _, envelope := range r.released {
		r.left = r.left || !r.yield(a2a.ReplyOf(envelope), nil)
	}
	clear(r.released)
	r.released = r.released[:0]
}

// close ends screening, completes the summary, and returns the stream's error.
func (r *relay) close(err error) error {
	if r.screen == nil {
		return err
	}
	r.summary.Interrupted = errors.Is(err, refusal.Interrupted)
	r.summary.Truncated = errors.Is(err, refusal.UpstreamTruncated) || errors.Is(err, refusal.PeerTimeout) || errors.Is(err, refusal.ResponseTooLarge)
	ending := screen.Ended
	switch {
	case r.summary.Interrupted, errors.Is(err, refusal.SessionKilled), errors.Is(err, errRevoked):
		ending = screen.CallerLeft
	case err != nil:
		ending = screen.Truncated
	}
	screened := r.screen.Close(ending)
	r.release(screened.Release)
	r.noteReplyPII(screened.Counts, screened.Action, screened.Unscanned)
	r.summary.ScanIncomplete, r.summary.ScanFailed, r.summary.Held = screened.ScanIncomplete, screened.ScanFailed, r.caller.Screen.Holds()
	r.after, r.event.Stream = append(r.after, screened.Ops...), &r.summary
	return cmp.Or(screened.Err, err)
}

// whyEnded names what cut a stream short from the gateway's side.
func whyEnded(ctx context.Context) error {
	switch cause := context.Cause(ctx); {
	case errors.Is(cause, context.DeadlineExceeded):
		return refusal.StreamTimeLimit.New("the stream has lasted as long as this gateway can hold one")
	case errors.Is(cause, context.Canceled):
		return errInterrupted()
	default:
		return cause
	}
}

func errInterrupted() error {
	return refusal.Interrupted.New("delivery stopped before the stream's end")
}
