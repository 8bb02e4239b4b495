// Package partner carries an envelope from one organisation's gateway to
// another's, as a JWS.
package partner

import (
	"cmp"
	"context"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-json-experiment/json"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/field"
	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/control/delegation/chain"
	"github.com/hopgate/hopgate/shared/control/delegation/envelope"
	"github.com/hopgate/hopgate/shared/port/egress"
	"github.com/hopgate/hopgate/shared/port/jwks"
	"github.com/hopgate/hopgate/shared/port/signing"
	"github.com/hopgate/hopgate/shared/protocol/call"
)

// TokenType is the "typ" of a signed envelope.
const TokenType = "hopgate-envelope+jwt"

var algorithms = []jose.SignatureAlgorithm{jose.ES256, jose.EdDSA, jose.RS256, jose.PS256}

// A Partner is an organisation whose signed envelopes a workspace accepts.
type Partner struct {
	Name      string         `json:"name,omitzero"`
	JWKSURL   string         `json:"jwks-url,omitzero"`
	JWKS      string         `json:"jwks,omitzero"`      // pinned keys, as JSON
	Authority envelope.Scope `json:"authority,omitzero"` // the most that it may ask for
	// AskToNarrow answers too wide an authority or budget with input-required
	// rather than a refusal.
	AskToNarrow bool `json:"ask-to-narrow,omitzero"`
}

// Keys returns where the partner's public keys are.
func (p Partner) Keys() jwks.Source { return jwks.Source{Pinned: p.JWKS, URL: p.JWKSURL} }

// Validate checks the partner's keys under the deployment's egress rules.
func (p Partner) Validate(rules egress.Rules) error {
	if (p.JWKSURL == "") == (p.JWKS == "") {
		return field.Errorf("jwks-url", "give either jwks-url or jwks")
	}
	if p.JWKS != "" {
		if _, err := jwks.Parse(p.JWKS); err != nil {
			return field.Errorf("jwks", "%v; paste the partner's %s", err, signing.JWKSPath)
		}
	} else if err := rules.CheckURL(p.JWKSURL); err != nil {
		return field.Errorf("jwks-url", "%v", err)
	}
	return nil
}

// Claims are the payload of a signed envelope.
type Claims struct {
	Issuer   string         `json:"iss"` // organisations
	Audience string         `json:"aud"`
	ID       string         `json:"jti"`
	Expires  int64          `json:"exp"`
	Envelope rawjson.Value  `json:"delegation"`
	Ancestry chain.Ancestry `json:"ancestry,omitzero"` // ending with the delegator
}

// Sign returns the claims as a JWS that is good for a few minutes.
func Sign(ctx context.Context, signer *signing.Signer, claims Claims, now time.Time) (string, error) {
	claims.Expires = now.Add(defaults.SignedEnvelopeLifetime).Unix()
	payload, _ := json.Marshal(claims) // plain data
	return signer.Sign(ctx, signing.Header{Type: TokenType}, payload)
}

// Verify returns the claims of a JWS that p made for the audience. Keys come
// from p's settings alone, never from the token. The ledger catches a replay.
func (p Partner) Verify(ctx context.Context, cache *jwks.Cache, audience, token string, now time.Time) (c Claims, err error) {
	signed, err := jose.ParseSignedCompact(token, algorithms)
	if err != nil || signed.Signatures[0].Protected.ExtraHeaders[jose.HeaderType] != TokenType {
		return c, refusal.SignatureInvalid.New("the signed envelope is not a compact JWS of type %s", TokenType)
	}
	keys, err := cache.Find(ctx, p.Keys(), signed.Signatures[0].Protected.KeyID, now)
	if err != nil {
		return c, refusal.PartnerKeysUnavailable.New("the keys of %s cannot be read", p.Name).Because(err)
	}
	payload, ok := keys.Verify(signed)
	if !ok {
		return c, refusal.SignatureInvalid.New("the envelope is not signed by a key of %s", p.Name)
	}
	err = json.Unmarshal(payload, &c)
	switch left := time.Unix(c.Expires, 0).Sub(now); {
	case err != nil || c.ID == "" || !call.IsIdentifier(c.ID):
		return Claims{}, refusal.SignatureInvalid.New("the signed envelope's claims are malformed")
	case c.Issuer != p.Name || c.Audience != audience:
		return Claims{}, refusal.SignatureInvalid.New("the signed envelope must have iss %s and aud %s", p.Name, audience)
	case left < -defaults.ClockSkew || left > defaults.SignedEnvelopeLifetime+defaults.ClockSkew:
		return Claims{}, refusal.SignatureInvalid.New("the signed envelope has expired, or is good for more than %v",
			defaults.SignedEnvelopeLifetime)
	}
	c.Envelope = cmp.Or(c.Envelope, rawjson.Null)
	return c, nil
}
