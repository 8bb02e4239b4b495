package card_test

import (
	"errors"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/go-jose/go-jose/v4"

	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/port/egress"
	"github.com/hopgate/hopgate/shared/protocol/a2a"
	"github.com/hopgate/hopgate/shared/protocol/card"
	"github.com/hopgate/hopgate/shared/protocol/peer"
)

func vector(name string) rawjson.Value {
	return must(rawjson.Parse(must(os.ReadFile("testdata/" + name + ".json"))))
}

func pinnedRig(t *testing.T, text rawjson.Value) *rig {
	r := newRig(t)
	r.agent.PublicKey = string(must(os.ReadFile("testdata/public.pem")))
	r.publish(text)
	return r
}

// The vectors have an empty description, required:false and non-ASCII text, on
// each of which the SDKs differ.
func TestEverySDKsSignatureVerifies(t *testing.T) {
	for name, schemesSigned := range map[string]bool{"js": true, "python": true, "js-parsed": false, "js-reencoded": false} {
		r := pinnedRig(t, vector(name))
		c, err := r.Public(t.Context(), r.agent, false)
		if err != nil || c.Trust != card.Verified || c.Name != "Café 🛰" {
			t.Fatalf("%s: %+v, %v", name, c, err)
		}
		if _, err := c.Auth(r.agent); (err == nil) != schemesSigned {
			t.Errorf("%s: Auth: %v", name, err)
		}

		r.publish(vector(name).With(rawjson.String("Evil"), "name"))
		if _, err := r.Public(t.Context(), r.agent, true); !errors.Is(err, refusal.CardNotTrusted) {
			t.Errorf("%s, altered: %v", name, err)
		}
	}
}

func TestASignatureByTheProtocolsRuleVerifiesDespiteDefaults(t *testing.T) {
	var stripped = rawjson.MustParse(`{"name":"a","description":"","version":"1","supportedInterfaces":[],"defaultInputModes":[],"defaultOutputModes":[],"skills":[],
		"capabilities":{"extensions":[{"uri":"urn:x"}]}}`)
	key, public := newKey()
	r := newRig(t)
	r.agent.PublicKey = public
	r.publish(signedByGo(t, stripped, key, "").With(rawjson.MustParse(`[{"uri":"urn:x","required":false}]`), "capabilities", "extensions"))
	if facts := r.discover(t, card.Options{}).Facts; facts.TrustState != "VERIFIED" {
		t.Errorf("%+v", facts)
	}
}

func TestWhatASignatureLeavesOutIsNotBelieved(t *testing.T) {
	r := pinnedRig(t, vector("js").With(rawjson.MustParse(`"`+origin+`/a2a/tock/x"`),
		"url").With(rawjson.String("0.3.0"), "protocolVersion").With(rawjson.True, "supportsAuthenticatedExtendedCard"))
	facts := r.discover(t, card.Options{}).Facts
	if i := must(r.Interface(t.Context(), r.agent, a2a.V03)); facts.TrustState != "VERIFIED" || facts.ExtendedDeclared || i.Version != a2a.V10 {
		t.Errorf("%+v, %+v", facts, i)
	}
}

func TestTrustStates(t *testing.T) {
	key, public := newKey()
	_, stranger := newKey()
	jwk := rawjson.MustParse(string(must(jose.JSONWebKey{Key: key.Public(), KeyID: "k"}.MarshalJSON())))
	signed := signedByGo(t, card03.With(rawjson.Int(1), "x-extra"), key, origin+"/keys")
	for name, c := range map[string]struct {
		card           rawjson.Value
		pin            string
		strict, served bool
		want           card.Trust
	}{
		"pinned as PEM":       {signed, "\ufeff" + strings.ReplaceAll(public, "\n", "\r\n"), true, true, card.Verified},
		"pinned as JWK":       {signed, jwk.String(), true, true, card.Verified},
		"jku against the pin": {signed, stranger, false, false, card.Invalid},
		"stripped":            {card03, public, false, false, card.Unsigned},
		"jku alone":           {signed, "", false, true, card.SelfSigned},
		"jku alone, strict":   {signed, "", true, false, card.SelfSigned},
		"altered":             {signed.With(rawjson.String("Evil"), "name"), "", false, true, card.Invalid},
		"alg none": {
			card03.With(rawjson.MustParse(`[{"protected":"eyJhbGciOiJub25lIn0","signature":""}]`), "signatures"), public, false, false, card.Invalid,
		},
		"no key to be found": {signedByGo(t, card03, key, ""), "", false, true, card.Unsigned},
		"unsigned":           {card03, "", false, true, card.Unsigned},
		"unsigned, strict":   {card03, "", true, false, card.Unsigned},
	} {
		r := newRig(t)
		r.agent.PublicKey, r.agent.RequireSignedCards = c.pin, c.strict
		r.publish(c.card)
		r.answer("/keys", http.StatusOK, `{"keys":[{"kty":"odd"},`+jwk.String()+`]}`)
		found, err := r.Discover(t.Context(), r.agent, card.Options{})
		_, hopErr := r.Interface(t.Context(), r.agent, a2a.V10)
		if found.Facts.TrustState != string(c.want) || (err == nil) != c.served || errors.Is(hopErr, refusal.CardNotTrusted) == c.served {
			t.Errorf("%s: %+v, %v, %v", name, found.Facts, err, hopErr)
		}
	}
}

func TestBadSettingsNameTheirField(t *testing.T) {
	key, public := newKey()
	private := string(must(jose.JSONWebKey{Key: key}.MarshalJSON()))
	for want, err := range map[string]error{
		"public-key: is not a public key": card.Settings{PublicKey: private}.Validate(egress.Rules{}),
		"public-key: holds more than one": card.Settings{PublicKey: public + public}.Validate(egress.Rules{}),
		"card-url: ":                      card.Settings{PublicKey: public, CardURL: "http://peer.example"}.Validate(egress.Rules{}),
		"skills[1]: ":                     card.Settings{Skills: []string{"a", " "}}.Validate(egress.Rules{}),
		"cache-seconds: ":                 card.Discovery{CacheSeconds: -1}.Validate(),
	} {
		if err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%v; want %q", err, want)
		}
	}
}

func TestATokenOfTheSameKeyDoesNotPassForACardsSignature(t *testing.T) {
	key, public := newKey()
	text := rawjson.MustParse(`{"name":"a"}`)
	for typ, trusted := range map[jose.ContentType]bool{"JOSE": true, peer.TokenType: false} {
		signer := must(jose.NewSigner(jose.SigningKey{Algorithm: jose.ES256, Key: key}, new(jose.SignerOptions).WithType(typ)))
		parts := strings.Split(must(must(signer.Sign([]byte(text.String()))).CompactSerialize()), ".")
		r := newRig(t)
		r.agent.PublicKey = public
		r.publish(text.With(rawjson.MustParse(`[{"protected":"`+parts[0]+`","signature":"`+parts[2]+`"}]`), "signatures"))
		if _, err := r.Public(t.Context(), r.agent, false); (err == nil) != trusted {
			t.Errorf("%s: %v", typ, err)
		}
	}
}
