package card

import (
	"crypto/x509"
	"encoding/pem"
	"errors"
	"strings"

	"github.com/go-jose/go-jose/v4"
)

// PinnedKey returns the agent's pinned public key, or nil if it has none.
func (s Settings) PinnedKey() (any, error) {
	if s.PublicKey == "" {
		return nil, nil
	}
	return parsePublicKey(s.PublicKey)
}

// parsePublicKey never quotes text, which may be a private key given by mistake.
func parsePublicKey(text string) (any, error) {
	text = strings.TrimSpace(strings.TrimPrefix(text, "\ufeff"))
	var key jose.JSONWebKey
	var err error
	switch block, rest := pem.Decode([]byte(text)); {
	case block == nil:
		err = key.UnmarshalJSON([]byte(text))
	case strings.Contains(text, "PRIVATE KEY-----"):
		return nil, errors.New("holds a private key; give only the public half")
	case block.Type == "CERTIFICATE":
		var certificate *x509.Certificate
		if certificate, err = x509.ParseCertificate(block.Bytes); err == nil {
			key.Key = certificate.PublicKey
		}
	case strings.Contains(string(rest), "-----BEGIN "):
		return nil, errors.New("holds more than one key; give the one that signs the card")
	case block.Type == "RSA PUBLIC KEY":
		key.Key, err = x509.ParsePKCS1PublicKey(block.Bytes)
	default:
		key.Key, err = x509.ParsePKIXPublicKey(block.Bytes)
	}
	if err != nil || !key.IsPublic() {
		return nil, errors.New("is not a public key; give an ECDSA, Ed25519 or RSA one, as PEM or as a JWK without its private part")
	}
	return key.Key, nil
}
