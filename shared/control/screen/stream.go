package screen

import (
	"context"
	"unicode/utf8"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/port/store"
)

// A Stream screens the events of one reply stream. It is for one goroutine.
type Stream struct {
	judge
	origin       origin
	texts        openTexts
	messageStyle messageStyle
	queue        queue
	transcript   transcript // for Passages

	held     []event
	heldSize size
	out      []rawjson.Value // screened, and not yet handed over

	final      bool // the last event ended the task's turn
	carried    bool // a carry is stored
	incomplete bool
	failed     bool
}

// Stream starts screening the events of a new message's stream.
func (s *Screen) Stream(ctx context.Context, rules *Rules, scope Scope) *Stream {
	return &Stream{judge: judge{vault: vault{Screen: s, ctx: ctx, scope: scope}, rules: rules}}
}

// Holds reports whether streams are released only once they have ended.
func (r *Rules) Holds() bool { return r.holds }

// OnlyCounts reports whether the rules only count, so that a stream can go out as
// it comes in.
func (r *Rules) OnlyCounts() bool { return !r.withholds && !r.blockBinary && !r.holds }

// Push takes the JSON-RPC envelope of the next event, and returns the envelopes
// to release now, in order. After an error the stream is over: stop reading,
// and call Close.
func (st *Stream) Push(envelope rawjson.Value) ([]rawjson.Value, error) {
	if err := st.verdict(); err != nil {
		return nil, err
	}
	e := st.origin.read(envelope)
	st.final = e.final
	if st.rules.holds {
		st.hold(e)
	} else {
		st.enqueue(e)
	}
	st.checkBounds()
	released := st.out
	st.out = nil
	if st.rules.OnlyCounts() {
		st.failed, st.failure = st.failed || st.failure != nil, nil
		return []rawjson.Value{envelope}, nil
	}
	if err := st.verdict(); err != nil {
		return nil, err
	}
	return released, nil
}

func (st *Stream) hold(e event) {
	st.held = append(st.held, e)
	st.heldSize.events++
	st.heldSize.bytes += e.envelope.Len()
	for _, share := range e.shares {
		st.heldSize.characters += utf8.RuneCountInString(jsonText.decode(share.text))
	}
}

// checkBounds ends a stream that keeps too much back. One that is only watched
// starts afresh, and says so.
func (st *Stream) checkBounds() {
	limit, texts := st.rules.hold, st.rules.hold.events
	if st.rules.OnlyCounts() {
		limit.events, texts = defaults.LoggedStreamTexts, defaults.LoggedStreamTexts
	}
	var what string
	var most int
	switch {
	case st.heldSize.characters > limit.characters:
		what, most = "characters", limit.characters
	case st.heldSize.bytes > limit.bytes, st.texts.bytes > limit.bytes:
		what, most = "bytes", limit.bytes
	case st.heldSize.events > limit.events:
		what, most = "events", limit.events
	case len(st.texts.byName) > texts && !st.rules.holds:
		what, most = "unfinished artifacts", texts
	case st.texts.longestTail > defaults.MaxStreamTail:
		what, most = "bytes of one possible value", defaults.MaxStreamTail
	default:
		return
	}
	if st.rules.OnlyCounts() {
		st.flush()
		st.texts, st.incomplete = openTexts{}, true
		return
	}
	st.held = nil
	st.fail(refusal.StreamUnscannable.New("scanning the stream would hold back more than %d %s", most, what))
}

// An Ending is the way that a stream ended.
type Ending int

// The endings.
const (
	Ended      Ending = iota // the peer closed it cleanly
	Truncated                // it broke off, or the gateway cut it
	CallerLeft               // nothing more can be delivered
)

// A Summary is the outcome of screening a stream.
type Summary struct {
	Release []rawjson.Value // to send before the stream's end or its error event
	Findings

	ScanIncomplete bool // a value may have gone uncounted, or may span a reconnect unseen
	ScanFailed     bool // scanning failed where that does not stop the stream

	// Err is screening's own refusal, which outranks the peer's failure:
	// PIIDetected, PIIEnforcementFailed or StreamUnscannable.
	Err error
	// Ops save or drop the resume carry. They go with the stream's last audit event.
	Ops []store.Op
}

// Close ends the stream. It works after the stream's context has ended.
func (st *Stream) Close(how Ending) Summary {
	var summary Summary
	if st.verdict() == nil {
		if how == CallerLeft && !st.rules.OnlyCounts() {
			st.cutOpenings()
			summary.Ops = st.saveCarry() // as it stands: the caller gets no more
			st.flush()
		} else {
			st.flush()
			summary.Ops = st.saveCarry()
		}
	}
	if st.rules.OnlyCounts() {
		st.failed, st.failure, st.out = st.failed || st.failure != nil, nil, nil
	}
	if summary.Err = st.verdict(); summary.Err != nil {
		summary.Ops = nil
	} else if how != CallerLeft {
		summary.Release = st.out
	}
	summary.Findings = Findings{st.counts, st.action, st.unscanned}
	summary.ScanIncomplete, summary.ScanFailed = st.incomplete, st.failed
	st.out = nil
	return summary
}
