package hop

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"net/http"
	"sync"
	"time"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/control/screen"
	"github.com/hopgate/hopgate/shared/port/store"
	"github.com/hopgate/hopgate/shared/protocol/a2a"
	"github.com/hopgate/hopgate/shared/protocol/call"
	"github.com/hopgate/hopgate/shared/protocol/jsonrpc"
)

// Stream is Call for a request that is answered by events. It returns once the hop
// is admitted, or with a refusal and no events. The caller must then range over
// the events, once: the hop ends when they do, and a refusal is the last of them.
func (p *Pipeline) Stream(ctx context.Context, r Request) (Response, iter.Seq[Response]) {
	in := p.arrive(r, r.Body.Heading().Kind)
	h, err := p.admit(ctx, in)
	if err != nil {
		return h.respond(in, jsonrpc.Reply{}, p.finish(ctx, h, err)), nil
	}
	return in.respond(nil, jsonrpc.Reply{}, nil), func(yield func(Response) bool) {
		watched, w := p.watch(ctx, h.call)
		r := &relay{yield: yield, watcher: w}
		err := p.clear(watched, h)
		if err == nil {
			r.exchange = p.newExchange(h)
			h.result, err = r.run(watched, h.reserved.carry)
		}
		w.stop()

		// The last events wait for the outcome, so no stream ends well unrecorded.
		refused := p.finish(ctx, h, err)
		if refused == nil || refused.Kind != refusal.OutcomeLost {
			r.deliver()
		}
		if refused != nil && !r.left {
			yield(h.respond(in, jsonrpc.Reply{}, refused))
		}
	}
}

// A relay carries one stream from the peer, through the screen, to the caller.
type relay struct {
	*exchange
	yield    func(Response) bool
	watcher  *watcher
	screen   *screen.Stream
	guard    *streamGuard // nil if no guardrail judges the stream
	version  int64        // the latest of the configuration in which the screen's rules still hold
	summary  audit.Stream
	released []Response // screened, and not yet delivered
	left     bool       // the caller takes no more
	waitEnds time.Time  // when the screen must stop waiting; zero if it is not
}

// run carries the stream to its end. What has been released by then may be undelivered.
func (r *relay) run(ctx context.Context, carry *store.Get) (_ result, err error) {
	rules := r.call.screenRules()
	r.version, r.guard = r.call.caller.Version(), r.newStreamGuard(r.call)
	if carry == nil {
		r.screen = r.Screen.Stream(ctx, rules, r.screenScope())
	} else if r.screen, err = r.Screen.Resume(ctx, rules, r.screenScope(), carry); err != nil {
		return r.result, err
	}
	if err = r.carry(ctx); err != nil && ctx.Err() != nil {
		err = whyEnded(ctx)
	}
	err = r.close(ctx, err)
	return r.result, err
}

func (r *relay) carry(ctx context.Context) error {
	whole := !r.route.answer.isZero() && r.route.answer.awaits == nil // the gateway's answer is all there is
	resume := func() {}
	defer func() { resume() }()
	for event, err := range r.events(ctx) {
		resume()
		if err == nil {
			err = r.take(event)
		}
		if err == nil && r.guard.isDue() && !a2a.EndsStream(event) {
			err = r.judgeWindow(ctx)
		}
		if err != nil || a2a.EndsStream(event) || whole {
			return err
		}
		if r.soundsFinal(event) {
			// The peer gets a moment to end its stream, so that what has been released
			// waits for the outcome. If the peer does nothing, it is delivered anyway.
			resume = ifSilent(defaults.StreamLinger, func() { r.deliverJudged(ctx) })
			continue
		}
		if r.deliver(); r.left {
			return errInterrupted()
		}
		resume = r.limitWait(ctx)
	}
	return nil
}

// soundsFinal reports whether a client would take the event for the whole
// answer, although some peers go on after it.
func (r *relay) soundsFinal(event jsonrpc.Reply) bool {
	switch e := a2a.EventOf(event.Result); e.Kind {
	case a2a.MessageEvent:
		return r.summary.Events == 1
	case a2a.TaskEvent:
		return a2a.IsTerminal(e.State())
	default:
		return false
	}
}

// limitWait sees to it that the screen keeps an artifact's first event waiting
// for no longer than defaults.OpeningWait.
func (r *relay) limitWait(ctx context.Context) (resume func()) {
	if !r.screen.Waits() {
		r.waitEnds = time.Time{}
		return r.limitWindow(ctx)
	}
	if r.waitEnds.IsZero() {
		r.waitEnds = time.Now().Add(defaults.OpeningWait)
	}
	header := r.header // which the exchange may replace while it reads
	stopWaiting := func() {
		if r.waitEnds = (time.Time{}); ctx.Err() == nil {
			r.release(header, r.screen.StopWaiting())
			r.deliverJudged(ctx)
		}
	}
	if left := time.Until(r.waitEnds); left > 0 {
		return ifSilent(left, stopWaiting)
	}
	stopWaiting()
	return func() {}
}

// ifSilent runs act after the wait, unless resume is called first. The relay is
// the caller's again once resume has returned.
func ifSilent(wait time.Duration, act func()) (resume func()) {
	done := make(chan struct{})
	timer := time.AfterFunc(wait, func() {
		defer close(done)
		act()
	})
	return sync.OnceFunc(func() {
		if !timer.Stop() {
			<-done
		}
	})
}

func (r *relay) take(event jsonrpc.Reply) error {
	if err := r.checkRules(); err != nil {
		return err
	}
	r.summary.Events++
	released, err := r.screen.Push(event.Body)
	r.release(r.header, released)
	return err
}

// checkRules ends a stream whose PII settings or guardrails have been replaced by ones
// that withhold something. A screen cannot change its rules in the middle of a value.
func (r *relay) checkRules() error {
	latest := r.watcher.latest.Load()
	if latest.caller.Version() <= r.version {
		return nil
	}
	r.version = latest.caller.Version()
	switch rules, kind := latest.screenRules(), r.call.Kind|call.Open; {
	case replyPII.governs(kind) && !rules.OnlyCounts() && !rules.Same(r.call.screenRules()):
		return refusal.StreamRulesChanged.New("the PII settings changed while the stream was open").Because(errRevoked)
	case replyGuardrails.governs(kind) && r.guardrailsChanged(latest.caller):
		return refusal.StreamRulesChanged.New("the guardrails changed while the stream was open").Because(errRevoked)
	}
	return nil
}

// release takes what the screen has let go of.
func (r *relay) release(header http.Header, envelopes []rawjson.Value) {
	for _, envelope := range envelopes {
		if event := r.call.respond(header, jsonrpc.ReplyOf(envelope), nil); r.guard == nil || r.guard.admit(r.screen, envelope, event) {
			r.letOut(event)
		}
	}
}

// letOut adds an event to those that the caller is to get.
func (r *relay) letOut(event Response) {
	r.released = append(r.released, event)
	r.summary.ReleasedEvents++
	r.summary.ReleasedBytes += event.Reply.Body.Len()
}

func (r *relay) deliver() {
	for _, event := range r.released {
		r.left = r.left || !r.yield(event)
	}
	clear(r.released)
	r.released = r.released[:0]
}

// close ends screening, completes the summary, and returns the stream's error.
func (r *relay) close(ctx context.Context, err error) error {
	r.summary.Interrupted = errors.Is(err, refusal.Interrupted)
	r.summary.Truncated = errors.Is(err, refusal.UpstreamTruncated) ||
		errors.Is(err, refusal.PeerTimeout) || errors.Is(err, refusal.ResponseTooLarge)
	ending := screen.Ended
	switch {
	case r.summary.Interrupted, errors.Is(err, errRevoked):
		ending = screen.CallerLeft
	case err != nil:
		ending = screen.Truncated
	}
	screened := r.screen.Close(ending)
	r.release(r.header, screened.Release)
	r.summary.ScanIncomplete = screened.ScanIncomplete
	r.summary.ScanFailed = screened.ScanFailed
	r.summary.Held = r.call.screenRules().Holds()
	r.pii, r.writes, r.stream = screened.Findings, screened.Ops, &r.summary
	return cmp.Or(screened.Err, r.closeGuard(ctx, ending), err)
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
