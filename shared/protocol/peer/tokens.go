package peer

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/go-json-experiment/json"
	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/port/signing"
	"github.com/hopgate/hopgate/shared/protocol/call"
)

// TokenType is the "typ" of a GATEWAY_JWT token. The same key signs cards and
// envelopes, which have other types.
const TokenType = "hopgate-call+jwt"

// Tokens makes the tokens by which the gateway tells a peer who is calling. It is
// safe for concurrent use.
type Tokens struct {
	signer *signing.Signer
	issuer string
	recent *lru.Cache[parties, signedToken]
}

// NewTokens returns the tokens of the gateway that callers reach at the given URL.
func NewTokens(signer *signing.Signer, publicURL string) *Tokens {
	recent, _ := lru.New[parties, signedToken](defaults.CachedGatewayTokens) // fails only below one
	return &Tokens{signer, publicURL, recent}
}

// parties are all that a token says besides its issuer and its times.
type parties struct {
	Workspace string    `json:"workspace"`
	Agent     string    `json:"-"`
	Subject   string    `json:"sub"`
	Caller    string    `json:"caller,omitzero"`
	Key       string    `json:"key,omitzero"`
	User      tokenUser `json:"user,omitzero"`
}

type tokenUser struct {
	Issuer  string        `json:"iss"`
	Subject string        `json:"sub"`
	Claims  rawjson.Value `json:"claims,omitzero"`
}

type signedToken struct {
	authorization string
	generation    uint64    // of the key
	signed        time.Time // by the wall clock, which keeps running while Lambda is frozen
}

func partiesOf(target Target) parties {
	p := parties{Workspace: target.Workspace, Agent: target.Agent, Subject: "gateway"} // every caller's identity has a colon
	if c := target.Caller; c != nil {
		p.Subject, _ = call.SplitIdentity(c.Identity)
		p.Caller, p.Key = c.Source(), c.Key
	}
	if u := target.User; u != nil && !u.IsZero() {
		p.User = tokenUser{u.Issuer, u.Subject, u.Claims}
	}
	return p
}

// present adds a token to req.
func (t *Tokens) present(req *http.Request, target Target) error {
	if t == nil || t.issuer == "" {
		return refusal.PeerAuthFailed.New("the gateway does not know its own URL, which a GATEWAY_JWT token must name")
	}
	authorization, err := t.authorization(req.Context(), partiesOf(target))
	if err != nil {
		return refusal.StoreUnavailable.New("the gateway's token for the agent cannot be signed").Because(err)
	}
	req.Header.Set("Authorization", authorization)
	return nil
}

// authorization lets calls between the same parties share a token for a while,
// but not past a rotation, which can retire its key at once.
func (t *Tokens) authorization(ctx context.Context, p parties) (string, error) {
	generation, err := t.signer.Generation(ctx)
	if err != nil {
		return "", err
	}
	now := time.Now().Round(0)
	token, ok := t.recent.Get(p)
	if !ok || token.generation != generation || now.Sub(token.signed).Abs() >= defaults.GatewayTokenReuse {
		text, err := t.sign(ctx, p, now)
		if err != nil {
			return "", err
		}
		token = signedToken{"Bearer " + text, generation, now}
		t.recent.Add(p, token)
	}
	return token.authorization, nil
}

func (t *Tokens) sign(ctx context.Context, p parties, now time.Time) (string, error) {
	payload, err := json.Marshal(struct {
		Issuer   string `json:"iss"`
		Audience string `json:"aud"`
		IssuedAt int64  `json:"iat"`
		Expires  int64  `json:"exp"`
		parties
	}{t.issuer, p.Workspace + "/" + p.Agent, now.Unix(), now.Add(defaults.GatewayTokenLifetime).Unix(), p})
	if err != nil {
		return "", errUnwritable
	}
	return t.signer.Sign(ctx, signing.Header{Type: TokenType}, payload)
}

// errUnwritable stands for an encoder's error, which could quote the user.
var errUnwritable = errors.New("the user's subject or claims are not valid JSON text")
