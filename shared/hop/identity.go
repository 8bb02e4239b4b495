package hop

import (
	"cmp"
	"context"
	"strings"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/protocol/a2a"
	"github.com/hopgate/hopgate/shared/protocol/peer"
	"github.com/hopgate/hopgate/shared/workspace/registry"
)

func (h *Hop) authenticate(ctx context.Context) (err error) {
	h.event.Hop = audit.Hop{HopID: h.ID, Operation: string(h.request.Op), Protocol: string(h.request.Version)}
	if h.NoStreaming && h.request.Op.Streams() { // a closed door asks for no key
		return errNoStreaming()
	}
	switch {
	case h.deferred != nil:
		h.caller, err = h.Registry.IdentifyHash(ctx, registry.Hash(h.deferred.record.Task.Key))
	case h.errand != nil:
		h.caller = registry.Caller{View: h.errand.view, Key: registry.Key{ID: "(hopgate)"}} // no real key has such an ID
	default:
		h.caller, err = h.Registry.Identify(ctx, h.call.key())
	}
	if err == nil {
		h.event.Workspace, h.event.ConfigVersion = h.caller.Workspace, h.caller.Version()
		h.event.KeyID, h.event.Source = h.caller.Key.ID, h.caller.Key.Source()
		err = h.caller.Admit(h.began)
	}
	return cmp.Or(err,
		h.recordName(ctx, &h.event.TraceID, h.TraceID),
		h.recordName(ctx, &h.event.SessionID, h.call.Header.Get(SessionHeader)),
		h.recordName(ctx, &h.event.Target, h.call.Agent),
		h.recordName(ctx, &h.event.Skill, h.skill),
		h.recordName(ctx, &h.event.TaskID, h.request.TaskID()),
	)
}

// recordName sets a field of the event to a name that the caller or the peer
// chose, in a form that is fit to keep.
func (h *Hop) recordName(ctx context.Context, field *string, name string) (err error) {
	if name != "" && a2a.IsIdentifier(name) && !h.holdsKey(name) && !holdsSecret(name, h.call.delegatedToken()) {
		*field, err = h.Screen.Identifier(ctx, h.event.Workspace, name)
	}
	return err
}

func (h *Hop) holdsKey(text string) bool { return holdsSecret(text, h.call.key()) }

// holdsSecret looks inside text only for a secret too long to be there by chance.
func holdsSecret(text, secret string) bool {
	return len(secret) >= 16 && strings.Contains(text, secret)
}

func (h *Hop) checkRequest(context.Context) error {
	if err := cmp.Or(h.call.Malformed, checkHeaders(h.call.Header)); err != nil {
		return err
	}
	if scope, scoped := scopes[h.request.Op]; scoped && !h.caller.Key.Allows(scope) {
		return refusal.ScopeDenied.New("%s needs the scope %s", h.request.Op, scope)
	}
	if h.holdsKey(h.request.Body.String()) || h.holdsKey(h.call.Header.Get(SessionHeader)) || h.holdsKey(h.TraceID) {
		return errKeyInCall()
	}
	if h.request.Op.Streams() && !h.streams() {
		return errNoStreaming()
	}
	return nil
}

func (h *Hop) streams() bool { return !h.NoStreaming && h.caller.Streaming.On() }

func errNoStreaming() error { return refusal.StreamingDisabled.New("streaming is turned off") }

var scopes = map[a2a.Operation]registry.Scope{
	a2a.Send: registry.ScopeSend, a2a.Stream: registry.ScopeSend, a2a.CancelTask: registry.ScopeSend,
	a2a.SetPush: registry.ScopeSend, a2a.DeletePush: registry.ScopeSend,
	a2a.GetTask: registry.ScopeRead, a2a.ListTasks: registry.ScopeRead, a2a.Resubscribe: registry.ScopeRead,
	a2a.GetPush: registry.ScopeRead, a2a.ListPush: registry.ScopeRead,
}

func errKeyInCall() error {
	return refusal.InvalidRequest.New("the call would pass its gateway key on to the agent; send the key only in Authorization")
}

func (h *Hop) resolveAgent(ctx context.Context) (err error) {
	if h.agent, err = h.caller.Agent(ctx, h.call.Agent); err != nil {
		return err
	}
	h.event.Target, h.event.AuthMode = h.agent.ID, string(cmp.Or(h.agent.Auth.Mode, peer.Stored))
	for _, name := range h.agent.ForwardHeaders {
		if h.holdsKey(strings.Join(h.call.Header.Values(name), ",")) {
			return errKeyInCall()
		}
	}
	if h.agent.Auth.Mode != peer.Delegated {
		return nil
	}
	switch token := h.call.delegatedToken(); {
	case token == "" && h.request.Op != a2a.ExtendedCard: // the public card needs none
		return refusal.DelegatedTokenRequired.New("the agent %s acts with the calling user's own permissions", h.agent.ID)
	case token == h.call.key() || h.holdsKey(token):
		return errKeyInCall()
	}
	return nil
}
