// Package signing holds the key with which the gateway signs Agent Cards and
// other statements that anyone can check against its published keys.
//
// The key is ES256, derived from a data key, so signing costs no call to KMS.
package signing

import (
	"context"
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"encoding/base64"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-json-experiment/json"

	"github.com/hopgate/hopgate/shared/port/keyring"
)

// Purpose names the data key that the signing key comes from.
const Purpose keyring.Purpose = "signing"

// JWKSPath is where the gateway publishes its keys.
const JWKSPath = "/.well-known/jwks.json"

// ErrNotAuthentic is the error for a token that is malformed, altered, of
// another type or signed by another key.
var ErrNotAuthentic = errors.New("signing: the token is not authentic")

// A Signer signs with the current key and verifies with any that is not retired.
type Signer struct {
	ring    *keyring.Keyring
	derived sync.Map // the data key's ID → *jose.JSONWebKey, private
}

// New returns the signer whose keys are in ring. It loads none until asked.
func New(ring *keyring.Keyring) *Signer { return &Signer{ring: ring} }

// A Header is what a caller puts in a token's protected header.
type Header struct {
	Type   string // "typ"; each use has its own, so that no token serves for another
	KeySet string // "jku"; optional
}

// Generation returns a number that changes when another key starts to sign.
func (s *Signer) Generation(ctx context.Context) (uint64, error) {
	dataKey, err := s.ring.Current(ctx, Purpose)
	if err != nil {
		return 0, err
	}
	return dataKey.ID, nil
}

// Sign returns a compact JWS of payload.
func (s *Signer) Sign(ctx context.Context, header Header, payload []byte) (string, error) {
	dataKey, err := s.ring.Current(ctx, Purpose)
	if err != nil {
		return "", err
	}
	key, err := s.derive(dataKey)
	if err != nil {
		return "", err
	}
	options := new(jose.SignerOptions).WithType(jose.ContentType(header.Type))
	if header.KeySet != "" {
		options.WithHeader("jku", header.KeySet)
	}
	signer, err := jose.NewSigner(jose.SigningKey{Algorithm: jose.ES256, Key: key}, options)
	if err != nil {
		return "", err
	}
	signed, err := signer.Sign(payload)
	if err != nil {
		return "", err
	}
	return signed.CompactSerialize()
}

// Verify returns the payload of a token that Sign made with the given type.
// Any error but [ErrNotAuthentic] means that the key could not be loaded.
func (s *Signer) Verify(ctx context.Context, tokenType, token string) ([]byte, error) {
	signed, err := jose.ParseSignedCompact(token, []jose.SignatureAlgorithm{jose.ES256})
	if err != nil {
		return nil, ErrNotAuthentic
	}
	header := signed.Signatures[0].Protected
	number, _, _ := strings.Cut(header.KeyID, "-")
	id, err := strconv.ParseUint(number, 10, 32)
	if typ, _ := header.ExtraHeaders[jose.HeaderType].(string); err != nil || typ != tokenType {
		return nil, ErrNotAuthentic
	}
	key, err := s.public(ctx, id)
	if errors.Is(err, keyring.ErrNotAuthentic) {
		return nil, ErrNotAuthentic
	} else if err != nil {
		return nil, err
	}
	payload, err := signed.Verify(key)
	if err != nil {
		return nil, ErrNotAuthentic
	}
	return payload, nil
}

// JWKS returns the document for [JWKSPath]: every public key that is not
// retired, newest first. A new key is in it before it starts to sign.
func (s *Signer) JWKS(ctx context.Context) ([]byte, error) {
	accepted, err := s.ring.Accepted(ctx, Purpose)
	if err != nil {
		return nil, err
	}
	var set jose.JSONWebKeySet
	for _, dataKey := range accepted {
		key, err := s.derive(dataKey)
		if err != nil {
			return nil, err
		}
		set.Keys = append(set.Keys, key.Public())
	}
	return json.Marshal(set)
}

func (s *Signer) public(ctx context.Context, id uint64) (jose.JSONWebKey, error) {
	dataKey, err := s.ring.Key(ctx, Purpose, id)
	if err != nil {
		return jose.JSONWebKey{}, err
	}
	key, err := s.derive(dataKey)
	if err != nil {
		return jose.JSONWebKey{}, err
	}
	return key.Public(), nil
}

// derive returns the signing key of a data key. Its ID starts with the data
// key's, to find it by, and ends with its thumbprint, to tell deployments apart.
func (s *Signer) derive(dataKey *keyring.Key) (*jose.JSONWebKey, error) {
	if key, ok := s.derived.Load(dataKey.ID); ok {
		return key.(*jose.JSONWebKey), nil
	}
	key := &jose.JSONWebKey{Key: privateKey(dataKey), Algorithm: string(jose.ES256), Use: "sig"}
	thumbprint, err := key.Thumbprint(crypto.SHA256)
	if err != nil {
		return nil, err
	}
	key.KeyID = fmt.Sprintf("%d-%s", dataKey.ID, base64.RawURLEncoding.EncodeToString(thumbprint[:12]))
	s.derived.Store(dataKey.ID, key)
	return key, nil
}

// privateKey tries again for the one secret in 2^32 that is not a P-256 scalar.
func privateKey(dataKey *keyring.Key) *ecdsa.PrivateKey {
	for attempt := 0; ; attempt++ {
		if key, err := ecdsa.ParseRawPrivateKey(elliptic.P256(), dataKey.Derive("es256/"+strconv.Itoa(attempt))); err == nil {
			return key
		}
	}
}
