package delegation

import (
	"net/http"
	"slices"

	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/control/delegation/chain"
	"github.com/hopgate/hopgate/shared/protocol/a2a"
	"github.com/hopgate/hopgate/shared/protocol/a2a/translate"
	"github.com/hopgate/hopgate/shared/protocol/jsonrpc"
	"github.com/hopgate/hopgate/shared/protocol/mcp"
)

// Attach returns an A2A message with the terms, and sets the chain or the signed
// envelope in header. Call it once header is otherwise complete: it takes out what
// must not reach another organisation.
func (t Terms) Attach(request a2a.Request, header http.Header) a2a.Request {
	t.setHeader(header)
	if t.Envelope.IsZero() {
		return withoutUsage(request)
	}
	// A peer that echoes its message's metadata would otherwise report the caller's figures as its own usage.
	request = request.WithParam(rawjson.Value{}, "message", "metadata", "delegation")
	if t.Signed != "" {
		ofCall, ofMessage := request.Metadata()
		request = request.WithParam(t.shared(ofCall), "metadata").WithParam(t.shared(ofMessage), "message", "metadata")
	}
	return request.WithParam(t.Envelope, "metadata", "delegation")
}

func (t Terms) setHeader(header http.Header) {
	if t.Chain != "" {
		header[ChainHeader] = []string{t.Chain}
		chain.SetBaggage(header, t.Chain)
	}
	if t.Signed != "" {
		header.Del("Idempotency-Key")
		header.Set(EnvelopeHeader, t.Signed)
	}
}

// shared returns the part of some metadata that may leave the organisation.
func (t Terms) shared(metadata rawjson.Value) rawjson.Value {
	if !metadata.IsObject() {
		return rawjson.Value{}
	}
	var kept rawjson.Object
	for name, value := range metadata.Members() {
		if slices.Contains(t.share, name) || mcp.IsOwnMeta(name) || rawjson.SameName(name, "skill") {
			// The partner's policy needs the skill.
			kept.Add(name, value)
		}
	}
	return kept.Value()
}

// InputRequired returns the A2A answer that takes the place of a refusal, if the
// partner that called is to be asked for a narrower envelope.
func (s *Step) InputRequired(refused *refusal.Error) (jsonrpc.Reply, bool) {
	if s == nil || refused == nil || !s.from.AskToNarrow || s.call.Admission != nil || mcp.IsProtocol(s.call.Protocol) ||
		refused.Kind != refusal.AuthorityDenied && refused.Kind != refusal.LimitNotAllowed {
		return jsonrpc.Reply{}, false
	}
	task := a2a.NewTask(s.Hop, s.Hop, "input-required", s.Hop, a2a.TextParts(refused.Error()+" Send it as a new message.")).
		With(rawjson.String(refused.Code), "metadata", "delegation", "refused")
	reply, err := translate.Reply(a2a.Send, jsonrpc.NewResult(s.call.RequestID, task), a2a.V03, a2a.Version(s.call.Protocol))
	return reply, err == nil
}
