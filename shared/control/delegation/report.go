package delegation

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"hash"
	"io"
	"strings"

	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/control/delegation/envelope"
	"github.com/hopgate/hopgate/shared/control/delegation/ledger"
	"github.com/hopgate/hopgate/shared/protocol/a2a"
)

// A Report gathers what a peer says of its work, from one reply or from all
// the events of a stream. The zero Report has heard nothing.
type Report struct {
	outcome  ledger.Outcome // empty until a result is seen
	task     string
	usage    envelope.Amounts
	evidence string
	artifact string // a hash that was given rather than computed
	content  hash.Hash
	message  bool // the result was a message, not a task
	failed   bool // there was a JSON-RPC error
}

var finalStates = map[string]ledger.Outcome{
	"completed": ledger.Completed, "failed": ledger.Failed, "rejected": ledger.Rejected, "canceled": ledger.Cancelled, "cancelled": ledger.Cancelled,
}

// Observe takes in a reply or an event, of either version.
func (r *Report) Observe(reply a2a.Reply) {
	r.failed = r.failed || !reply.Error.IsZero()
	event := a2a.EventOf(reply.Result)
	if event.Kind == "" {
		return
	}
	r.task, r.outcome = cmp.Or(r.task, event.TaskID()), cmp.Or(r.outcome, ledger.Running)
	state := strings.TrimPrefix(strings.ToLower(event.Body.Get("status", "state").Text()), "task_state_")
	r.outcome = cmp.Or(finalStates[state], r.outcome)
	switch event.Kind {
	case a2a.MessageEvent:
		r.message, r.outcome = true, ledger.Completed
		r.digest(event.Body)
	case a2a.ArtifactEvent:
		r.digest(event.Body.Get("artifact"))
	case a2a.TaskEvent:
		if artifacts := event.Body.Get("artifacts"); artifacts.IsSet() {
			r.content = nil // a task holds all that came before
			for artifact := range artifacts.Elements() {
				r.digest(artifact)
			}
		}
	case a2a.StatusEvent:
	}
	r.note(event.Body.Get("status", "message", "metadata", "delegation"))
	r.note(event.Body.Get("metadata", "delegation"))
}

// Ended reports whether the peer has said that its task is over.
func (r *Report) Ended() bool { return r.outcome != "" && !r.outcome.Open() && !r.message }

func (r *Report) digest(holder rawjson.Value) {
	for part := range holder.Get("parts").Elements() {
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
