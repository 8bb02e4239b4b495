package delegation

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"hash"
	"io"
	"iter"

	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/control/delegation/envelope"
	"github.com/hopgate/hopgate/shared/control/delegation/ledger"
	"github.com/hopgate/hopgate/shared/protocol/call"
)

// A Report gathers what a peer says of its work, from one reply or from all
// the events of a stream. The zero Report has heard nothing.
type Report struct {
	Reason string // why the gateway refused the hop, if it did, as it is fit to record

	outcome  ledger.Outcome // empty until a result is seen
	task     string
	usage    envelope.Amounts
	evidence string
	artifact string // a hash that was given rather than computed
	content  hash.Hash
	message  bool // the result was a message, not a task
	failed   bool // there was a JSON-RPC error
}

var finalStates = map[call.State]ledger.Outcome{
	call.Completed: ledger.Completed, call.Failed: ledger.Failed, call.Rejected: ledger.Rejected, call.Canceled: ledger.Cancelled,
}

// Observe takes in the news of a reply or an event.
func (r *Report) Observe(news call.News) {
	if r.failed = r.failed || news.Failed; !news.Heard {
		return
	}
	if news.Answer {
		r.message, r.outcome = true, ledger.Completed
	}
	r.task, r.outcome = cmp.Or(r.task, news.Task), cmp.Or(finalStates[news.State], r.outcome, ledger.Running)
	if news.Whole {
		r.content = nil
	}
	if news.Output != nil {
		r.digest(news.Output)
	}
	for _, account := range news.Accounts {
		r.note(account)
	}
}

// Ended reports whether the peer has said that its task is over.
func (r *Report) Ended() bool { return r.outcome != "" && !r.outcome.Open() && !r.message }

// GaveUp reports whether the peer has said that the work is over without being completed.
func (r *Report) GaveUp() bool {
	return r.outcome != "" && !r.outcome.Open() && r.outcome != ledger.Completed
}

func (r *Report) digest(output iter.Seq[rawjson.Value]) {
	for part := range output {
		if r.content == nil {
			r.content = sha256.New()
		}
		_, _ = io.WriteString(r.content, part.String()) // a hash takes all
	}
}

// note reads the peer's own account.
func (r *Report) note(account rawjson.Value) {
	usage := envelope.ParseUsage(account.Get("usage"))
	r.usage = envelope.Amounts{Tokens: cmp.Or(usage.Tokens, r.usage.Tokens), Money: cmp.Or(usage.Money, r.usage.Money)}
	r.evidence = cmp.Or(account.Get("evidence_pointer").Text(), r.evidence)
	if account.Get("refused").IsString() { // a partner's request to narrow, which began no task
		r.outcome = ledger.Rejected
	}
}

func (r *Report) hash() string {
	if r.content == nil {
		return r.artifact
	}
	return hex.EncodeToString(r.content.Sum(nil))
}
