package delegation

import (
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/control/delegation/envelope"
	"github.com/hopgate/hopgate/shared/control/delegation/partner"
	"github.com/hopgate/hopgate/shared/protocol/a2a"
)

// Forward returns the request as the peer is to get it, and sets the chain or
// the signed envelope in header. Call it at dispatch, once header is otherwise
// complete: it takes out what must not reach another organisation.
func (s *Step) Forward(ctx context.Context, request a2a.Request, header http.Header) (a2a.Request, error) {
	if s == nil || s.Mode == Off {
		return request, nil
	}
	now := time.Now()
	expires, c := now.Add(time.Duration(s.Lifetime)*time.Second), s.Chain
	if s.Node != nil {
		if err := s.judge(s.checkTime(now)); err != nil {
			return request, err
		}
		// A peer that echoes its message's metadata would report the caller's word as its usage.
		request = request.WithParam(rawjson.Value{}, "message", "metadata", "delegation")
		e := s.outgoing(now, expires)
		if s.Abroad != "" {
			return s.cross(ctx, e, request, header, now)
		}
		if c.Hop = s.Node.ID; s.Node.Ends.After(expires) {
			expires = s.Node.Ends
		}
		request = request.WithParam(e.JSON(), "metadata", "delegation")
	}
	token, err := s.guard.mint.Encrypt(ctx, c, s.Workspace, s.Agent, expires)
	header[ChainHeader] = []string{token}
	return request, err
}

// outgoing returns the envelope with the time that is really left.
func (s *Step) outgoing(now, expires time.Time) envelope.Envelope {
	e, ends := s.Node.Envelope, s.Node.Ends
	if e.Budget.WallClock != nil && !ends.Equal(e.Deadline) {
		e.Budget.WallClock = new(min(max(int64((ends.Sub(now)+time.Second-1)/time.Second), 1), *e.Budget.WallClock))
	}
	if e.Deadline.IsZero() {
		if e.Deadline = ends; ends.IsZero() {
			e.Deadline = expires.UTC().Truncate(time.Second)
		}
	}
	e.Replaces = "" // it means nothing beyond this tree
	return e
}

func (s *Step) cross(ctx context.Context, e envelope.Envelope, request a2a.Request, header http.Header, now time.Time) (a2a.Request, error) {
	// The partner sees all the workspace's callers as one, so their keys must not meet.
	e.IdempotencyKey = s.Hop
	ancestry := s.Chain.Ancestry
	token, err := partner.Sign(ctx, s.guard.signer, partner.Claims{
		Issuer: s.Home, Audience: s.Abroad, ID: s.Hop, Envelope: e.JSON(), Ancestry: ancestry[:len(ancestry)-1],
	}, now)
	for _, name := range []string{ChainHeader, "X-Session-Id", "Idempotency-Key"} {
		header.Del(name)
	}
	header.Set(EnvelopeHeader, token)
	request = request.WithParam(s.shared(request.Params.Get("metadata")), "metadata")
	request = request.WithParam(s.shared(request.Message().Get("metadata")), "message", "metadata")
	return request.WithParam(e.JSON(), "metadata", "delegation"), err
}

// shared returns the part of some metadata that may leave the organisation.
func (s *Step) shared(metadata rawjson.Value) rawjson.Value {
	if !metadata.IsObject() {
		return rawjson.Value{}
	}
	var kept rawjson.Object
	for name, value := range metadata.Members() {
		if slices.Contains(s.Share, name) || rawjson.SameName(name, "skill") { // the partner's policy needs the skill
			kept.Add(name, value)
		}
	}
	return kept.Value()
}

// InputRequired returns the answer that takes the place of a refusal, if the
// partner that called is to be asked for a narrower envelope.
func (s *Step) InputRequired(refused *refusal.Error) (a2a.Reply, bool) {
	if s == nil || refused == nil || !s.from.AskToNarrow || refused.Kind != refusal.AuthorityDenied && refused.Kind != refusal.LimitNotAllowed {
		return a2a.Reply{}, false
	}
	id, text := rawjson.String(s.Hop), rawjson.String(refused.Error()+" Send it as a new message.")
	v10 := s.call.Request.Version == a2a.V10
	var task, status, message, part rawjson.Object
	state, role := "TASK_STATE_INPUT_REQUIRED", "ROLE_AGENT"
	if !v10 {
		state, role = "input-required", "agent"
		task.Add("kind", rawjson.String("task"))
		message.Add("kind", rawjson.String("message"))
		part.Add("kind", rawjson.String("text"))
	}
	message.Add("messageId", id).Add("role", rawjson.String(role)).Add("parts", rawjson.Array(part.Add("text", text).Value()))
	status.Add("state", rawjson.String(state)).Add("message", message.Value())
	metadata := rawjson.EmptyObject.With(rawjson.String(refused.Code), "delegation", "refused")
	result := task.Add("id", id).Add("contextId", id).Add("metadata", metadata).Add("status", status.Value()).Value()
	if v10 {
		result = rawjson.EmptyObject.With(result, "task")
	}
	return a2a.NewResult(s.call.Request.ID, result), true
}
