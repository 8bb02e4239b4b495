package card

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/go-jose/go-jose/v4"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/protocol/a2a"
	"github.com/hopgate/hopgate/shared/protocol/a2a/translate"
	"github.com/hopgate/hopgate/shared/protocol/peer"
)

// errRejected is the cause of a failure in which the peer answered, and said no.
var errRejected = errors.New("the agent refused the request")

// errNoCard is the cause of a failure in which the peer answered at every place
// where a card could be, and had none.
var errNoCard = errors.New("the agent has no card")

// errGuarded is the cause of a failure in which the card wanted a credential.
var errGuarded = errors.New("the card is not public")

// errNoExtended is the cause of a failure in which the agent said that it has no
// extended card, whatever its public one declares.
var errNoExtended = fmt.Errorf("%w: it has no extended card", errRejected)

// locations returns where the agent's card may be, in the order to try.
func (a *Agent) locations() []string {
	if a.CardURL != "" {
		return []string{a.CardURL}
	}
	endpoint, err := url.Parse(a.Endpoint)
	if err != nil {
		return []string{a.Endpoint} // for the client to refuse
	}
	origin := endpoint.Scheme + "://" + endpoint.Host
	var locations []string
	if a.RuntimeSession != "" && endpoint.RawQuery != "" { // on AgentCore, the qualifier says which version's card is meant
		return []string{origin + strings.TrimRight(endpoint.EscapedPath(), "/") + "/.well-known/agent-card.json?" + endpoint.RawQuery}
	}
	for _, base := range slices.Compact([]string{origin + strings.TrimRight(endpoint.EscapedPath(), "/"), origin}) {
		locations = append(locations, base+"/.well-known/agent-card.json", base+"/.well-known/agent.json")
	}
	return locations
}

// fetchPublic returns the first card that it finds. The token, if any, is a
// user's, for a delegated agent.
func (r *Resolver) fetchPublic(ctx context.Context, a *Agent, token string) (*Card, error) {
	var first, guarded error
	for _, location := range a.locations() {
		status, body, openedBy, err := r.getCard(ctx, a, location, token)
		if rejects(status) {
			guarded = errors.Join(errGuarded, errRejected)
		}
		switch {
		case errors.Is(err, refusal.PeerRedirect):
		case err != nil:
			return nil, unavailable(err)
		case status == http.StatusOK:
			var card *Card
			if card, err = r.read(ctx, a, location, body); err == nil {
				card.openedBy = openedBy
				return card, nil
			}
		case status == http.StatusTooManyRequests, status >= http.StatusBadGateway:
			// The card may well be here, and the origin's may be another agent's.
			return nil, refusal.CardUnavailable.New("the agent answered HTTP %d for its card", status)
		case status != http.StatusNotFound:
			err = refusal.CardUnavailable.New("the agent answered HTTP %d for its card", status)
		}
		first = cmp.Or(first, err)
	}
	refused := refusal.From(unavailable(cmp.Or(first, error(refusal.CardUnavailable.New("the agent has no card where one was sought")))))
	return nil, refused.Because(errors.Join(refused.Cause, errNoCard, guarded))
}

// getCard asks without a stored credential first. One goes only to the endpoint's origin.
// If it had to ask again, it returns the scheme by which it did.
func (r *Resolver) getCard(ctx context.Context, a *Agent, location, token string) (status int, body []byte, again peer.Scheme, err error) {
	request := peer.Request{Method: http.MethodGet, URL: location, Header: http.Header{"Accept": {"application/json"}}}
	translate.RequestHeaders(request.Header, nil, cmp.Or(a.Protocol, a2a.V10))
	target, atOrigin := a.anonymous(location), sameOrigin(location, a.Endpoint)
	switch {
	case atOrigin && token != "":
		target, request.DelegatedToken = a.Target, token
	case atOrigin && a.Auth.Scheme == peer.MutualTLS, // no handshake without it
		atOrigin && a.Auth.Scheme == peer.GatewayJWT: // no secret is at stake
		target = a.Target
		target.Auth.Mode = peer.Stored
	}
	status, body, err = r.do(ctx, a, target, request)
	switch {
	case !atOrigin, token != "", a.Auth.Mode == peer.Delegated, a.Auth.Scheme == peer.None,
		a.Auth.Scheme == peer.MutualTLS, a.Auth.Scheme == peer.GatewayJWT:
	case rejects(status) && a.takesSchemeFromCard():
		again = presumedScheme(a.Target)
	case rejects(status), errors.Is(err, refusal.PeerRedirect): // as to a sign-in page
		again = a.Auth.Scheme
	}
	if again != "" {
		target = a.Target
		target.Auth.Scheme = again
		status, body, err = r.do(ctx, a, target, request)
	}
	return status, body, again, err
}

func (a *Agent) anonymous(location string) peer.Target {
	target := peer.Target{Workspace: a.Workspace, Agent: a.Agent}
	if sameOrigin(location, a.Endpoint) {
		target.Auth.CA, target.RuntimeSession = a.Auth.CA, a.RuntimeSession
	}
	return target
}

func rejects(status int) bool {
	return status == http.StatusUnauthorized || status == http.StatusForbidden
}

func (r *Resolver) do(ctx context.Context, a *Agent, target peer.Target, request peer.Request) (status int, body []byte, err error) {
	request.MaxBytes = cmp.Or(request.MaxBytes, a.MaxBytes, defaults.MaxBodyBytes)
	response, err := r.client.Do(ctx, withOwnSession(target, request.DelegatedToken), request)
	if err != nil {
		return 0, nil, err
	}
	body, err = response.ReadAll()
	if text, found := response.ConcealText(string(body)); found {
		body = []byte(text)
	}
	return response.Status, body, err
}

// read checks and parses a card. It keeps body.
func (r *Resolver) read(ctx context.Context, a *Agent, location string, body []byte) (*Card, error) {
	card := &Card{location: location, size: len(body)}
	text, err := rawjson.AdoptLoose(body)
	if err != nil {
		return nil, refusal.CardUnavailable.New("the agent's card cannot be read: %v", err)
	}
	if a.PublicKey == "" {
		card.Trust = checkOwn(text, func(url string) []jose.JSONWebKey { return r.fetchKeys(ctx, a, url) })
	} else {
		key, err := parsePublicKey(a.PublicKey)
		if err != nil {
			return nil, refusal.CardNotTrusted.New("the agent's pinned key %v", err)
		}
		text, card.Trust = checkPinned(text, key)
	}
	if card.document, err = parse(text); err != nil {
		return nil, refusal.CardUnavailable.New("the agent's card cannot be read: %v", err)
	}
	card.routes, card.skillIDs = a.route(card.SupportedInterfaces), idsOf(card.Skills)
	return card, nil
}

// fetchKeys returns the keys that it can read from the key set at url.
func (r *Resolver) fetchKeys(ctx context.Context, a *Agent, url string) (keys []jose.JSONWebKey) {
	status, body, err := r.do(ctx, a, a.anonymous(url), peer.Request{Method: http.MethodGet, URL: url, MaxBytes: defaults.MaxKeySetBytes})
	if err != nil || status != http.StatusOK {
		return nil
	}
	set, _ := rawjson.Parse(body) // one that cannot be read has no keys
	for text := range set.Get("keys").Elements() {
		if key := new(jose.JSONWebKey); key.UnmarshalJSON([]byte(text.String())) == nil && key.IsPublic() {
			keys = append(keys, *key)
		}
	}
	return keys
}

// unavailable returns err as discovery's own refusal, unless the agent's
// registration is at fault.
func unavailable(err error) error {
	cause := refusal.From(err)
	switch cause.Kind {
	case refusal.CardUnavailable, refusal.CardNotTrusted, refusal.EndpointNotHTTPS:
		return cause
	}
	return refusal.CardUnavailable.New("%s", cause.Detail).Because(cause)
}
