package signing_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-json-experiment/json"

	"github.com/hopgate/hopgate/shared/port/keyring"
	"github.com/hopgate/hopgate/shared/port/porttest"
	"github.com/hopgate/hopgate/shared/port/signing"
)

func TestATokenVerifiesOnlyAsItWasSigned(t *testing.T) {
	s, k := porttest.Store(t), porttest.Keys(t)
	token, err := signing.New(keyring.New(s, k)).Sign(t.Context(), signing.Header{Type: "envelope"}, []byte("claims"))
	if err != nil {
		t.Fatal(err)
	}
	other := signing.New(keyring.New(s, k)) // as another process
	if payload, err := other.Verify(t.Context(), "envelope", token); err != nil || string(payload) != "claims" {
		t.Errorf("Verify = %q, %v", payload, err)
	}

	foreign, _ := signing.New(keyring.New(porttest.Store(t), k)).Sign(t.Context(), signing.Header{Type: "envelope"}, []byte("claims"))
	card, _ := other.Sign(t.Context(), signing.Header{Type: "JOSE"}, []byte("claims"))
	parts := strings.Split(token, ".")
	for what, bad := range map[string]string{
		"another deployment's": foreign,
		"another type of":      card,
		"an altered":           parts[0] + ".b3RoZXI." + parts[2],
		"an unsigned":          "eyJhbGciOiJub25lIn0." + parts[1] + ".",
		"an empty":             "",
	} {
		if _, err := other.Verify(t.Context(), "envelope", bad); !errors.Is(err, signing.ErrNotAuthentic) {
			t.Errorf("%s token: %v", what, err)
		}
	}
}

func TestThePublishedKeysArePublicAndVerify(t *testing.T) {
	signer := signing.New(keyring.New(porttest.Store(t), porttest.Keys(t)))
	document, err := signer.JWKS(t.Context())
	var set jose.JSONWebKeySet
	if err = errors.Join(err, json.Unmarshal(document, &set)); err != nil || len(set.Keys) != 1 || !set.Keys[0].IsPublic() {
		t.Fatalf("JWKS = %s, %v", document, err)
	}
	token, _ := signer.Sign(t.Context(), signing.Header{Type: "JOSE"}, []byte("claims"))
	signed, err := jose.ParseSignedCompact(token, []jose.SignatureAlgorithm{jose.ES256})
	if err == nil {
		_, err = signed.Verify(set)
	}
	if err != nil {
		t.Error(err)
	}
}
