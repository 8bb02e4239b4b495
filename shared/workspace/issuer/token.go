package issuer

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"slices"
	"strings"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
	"github.com/go-json-experiment/json"
	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/port/jwks"
)

// A Token is a JWT. Nothing in it is to be believed until it has been verified.
// No error quotes any of it.
type Token struct {
	// Addresses has one entry for each of the token's audiences. Once the token
	// has been verified, it has only the one that was accepted.
	Addresses []Address

	text   string
	hash   [sha256.Size]byte
	claims map[string]rawjson.Value

	notBefore, expires time.Time

	// What the last verification found.
	by       *Issuer
	verified time.Time
	holder   Holder
}

// A Holder is whom a verified token was issued to.
type Holder struct {
	Issuer  *Issuer
	Subject string
	Claims  rawjson.Value // an object of those that the issuer's settings list
}

// A Verifier checks tokens, and remembers the good ones by their hash.
type Verifier struct {
	keys *jwks.Cache
	good *lru.Cache[[sha256.Size]byte, *Token]
}

// NewVerifier returns a verifier that finds issuers' keys in the cache.
func NewVerifier(keys *jwks.Cache) *Verifier {
	good, _ := lru.New[[sha256.Size]byte, *Token](defaults.CachedTokens) // it fails only below one
	return &Verifier{keys, good}
}

// IsToken reports whether a bearer credential has the shape of a JWT.
func IsToken(text string) bool { return strings.HasPrefix(text, "ey") && strings.Count(text, ".") == 2 }

// Read returns the token in text, unverified.
func (v *Verifier) Read(text string) (Token, error) {
	if !IsToken(text) || len(text) > defaults.MaxHeaderBytes {
		return Token{}, invalid("is not a signed JWT of at most %d bytes", defaults.MaxHeaderBytes)
	}
	hash := sha256.Sum256([]byte(text))
	t, ok := v.good.Get(hash)
	if !ok {
		var err error
		if t, err = parse(text); err != nil {
			return Token{}, err
		}
	}
	token := *t
	token.text, token.hash = text, hash
	return token, nil
}

func parse(text string) (*Token, error) {
	t := new(Token)
	var standard struct {
		Issuer    string           `json:"iss"`
		Audience  jwt.Audience     `json:"aud"`
		NotBefore *jwt.NumericDate `json:"nbf"`
		Expires   *jwt.NumericDate `json:"exp"`
	}
	payload, err := base64.RawURLEncoding.DecodeString(strings.Split(text, ".")[1])
	if err != nil || json.Unmarshal(payload, &standard) != nil || json.Unmarshal(payload, &t.claims) != nil {
		return nil, invalid("has claims that cannot be read")
	}
	if client := t.claims["client_id"].Text(); len(standard.Audience) == 0 && client != "" { // Cognito's access tokens
		standard.Audience = jwt.Audience{client}
	}
	switch {
	case standard.Issuer == "":
		return nil, invalid("names no issuer")
	case len(standard.Audience) == 0 || len(standard.Audience) > defaults.MaxAudiences:
		return nil, invalid("must name from 1 to %d audiences", defaults.MaxAudiences)
	case standard.Expires == nil:
		return nil, invalid("has no expiry")
	case t.claims["cnf"].IsSet():
		return nil, invalid("is bound to its client's key, and the gateway takes only bearer tokens")
	}
	for _, audience := range standard.Audience {
		t.Addresses = append(t.Addresses, newAddress(standard.Issuer, audience))
	}
	t.notBefore, t.expires = standard.NotBefore.Time(), standard.Expires.Time()
	return t, nil
}

// Verify returns the holder of a token that the issuer made for its audience. The
// signature of one that keeps coming is checked again only now and then, in case
// its key has been withdrawn, and whenever the issuer's settings are new.
func (v *Verifier) Verify(ctx context.Context, t Token, by *Issuer, now time.Time) (Holder, error) {
	if t.by != by || now.Sub(t.verified) >= defaults.TokenCache {
		if !slices.Contains(t.Addresses, by.Address()) {
			return Holder{}, invalid("is not one of the issuer %s for its audience", by.ID)
		}
		err := v.checkSignature(ctx, t.text, by, now)
		if err == nil {
			t.holder, err = t.holderFor(by)
		}
		if err != nil {
			return Holder{}, err
		}
		kept := t
		kept.claims = nil // they can be large, and the holder has those that count
		kept.text, kept.by, kept.verified, kept.Addresses = "", by, now, []Address{by.Address()}
		v.good.Add(t.hash, &kept)
	}
	switch {
	case !now.Before(t.expires):
		return Holder{}, invalid("has expired")
	case now.Add(defaults.ClockSkew).Before(t.notBefore):
		return Holder{}, invalid("is not valid yet")
	}
	return t.holder, nil
}

func (v *Verifier) checkSignature(ctx context.Context, text string, by *Issuer, now time.Time) error {
	signed, err := jose.ParseSignedCompact(text, jwks.Algorithms)
	if err != nil {
		return invalid("is not signed with an RSA, ECDSA or EdDSA algorithm")
	}
	keys, err := v.keys.Find(ctx, by.Keys(), signed.Signatures[0].Protected.KeyID, now)
	if err != nil {
		return refusal.IssuerUnavailable.New("the keys of the issuer %s cannot be read", by.ID).Because(err)
	} else if keys == nil {
		return invalid("names a signing key that the issuer %s does not publish", by.ID)
	}
	if _, ok := keys.Verify(signed); !ok {
		return invalid("has a signature that is not the issuer's")
	}
	return nil
}

func (t *Token) holderFor(by *Issuer) (Holder, error) {
	if t.claims == nil { // it was remembered without them
		whole, err := parse(t.text)
		if err != nil {
			return Holder{}, err
		}
		t.claims = whole.claims
	}
	h := Holder{by, t.claims[by.subjectClaim()].Text(), by.Listed(t.claims)}
	if h.Subject == "" || len(h.Subject) > defaults.MaxSubjectBytes {
		return h, invalid("must have a %s of at most %d bytes", by.subjectClaim(), defaults.MaxSubjectBytes)
	}
	return h, nil
}

func invalid(problem string, args ...any) error {
	return refusal.Unauthenticated.New("the token "+problem, args...)
}
