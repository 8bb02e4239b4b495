package peer

import (
	"cmp"
	"errors"
	"net/http"
	"net/url"

	"github.com/hopgate/hopgate/shared/base/refusal"
)

// authenticate adds the target's authentication to req. If that came from a
// grant, it returns the token.
func (c *Client) authenticate(req *http.Request, target Target, r Request) (*token, error) {
	auth, credential := target.Auth, target.Credential
	switch {
	case auth.Mode == Delegated:
		return nil, delegate(req, clean(r.DelegatedToken))
	case auth.Scheme == None, auth.Scheme == "" && credential == "":
	case auth.Scheme == "":
		return nil, refusal.PeerAuthFailed.New("the agent has a credential but no scheme to present it by")
	case auth.Scheme == SigV4:
		return nil, c.sign(req, target, r.Body)
	case auth.Scheme == GatewayJWT:
		return nil, c.Tokens.present(req, target)
	case credential == "":
		return nil, refusal.PeerAuthFailed.New("the agent needs a credential for %s, and none is stored", auth.Scheme)
	case auth.Scheme == MutualTLS: // the transport presents it
	case hasControl(credential):
		return nil, refusal.PeerAuthFailed.New("the stored credential does not suit %s", auth.Scheme)
	case auth.usesGrant(): // whatever a card says, a client secret is not for the peer
		granted, err := c.grantFor(target).token(req.Context())
		if err == nil {
			req.Header.Set("Authorization", granted.authorization)
		}
		return granted, err
	case auth.Scheme == APIKey && auth.Query != "":
		addQuery(req.URL, auth.Query, credential)
	case auth.Scheme == APIKey:
		req.Header.Set(cmp.Or(auth.Header, DefaultKeyHeader), credential)
	case auth.Scheme == HTTP && auth.Username != "":
		req.SetBasicAuth(auth.Username, credential)
	case auth.Scheme == HTTP, auth.Scheme == OAuth2, auth.Scheme == OpenIDConnect:
		req.Header.Set("Authorization", bearer(credential))
	default:
		return nil, refusal.PeerAuthFailed.New("the scheme %q is not known", auth.Scheme)
	}
	return nil, nil
}

func delegate(req *http.Request, token string) error {
	if token == "" || hasControl(token) {
		return refusal.DelegatedTokenRequired.New("the agent acts with the calling user's token, and the call has none")
	}
	req.Header.Set("Authorization", bearer(token))
	return nil
}

func (c *Client) sign(req *http.Request, target Target, body string) error {
	if c.signer == nil {
		return refusal.PeerAuthFailed.New("this deployment cannot sign with SIGV4")
	}
	err := c.signer.Sign(req.Context(), target, req, body)
	if err == nil {
		return nil
	}
	if refused, ok := errors.AsType[*refusal.Error](err); ok {
		return refused
	}
	return cmp.Or(interruption(req.Context(), theIssuer), refusal.PeerAuthFailed.New("the call could not be signed with SIGV4"))
}

// addQuery leaves the other parameters as they were written.
func addQuery(u *url.URL, name, value string) {
	if u.RawQuery != "" {
		u.RawQuery += "&"
	}
	u.RawQuery += url.QueryEscape(name) + "=" + url.QueryEscape(value)
}
