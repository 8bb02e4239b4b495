package main

import (
	"crypto/rand"
	"crypto/rsa"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"

	"github.com/hopgate/hopgate/shared/base/rawjson"
)

// An issuer signs callers' tokens as most providers do, with RS256.
type issuer struct{ key jose.JSONWebKey }

func newIssuer() (issuer, error) {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	return issuer{jose.JSONWebKey{Key: key, KeyID: "bench"}}, err
}

func (i issuer) keySet() string {
	return rawjson.Marshal(jose.JSONWebKeySet{Keys: []jose.JSONWebKey{i.key.Public()}}).String()
}

// token returns a token of about 1 KB.
func (i issuer) token(url, subject string) (string, error) {
	signer, err := jose.NewSigner(jose.SigningKey{Algorithm: jose.RS256, Key: i.key}, nil)
	if err != nil {
		return "", err
	}
	return jwt.Signed(signer).Claims(map[string]any{
		"iss": url, "aud": "hopgate", "sub": subject, "exp": time.Now().Add(24 * time.Hour).Unix(),
		"groups": []string{"staff", "finance", "europe"}, "unlisted": prose(350),
	}).Serialize()
}
