package delegation

import (
	"context"
	"encoding/hex"
	"slices"
	"strings"
	"time"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/control/delegation/envelope"
	"github.com/hopgate/hopgate/shared/control/delegation/ledger"
	"github.com/hopgate/hopgate/shared/protocol/call"
)

// An AdmitRequest asks for a hop that travels another way, such as an MCP call.
type AdmitRequest struct {
	Delegate  string        `json:"delegate"`
	Skill     string        `json:"skill,omitzero"`
	Protocol  string        `json:"protocol,omitzero"`
	RequestID string        `json:"request_id,omitzero"`
	Envelope  rawjson.Value `json:"delegation,omitzero"`
}

// An AdmitResponse is the terms on which the hop may go.
type AdmitResponse struct {
	Root           string        `json:"root_task_id,omitzero"`
	Hop            string        `json:"hop_id"`
	Envelope       rawjson.Value `json:"delegation,omitzero"`
	Chain          string        `json:"chain,omitzero"`
	SignedEnvelope string        `json:"signed_envelope,omitzero"` // in the chain's place, for another organisation
}

// A SettleRequest says how an admitted hop ended.
type SettleRequest struct {
	Root     string           `json:"root_task_id"`
	Hop      string           `json:"hop_id"`
	Outcome  ledger.Outcome   `json:"outcome"`
	Task     string           `json:"remote_task_id,omitzero"`
	Usage    envelope.Amounts `json:"usage,omitzero"`
	Evidence string           `json:"evidence_pointer,omitzero"`
	Artifact string           `json:"artifact_sha256,omitzero"`
}

// A SettleResponse is the outcome that stands, which is the first one given.
type SettleResponse struct {
	Outcome       ledger.Outcome `json:"outcome"`
	RootCancelled bool           `json:"root_cancelled,omitzero"`
}

// A CancelResponse says what became of a cancelled root's open tasks.
type CancelResponse struct {
	Root      string   `json:"root_task_id"`
	Cancelled []string `json:"cancelled_hops"`
	Remaining []string `json:"remaining_hops"` // their peers did not confirm; cancel again to retry
}

// Validate checks what the request does not share with a message.
func (r AdmitRequest) Validate() error {
	if !call.IsIdentifier(r.Protocol) {
		return refusal.InvalidParams.New("protocol must be at most %d bytes, without control characters", defaults.MaxIdentifierBytes)
	}
	return nil
}

// Admitted returns the terms of an admission. Close its step as delivered, with
// an empty report.
func (s *Step) Admitted(ctx context.Context) (AdmitResponse, error) {
	t, err := s.Terms(ctx)
	return AdmitResponse{s.Ref().Root, s.Hop, t.Envelope, t.Chain, t.Signed}, err
}

// Settle ends a hop and records its usage. A hop that travelled another way is
// settled by the caller that had it admitted. One that passed through the
// gateway can be settled only by its peer, and only after the gateway's own
// call to that peer has ended or died.
func (g *Guard) Settle(ctx context.Context, caller Caller, r SettleRequest) (response SettleResponse, out Settlement, err error) {
	switch digest, err := hex.DecodeString(r.Artifact); {
	case !slices.Contains([]ledger.Outcome{ledger.Completed, ledger.Failed, ledger.Cancelled, ledger.Rejected}, r.Outcome):
		return response, out, refusal.InvalidParams.New("outcome must be completed, failed, cancelled or rejected")
	case err != nil || len(digest) != 0 && len(digest) != 32:
		return response, out, refusal.InvalidParams.New("artifact_sha256 must be 64 hexadecimal digits")
	case !r.Usage.Valid():
		return response, out, refusal.InvalidParams.New("usage.tokens must be from 0 to %d", int64(envelope.MaxTokens))
	case !call.IsIdentifier(r.Task) || !call.IsIdentifier(r.Evidence):
		return response, out, refusal.InvalidParams.New(
			"remote_task_id and evidence_pointer must be at most %d bytes, without control characters", defaults.MaxIdentifierBytes)
	}
	root := ledger.Root{Workspace: caller.Workspace, ID: r.Root}
	tree, err := g.Ledger.Tree(ctx, root, ledger.Operator, ledger.KeyOf(r.Hop))
	if err != nil {
		return response, out, err
	}
	n := tree.Hop(r.Hop)
	if n == nil || settler(n) != caller.Identity() {
		return response, out, refusal.RootNotFound.New("this caller has no such hop to settle under that root")
	}
	if err := tree.Sweep(ctx, n.Parent, time.Now()); err != nil {
		return response, out, err
	}
	if due := n.CallEnds(); !n.Outside && time.Now().Before(due) {
		return response, out, refusal.InFlight.New("the gateway's own call for the hop is open until %s at the latest",
			due.Format(time.RFC3339))
	}
	if response = (SettleResponse{r.Outcome, tree.Cancelled()}); !n.Outcome.Open() {
		response.Outcome = n.Outcome
	}
	work, err := g.workOf(ctx, root, n, r)
	if err != nil {
		return response, out, err
	}
	out, err = g.update(ctx, tree, n, &Report{
		outcome: r.Outcome, task: r.Task, usage: r.Usage, evidence: r.Evidence, artifact: strings.ToLower(r.Artifact),
	})
	out.Work = work
	return response, out, err
}

func settler(n *ledger.Hop) string {
	if n.Outside {
		return n.Caller
	}
	return n.Holder
}

// Reader returns the identity under which the caller reads and searches the
// ledger. A partner may cancel its roots, but not see the agents beneath them.
func (c Caller) Reader() string {
	if c.Partner != "" {
		return "nobody"
	}
	return c.Identity()
}
