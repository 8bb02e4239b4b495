package card

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/port/egress"
	"github.com/hopgate/hopgate/shared/protocol/peer"
)

func (a *Agent) takesSchemeFromCard() bool {
	return a.Auth.Scheme == "" && a.Auth.Mode != peer.Delegated && a.Credential != ""
}

// presumedScheme returns how to ask for a card that needs the credential whose scheme
// it was to supply: as the other settings imply, or else with a bearer token. It
// returns "" for a private key or a client secret, which the agent must not be shown.
func presumedScheme(target peer.Target) peer.Scheme {
	switch auth := target.Auth; {
	case strings.Contains(target.Credential, "-----BEGIN "):
		return ""
	case auth.TokenURL != "", auth.Issuer != "":
		return peer.OAuth2
	case auth.ClientID != "":
		return ""
	case auth.Header != "", auth.Query != "":
		return peer.APIKey
	}
	return peer.HTTP
}

func (s securityScheme) kind() peer.Scheme {
	switch {
	case s.APIKey != nil:
		return peer.APIKey
	case s.HTTP != nil:
		return peer.HTTP
	case s.OAuth2 != nil:
		return peer.OAuth2
	case s.OpenIDConnect != nil:
		return peer.OpenIDConnect
	}
	return peer.MutualTLS
}

func (s securityScheme) isHTTP(name string) bool {
	return s.HTTP != nil && strings.EqualFold(s.HTTP.Scheme, name)
}

// kinds returns the kinds of scheme that the card declares.
func (c *Card) kinds() (kinds []string) {
	for _, scheme := range c.schemes() {
		kinds = append(kinds, string(scheme.kind()))
	}
	slices.Sort(kinds)
	return slices.Compact(kinds)
}

// Auth returns the agent's authentication with the one kind of scheme that the
// card declares, or failing that the one that opened the card. What the agent's
// settings already say is kept.
func (c *Card) Auth(a Agent) (peer.Auth, error) {
	problem := "it declares no scheme"
	if kinds := c.kinds(); len(kinds) > 1 {
		problem = "it declares " + strings.Join(kinds, " and ")
	} else {
		for _, scheme := range c.schemes() {
			auth := a.Auth
			if problem = scheme.complete(&auth, a.Endpoint); problem == "" {
				return auth, nil
			}
		}
	}
	if auth := a.Auth; c.openedBy != "" && c.openedBy == presumedScheme(a.Target) {
		auth.Scheme = c.openedBy
		return auth, nil
	}
	return peer.Auth{}, refusal.PeerAuthFailed.New("the card does not settle how to authenticate: %s; set the agent's auth.scheme", problem)
}

// complete fills in auth, or says why the scheme cannot be used.
func (s securityScheme) complete(auth *peer.Auth, endpoint string) (problem string) {
	auth.Scheme = s.kind()
	switch {
	case s.APIKey != nil && auth.Header == "" && auth.Query == "":
		place, ok := s.APIKey.place()
		if !ok {
			return "it wants an API key where the gateway cannot put one"
		}
		auth.Header, auth.Query = place.Header, place.Query
	case s.HTTP != nil && !s.accepts(*auth):
		return "its HTTP scheme must be bearer, or basic with a username"
	case auth.ClientID != "" && auth.TokenURL == "" && auth.Issuer == "":
		if s.OpenIDConnect != nil {
			auth.Issuer = s.OpenIDConnect.URL
		} else if s.OAuth2 != nil {
			auth.TokenURL = s.OAuth2.tokenURL()
		}
		if !sameOrigin(cmp.Or(auth.Issuer, auth.TokenURL), endpoint) {
			return "a card cannot send the client secret to another origin, so give the token-url or issuer"
		}
	}
	return ""
}

func (s *oauthScheme) tokenURL() string {
	for name, flow := range s.Flows {
		if rawjson.SameName(name, "clientCredentials") {
			return flow.TokenURL
		}
	}
	return ""
}

// maxPlaceName bounds the only text of a card that a finding repeats.
const maxPlaceName = 64

// place returns where the key goes, if the gateway can put it there.
func (s *apiKeyScheme) place() (auth peer.Auth, ok bool) {
	auth.Scheme = peer.APIKey
	switch strings.ToLower(s.Location) {
	case "header":
		auth.Header = s.Name
	case "query":
		auth.Query = s.Name
	}
	return auth, auth.Header+auth.Query != "" && len(s.Name) <= maxPlaceName && auth.Validate(egress.Rules{}) == nil
}

// accepts reports whether the scheme takes what auth presents.
func (s securityScheme) accepts(auth peer.Auth) bool {
	switch {
	case auth.Scheme == peer.MutualTLS && s.MutualTLS != nil:
		return true
	case auth.Mode == peer.Delegated, auth.Scheme == peer.OAuth2, auth.Scheme == peer.OpenIDConnect,
		auth.Scheme == peer.GatewayJWT, auth.Scheme == peer.HTTP && auth.Username == "": // all send a bearer token
		return s.isHTTP("bearer") || s.OAuth2 != nil || s.OpenIDConnect != nil
	case auth.Scheme == peer.HTTP:
		return s.isHTTP("basic")
	case auth.Scheme == peer.APIKey && s.APIKey != nil:
		place, _ := s.APIKey.place()
		if auth.Query != "" {
			return auth.Query == place.Query
		}
		return strings.EqualFold(cmp.Or(auth.Header, peer.DefaultKeyHeader), place.Header)
	}
	return false
}

// Finding says how the agent's authentication differs from what the card asks
// for, or is "" if it does not. It is a warning: the settings still decide.
func (c *Card) Finding(a Agent) string {
	auth, schemes := a.Auth, c.schemes()
	if a.takesSchemeFromCard() {
		var err error
		if auth, err = c.Auth(a); err != nil {
			return refusal.From(err).Detail
		}
	}
	// No card can declare SigV4.
	if len(schemes) == 0 || auth.Scheme == peer.SigV4 ||
		slices.ContainsFunc(schemes, func(s securityScheme) bool { return s.accepts(auth) }) {
		return ""
	}
	for _, s := range schemes {
		switch {
		case s.APIKey != nil && auth.Scheme == peer.APIKey:
			if place, ok := s.APIKey.place(); ok && place.Header != "" {
				return "the card wants the API key in the header " + place.Header
			}
			return "the card wants the API key in a query parameter or a cookie that the agent's settings do not name"
		case s.isHTTP("basic") && auth.Scheme == peer.HTTP:
			return "the card wants HTTP basic, which needs a username"
		}
	}
	return fmt.Sprintf("the gateway presents %s, and the card declares %s", auth.Presented(), strings.Join(c.kinds(), " and "))
}
