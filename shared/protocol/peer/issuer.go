package peer

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/port/egress"
)

const discoveryPath = "/.well-known/openid-configuration"

// An issuer is an authorization server, as one client sees it.
type issuer struct {
	url    string // for discovery; empty if the token URL was given
	config clientcredentials.Config
	client *http.Client
}

func newIssuer(key grantKey, transport *egress.Transport) *issuer {
	i := &issuer{
		client: transport.Client(),
		config: clientcredentials.Config{
			ClientID: key.clientID, ClientSecret: key.secret, TokenURL: key.tokenURL, Scopes: strings.Fields(key.scopes),
		},
	}
	if key.tokenURL == "" {
		i.url = strings.TrimSuffix(strings.TrimSuffix(key.issuer, discoveryPath), "/")
	}
	if key.audience != "" {
		i.config.EndpointParams = url.Values{"audience": {key.audience}}
	}
	i.client.Transport = issuerRoundTripper{transport}
	return i
}

// issue runs the client-credentials grant.
func (i *issuer) issue(ctx context.Context) (access string, lifetime time.Duration, err error) {
	if i.config.TokenURL == "" {
		if i.config.TokenURL, err = i.discover(ctx); err != nil {
			return "", 0, err
		}
	}
	t, err := i.config.Token(context.WithValue(ctx, oauth2.HTTPClient, i.client))
	switch {
	case err != nil:
		if i.url != "" {
			i.config.TokenURL = "" // it may have moved
		}
		return "", 0, err
	case !isBearerToken(t.AccessToken), t.Type() != "Bearer":
		return "", 0, issuerError("what it issued is not a bearer token")
	case t.Expiry.IsZero():
		return t.AccessToken, defaults.GrantLifetime, nil
	}
	return t.AccessToken, time.Until(t.Expiry), nil
}

func isBearerToken(s string) bool {
	return strings.TrimSpace(s) != "" && !strings.ContainsFunc(s, func(r rune) bool { return r < ' ' || r > '~' })
}

func (i *issuer) discover(ctx context.Context) (tokenURL string, err error) {
	if i.url == "" {
		return "", issuerError("the agent has no token-url or issuer")
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, i.url+discoveryPath, nil)
	if err != nil {
		return "", err
	}
	res, err := i.client.Do(req)
	if err != nil {
		return "", err
	}
	defer res.Body.Close()
	var document struct {
		Issuer        string `json:"issuer"`
		TokenEndpoint string `json:"token_endpoint"`
	}
	switch {
	case res.StatusCode != http.StatusOK:
		return "", issuerError(fmt.Sprintf("OpenID discovery answered HTTP %d", res.StatusCode))
	case json.UnmarshalRead(res.Body, &document) != nil, document.TokenEndpoint == "":
		return "", issuerError("OpenID discovery gave no token endpoint")
	case strings.TrimSuffix(document.Issuer, "/") != i.url:
		return "", issuerError("OpenID discovery describes another issuer")
	}
	return document.TokenEndpoint, nil
}

// issuerRoundTripper limits the size of an issuer's answers, and tells its outages apart.
type issuerRoundTripper struct{ http.RoundTripper }

func (b issuerRoundTripper) RoundTrip(req *http.Request) (*http.Response, error) {
	res, err := b.RoundTripper.RoundTrip(req)
	if err != nil {
		refused := failure(req.Context(), err, theIssuer)
		if refused.Retryable {
			return nil, outage(refused.Detail)
		}
		return nil, issuerError(refused.Detail)
	}
	if res.StatusCode == http.StatusTooManyRequests || res.StatusCode >= http.StatusInternalServerError {
		res.Body.Close()
		return nil, outage(fmt.Sprintf("the token issuer answered HTTP %d", res.StatusCode))
	}
	res.Body = http.MaxBytesReader(nil, res.Body, defaults.MaxGrantBytes)
	return res, nil
}

// An issuerError is in our own words, and so may be shown.
type issuerError string

func (e issuerError) Error() string { return string(e) }

// An outage is an issuerError that a retry may get past.
type outage string

func (e outage) Error() string { return string(e) }

// oauthErrors are the codes of RFC 6749, section 5.2. Any other is free text.
var oauthErrors = []string{
	"invalid_request", "invalid_client", "invalid_grant", "unauthorized_client", "unsupported_grant_type", "invalid_scope",
}

func grantFailure(err error) *refusal.Error {
	if passing, ok := errors.AsType[outage](err); ok {
		return refusal.PeerUnreachable.New("no access token was granted: %s", passing)
	}
	reason := "the token endpoint's answer could not be read as a token"
	if own, ok := errors.AsType[issuerError](err); ok {
		reason = string(own)
	} else if refused, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		reason = fmt.Sprintf("the token endpoint answered HTTP %d", refused.Response.StatusCode)
		if slices.Contains(oauthErrors, refused.ErrorCode) {
			reason += " (" + refused.ErrorCode + ")"
		}
	}
	return refusal.PeerAuthFailed.New("no access token was granted: %s", reason)
}
