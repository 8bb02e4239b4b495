package admin

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/audit/search"
	"github.com/hopgate/hopgate/shared/base/money"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/protocol/mcp"
)

// HopDetail is all that the chain says of one hop.
type HopDetail struct {
	Summary  Entry     `json:"summary"`         // the event that ended the hop, or else its latest
	Reason   string    `json:"reason,omitzero"` // why it was denied or failed
	Verdicts []Verdict `json:"verdicts"`
	Events   []Entry   `json:"events"`
}

// A Verdict is what one control made of a hop, in words. A control that left
// no trace has none.
type Verdict struct {
	Control string `json:"control"`
	Finding string `json:"finding"`
	Stopped bool   `json:"stopped,omitzero"` // this is the control that ended the hop
}

func describeHop(entries []search.Entry) (d HopDetail) {
	var approval []string
	var used audit.Usage
	for _, entry := range entries {
		d.Events = append(d.Events, newEntry(entry))
		used.Tokens, used.Money = money.Sum(used.Tokens, entry.Event.Tokens), money.Sum(used.Money, entry.Event.Money)
		if entry.Decision != "" || d.Summary.Decision == "" {
			d.Summary = newEntry(entry)
		}
		if step, ok := strings.CutPrefix(string(entry.Event.Type), "A2A_APPROVAL_"); ok {
			if entry.Event.Type == audit.ApprovalDenied && entry.Event.Approver == "" {
				step = "stopped by the gateway"
			}
			approval = append(approval, strings.ToLower(step))
		}
	}
	e := d.Summary.Event
	stopper := refusal.Of(e.ErrorCode).Control()
	if d.Reason = Reason(e); e.Failure() == audit.AgentError {
		stopper = "peer"
	}
	for _, said := range [][2]string{
		{"identity", list(say("key %s", e.KeyID), say("as %s", e.Source), say("for %s", e.User))},
		{"agent", ""},
		{"size", ""},
		{"ownership", ""},
		{
			"policy", list(e.PolicyDecision, say("by %s", e.PolicyRule),
				say("warned by %s", list(e.PolicyWarnings...)), say("shadow %s", list(e.PolicyShadow...))),
		},
		{"pii", piiFinding(e)},
		{
			"guardrails", list(say("%s on the request", findings(e.RequestGuardrails)),
				say("%s on the reply", findings(e.ResponseGuardrails))),
		},
		{"delegation", say("depth %d", e.Depth)},
		{"idempotency", say("a retry of %s", e.ReplayOf)},
		{"tool pins", ""},
		{"session", list(e.SessionID, say("loop: %s", e.LoopPattern))},
		{"caps", e.Cap},
		{"approval", list(approval...)},
		{
			"peer", list(say("HTTP %d", e.PeerStatus), say("error %d", e.PeerErrorCode),
				ProtocolName(e.PeerProtocol), say("auth %s", e.AuthPresented), say("task %s", e.TaskID)),
		},
		{"usage", list(say("%d tokens", used.Tokens), say("$%s", used.Money))},
		{"outcome", list(cmp.Or(string(d.Summary.Decision), "under way"), e.Failure(), say("%.1f ms", e.LatencyMillis))},
	} {
		v := Verdict{said[0], said[1], said[0] == stopper}
		if v.Stopped {
			v.Finding = list(v.Finding, "stopped the hop"+say(": %s", e.ErrorDetail))
		}
		if v.Finding != "" {
			d.Verdicts = append(d.Verdicts, v)
		}
	}
	return d
}

// Reason says in words why an event's hop was denied or failed, if that is known.
func Reason(e audit.Event) string {
	switch {
	case e.ErrorDetail != "":
		return e.ErrorDetail
	case e.Failure() == audit.AgentError:
		return fmt.Sprintf("the agent answered with the JSON-RPC error %d", e.PeerErrorCode)
	case e.ErrorCode == audit.OutcomeUnknown:
		return "no outcome was recorded, so the agent may or may not have acted"
	}
	return ""
}

// ProtocolName names a protocol that an event records. For A2A that is only a version.
func ProtocolName(recorded string) string {
	if mcp.IsProtocol(recorded) {
		return recorded
	}
	return say("A2A %s", recorded)
}

func findings(byGuardrail map[string]string) string {
	var found []string
	for _, id := range slices.Sorted(maps.Keys(byGuardrail)) {
		found = append(found, id+" "+byGuardrail[id])
	}
	return list(found...)
}

func piiFinding(e audit.Event) string {
	counts := func(byType map[string]int) string {
		var found []string
		for _, kind := range slices.Sorted(maps.Keys(byType)) {
			found = append(found, fmt.Sprint(byType[kind], " ", kind))
		}
		return list(found...)
	}
	return list(e.PIIAction, say("%s in the request", counts(e.RequestPII)),
		say("%s in the reply", counts(e.ResponsePII)), say("%d files not scanned", e.Unscanned))
}

// say formats a value, or returns "" if the value is zero.
func say[T comparable](format string, value T) string {
	if value == *new(T) {
		return ""
	}
	return fmt.Sprintf(format, value)
}

func list(phrases ...string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(phrases), func(p string) bool { return p == "" }), ", ")
}
