package peer

import (
	"cmp"
	"crypto/x509"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/hopgate/hopgate/shared/base/field"
	"github.com/hopgate/hopgate/shared/port/egress"
)

// A Mode says whose identity a peer sees.
type Mode string

// The modes. The zero value is Stored.
const (
	Stored    Mode = "STORED"    // the workspace's credential
	Delegated Mode = "DELEGATED" // the calling user's token
)

// Values implements [field.Enum].
func (Mode) Values() []Mode { return []Mode{Stored, Delegated} }

// UnmarshalText reads a mode.
func (m *Mode) UnmarshalText(text []byte) error { return field.Choose(m, text) }

// A Scheme is a way for the gateway to prove itself to a peer.
type Scheme string

// The schemes. The zero value means the one in the Agent Card, and must be
// replaced by it before a call.
const (
	None          Scheme = "NONE"
	APIKey        Scheme = "API_KEY"
	HTTP          Scheme = "HTTP"
	OAuth2        Scheme = "OAUTH2"
	OpenIDConnect Scheme = "OPENID_CONNECT"
	MutualTLS     Scheme = "MUTUAL_TLS"
	SigV4         Scheme = "SIGV4"
	GatewayJWT    Scheme = "GATEWAY_JWT"
)

// Values implements [field.Enum].
func (Scheme) Values() []Scheme {
	return []Scheme{None, APIKey, HTTP, OAuth2, OpenIDConnect, MutualTLS, SigV4, GatewayJWT}
}

// IsOwnProof reports whether the gateway proves itself by the scheme with no stored credential.
func (s Scheme) IsOwnProof() bool { return s == SigV4 || s == GatewayJWT }

// TakesCredential reports whether the scheme presents a stored credential.
func (s Scheme) TakesCredential() bool { return s != None && !s.IsOwnProof() }

// UnmarshalText reads a scheme.
func (s *Scheme) UnmarshalText(text []byte) error { return field.Choose(s, text) }

// DefaultKeyHeader carries an API key unless Auth names another place.
const DefaultKeyHeader = "X-API-Key"

// Auth is the part of an agent's authentication that is not secret.
type Auth struct {
	Mode   Mode   `json:"mode,omitzero"`
	Scheme Scheme `json:"scheme,omitzero"`

	// Where an API key goes.
	Header string `json:"header,omitzero"`
	Query  string `json:"query,omitzero"`

	// Username turns HTTP from bearer into basic.
	Username string `json:"username,omitzero"`

	// With these the credential is the secret of a client-credentials grant,
	// and without them a bearer token.
	TokenURL string   `json:"token-url,omitzero"`
	Issuer   string   `json:"issuer,omitzero"`
	ClientID string   `json:"client-id,omitzero"`
	Scopes   []string `json:"scopes,omitzero"`
	Audience string   `json:"audience,omitzero"`

	// CA is PEM. It takes the place of the public authorities for this peer.
	CA string `json:"ca,omitzero"`

	// The scope of a SigV4 signature.
	Region  string `json:"region,omitzero"`
	Service string `json:"service,omitzero"`
}

// Presented names what a peer is shown, for the audit trail.
func (a Auth) Presented() string {
	if a.Mode == Delegated {
		return "DELEGATED_BEARER"
	}
	return string(cmp.Or(a.Scheme, None))
}

func (a Auth) usesGrant() bool {
	return a.TokenURL != "" || a.Issuer != "" || a.ClientID != "" || len(a.Scopes) > 0 || a.Audience != ""
}

// Validate reports the first setting that is wrong, or that would be ignored.
func (a Auth) Validate(rules egress.Rules) error {
	if err := cmp.Or(a.validateUse(), a.validateKeyPlace(), a.validateGrant(rules)); err != nil {
		return err
	}
	switch {
	case strings.Contains(a.Username, ":") || hasControl(a.Username):
		return field.Errorf("username", "must not hold a colon or a control character")
	case a.CA != "" && !x509.NewCertPool().AppendCertsFromPEM([]byte(clean(a.CA))):
		return field.Errorf("ca", "holds no certificate; give the PEM text, from -----BEGIN CERTIFICATE----- on")
	case a.Scheme.IsOwnProof() && a.Mode == Delegated:
		return field.Errorf("scheme", "%s and a delegated token both need the Authorization header; choose one", a.Scheme)
	case a.Scheme == SigV4 && !isToken(a.Region):
		return field.Errorf("region", "SIGV4 needs the peer's AWS region, such as us-east-1")
	case a.Scheme == SigV4 && !isToken(a.Service):
		return field.Errorf("service", "SIGV4 needs the peer's AWS service, such as execute-api, lambda or bedrock-agentcore")
	}
	return nil
}

// validateUse refuses the settings of a scheme that is not in use.
func (a Auth) validateUse() error {
	for _, setting := range []struct {
		name, value string
		scheme      Scheme
	}{
		{"header", a.Header, APIKey}, {"query", a.Query, APIKey}, {"username", a.Username, HTTP},
		{"token-url", a.TokenURL, OAuth2}, {"issuer", a.Issuer, OAuth2}, {"client-id", a.ClientID, OAuth2},
		{"scopes", strings.Join(a.Scopes, " "), OAuth2}, {"audience", a.Audience, OAuth2},
		{"region", a.Region, SigV4}, {"service", a.Service, SigV4},
	} {
		switch {
		case setting.value == "":
		case a.Mode == Delegated:
			return field.Errorf(setting.name, "is not used in DELEGATED mode, which sends the caller's token; remove it")
		case a.Scheme == setting.scheme:
		case a.Scheme == OpenIDConnect && setting.scheme == OAuth2:
		case a.Scheme == "" && setting.scheme != SigV4: // no card can ask for SigV4
		default:
			return field.Errorf(setting.name, "needs scheme: %s; set that, or remove this", setting.scheme)
		}
	}
	return nil
}

// reservedHeaders frame or describe the request, so a key in one would be lost.
var reservedHeaders = []string{
	"Accept", "Connection", "Content-Encoding", "Content-Length", "Content-Type",
	"Expect", "Host", "Te", "Trailer", "Transfer-Encoding", "Upgrade", RuntimeSessionHeader,
}

func (a Auth) validateKeyPlace() error {
	switch {
	case a.Header != "" && a.Query != "":
		return field.Errorf("query", "a key goes in a header or in the query; remove one of the two")
	case a.Header != "" && !isToken(a.Header):
		return field.Errorf("header", "must be just a header's name, such as %s", DefaultKeyHeader)
	case slices.Contains(reservedHeaders, http.CanonicalHeaderKey(a.Header)):
		return field.Errorf("header", "%s cannot carry a key; use a header such as %s", a.Header, DefaultKeyHeader)
	case strings.ContainsAny(a.Query, "?&= ") || hasControl(a.Query):
		return field.Errorf("query", "must be just a parameter's name, such as api_key")
	}
	return nil
}

func (a Auth) validateGrant(rules egress.Rules) error {
	switch {
	case !a.usesGrant():
		return nil
	case a.ClientID == "":
		return field.Errorf("client-id", "is needed for the client-credentials grant")
	case a.TokenURL != "" && a.Issuer != "":
		return field.Errorf("issuer", "only serves to find the token-url; remove one of the two")
	case a.TokenURL != "":
		return field.Within("token-url", rules.CheckURL(a.TokenURL))
	case a.Issuer == "": // never from the card, or the peer could collect the secret
		return field.Errorf("token-url", "the client-credentials grant needs a token-url or an issuer")
	}
	if u, err := url.Parse(a.Issuer); err == nil && (u.RawQuery != "" || u.Fragment != "") {
		return field.Errorf("issuer", "must have no query or fragment")
	}
	return field.Within("issuer", rules.CheckURL(a.Issuer))
}

// isToken reports whether s is a token in HTTP's grammar.
func isToken(s string) bool {
	return s != "" && !strings.ContainsFunc(s, func(r rune) bool {
		return r <= ' ' || r > '~' || strings.ContainsRune(`"(),/:;<=>?@[\]{}`, r)
	})
}
