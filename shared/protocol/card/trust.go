package card

import (
	"slices"
	"strings"

	"github.com/go-jose/go-jose/v4"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/port/jwks"
)

// A Trust says who vouches for a card.
type Trust string

// The trust states. Only Verified says that the card is the agent's own.
const (
	Verified   Trust = "VERIFIED"    // signed by the pinned key
	SelfSigned Trust = "SELF_SIGNED" // signed by a key that the card itself points to
	Unsigned   Trust = "UNSIGNED"    // no signature, or none whose key can be found
	Invalid    Trust = "INVALID"     // no signature matches its key
)

// signed is a card's signatures, and what they can be over.
type signed struct {
	claimed    bool // the card has signatures, readable or not
	signatures []*jose.JSONWebSignature
	payloads   []rawjson.Value
}

func signaturesOf(card rawjson.Value) (s signed) {
	for entry := range card.Get("signatures").Elements() {
		s.claimed = true
		compact := entry.Get("protected").Text() + ".." + entry.Get("signature").Text()
		if signature, err := jose.ParseDetached(compact, []byte{}, jwks.Algorithms); err == nil && !isToken(signature) {
			s.signatures = append(s.signatures, signature)
		}
		if len(s.signatures) == defaults.MaxCardSignatures {
			break
		}
	}
	if len(s.signatures) > 0 {
		s.payloads = withParsedForm(payloads(card))
	}
	return s
}

// isToken reports whether a signature is that of a token or an envelope. A gateway
// signs those with the key of its cards, and one must not pass for a card's.
func isToken(signature *jose.JSONWebSignature) bool {
	typ, _ := signature.Signatures[0].Protected.ExtraHeaders[jose.HeaderType].(string)
	return strings.HasPrefix(typ, "hopgate-")
}

// covered returns the longest payload that key has signed, or "".
func (s signed) covered(key any) (longest rawjson.Value) {
	for _, payload := range s.payloads {
		matches := func(signature *jose.JSONWebSignature) bool {
			return signature.DetachedVerify([]byte(payload.String()), key) == nil
		}
		if payload.Len() > longest.Len() && slices.ContainsFunc(s.signatures, matches) {
			longest = payload
		}
	}
	return longest
}

// checkPinned judges a card by the agent's pinned key. Of a verified card it
// returns only the signed text, so nothing that a signature leaves out is believed.
func checkPinned(card rawjson.Value, key any) (rawjson.Value, Trust) {
	s := signaturesOf(card)
	if !s.claimed {
		return card, Unsigned
	}
	if payload := s.covered(key); !payload.IsZero() {
		return payload, Verified
	}
	return card, Invalid
}

// checkOwn judges a card by the keys that it points to: those in its
// signatures, and those in the first key set that they name.
func checkOwn(card rawjson.Value, fetchKeys func(url string) []jose.JSONWebKey) Trust {
	s := signaturesOf(card)
	if s.claimed && len(s.signatures) == 0 {
		return Invalid
	}
	keys := s.ownKeys(fetchKeys)
	if len(keys) == 0 {
		return Unsigned
	}
	for _, key := range keys {
		if !s.covered(key).IsZero() {
			return SelfSigned
		}
	}
	return Invalid
}

// ownKeys returns at most one key for each signature.
func (s signed) ownKeys(fetchKeys func(url string) []jose.JSONWebKey) (keys []jose.JSONWebKey) {
	var set jose.JSONWebKeySet
	fetched := false
	for _, signature := range s.signatures {
		header := signature.Signatures[0].Protected
		if url, ok := header.ExtraHeaders["jku"].(string); ok && !fetched && header.JSONWebKey == nil {
			set.Keys, fetched = fetchKeys(url), true
		}
		if header.JSONWebKey != nil {
			keys = append(keys, *header.JSONWebKey)
		} else if named := set.Key(header.KeyID); len(named) > 0 {
			keys = append(keys, named[0])
		}
	}
	return keys
}
