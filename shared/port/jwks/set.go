package jwks

import (
	"crypto/rsa"
	"errors"
	"slices"

	"github.com/go-jose/go-jose/v4"

	"github.com/hopgate/hopgate/shared/base/rawjson"
)

// A Set is public keys for signatures.
type Set []jose.JSONWebKey

func (s Set) withID(id string) (found Set) {
	for _, key := range s {
		if id == "" || key.KeyID == id {
			found = append(found, key)
		}
	}
	return found
}

// Verify returns the payload of a JWS that one of the keys has signed.
func (s Set) Verify(signed *jose.JSONWebSignature) (payload []byte, ok bool) {
	for _, key := range s {
		if key.Algorithm != "" && key.Algorithm != signed.Signatures[0].Protected.Algorithm {
			continue
		}
		if payload, err := signed.Verify(key); err == nil {
			return payload, true
		}
	}
	return nil, false
}

// Parse reads a JWKS. It passes over keys that are for encryption, too weak or of
// a type that it does not know, since a set can hold those beside good ones.
func Parse(text string) (set Set, err error) {
	document, _ := rawjson.ParseString(text) // what is not JSON has no keys
	for member := range document.Get("keys").Elements() {
		var key jose.JSONWebKey
		if key.UnmarshalJSON([]byte(member.String())) != nil {
			continue
		} else if !key.IsPublic() {
			return nil, errNotKeys
		}
		set = append(set, jose.JSONWebKey{Key: key.Key, KeyID: key.KeyID, Algorithm: key.Algorithm, Use: key.Use}) // without its certificates
	}
	set = slices.DeleteFunc(set, func(key jose.JSONWebKey) bool {
		public, isRSA := key.Key.(*rsa.PublicKey)
		return key.Use == "enc" || isRSA && public.N.BitLen() < 2048
	})
	if len(set) == 0 {
		return nil, errNotKeys
	}
	return set, nil
}

var errNotKeys = errors.New("it is not a JWKS of public keys")

// Algorithms are those that an issuer or an agent can sign with. They leave out
// "none" and the HMACs, whose secret could be a public key.
var Algorithms = []jose.SignatureAlgorithm{
	jose.RS256, jose.RS384, jose.RS512, jose.PS256, jose.PS384, jose.PS512, jose.ES256, jose.ES384, jose.ES512, jose.EdDSA,
}
