package forward

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
)

// tokenType sets the gateway's tokens apart from the cards and envelopes that it
// signs with the same key.
const tokenType = "hopgate-call+jwt"

// clockSkew is how far the agent's clock may be from the gateway's.
const clockSkew = 30 * time.Second

// ErrRefused is the error for a request whose token is missing, or is not the
// gateway's token for this agent. Such an error never quotes the token.
var ErrRefused = errors.New("forward: the request has no valid token from the gateway")

// A Caller is who called the agent, as the gateway vouches.
type Caller struct {
	// Subject is "agent:" or "key:" and a name, or "gateway" for the gateway's own requests.
	Subject   string `json:"sub"`
	Workspace string `json:"workspace"`
	Name      string `json:"caller"` // as policies know it; empty for the gateway
	Key       string `json:"key"`    // the ID of the key that it used
	User      *User  `json:"user"`   // nil if the work is for nobody in particular
}

// A User is the person whom the work is for.
type User struct {
	Issuer  string         `json:"iss"` // its ID in the workspace
	Subject string         `json:"sub"`
	Claims  map[string]any `json:"claims"`
}

// A Verifier checks the tokens that an agent with the scheme GATEWAY_JWT is sent.
// It is safe for concurrent use.
type Verifier struct {
	// Client fetches the gateway's keys. Change it before the first request.
	Client *http.Client

	expected jwt.Expected
	keys     keySet
}

// NewVerifier returns the verifier for an agent, as the workspace of the gateway
// at the given URL has registered it.
func NewVerifier(gateway, workspace, agent string) (*Verifier, error) {
	if _, err := parseGateway(gateway); err != nil {
		return nil, err
	} else if workspace == "" || agent == "" {
		return nil, errors.New("forward: give the IDs of the workspace and of this agent")
	}
	gateway = strings.TrimRight(gateway, "/")
	return &Verifier{
		Client:   &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }},
		expected: jwt.Expected{Issuer: gateway, AnyAudience: jwt.Audience{workspace + "/" + agent}},
		keys:     keySet{url: gateway + "/.well-known/jwks.json"},
	}, nil
}

// Verify returns the caller that the value of an Authorization header names. Any
// error but [ErrRefused] means that the gateway's keys could not be fetched.
func (v *Verifier) Verify(ctx context.Context, authorization string) (Caller, error) {
	refuse := func(why string) (Caller, error) { return Caller{}, fmt.Errorf("%w: %s", ErrRefused, why) }
	scheme, text, _ := strings.Cut(authorization, " ")
	token, err := jose.ParseSignedCompact(text, []jose.SignatureAlgorithm{jose.ES256})
	if err != nil || !strings.EqualFold(scheme, "Bearer") || token.Signatures[0].Protected.ExtraHeaders[jose.HeaderType] != tokenType {
		return refuse("it is not a bearer token of the type " + tokenType)
	}
	key, err := v.keys.find(ctx, v.Client, token.Signatures[0].Protected.KeyID)
	if err != nil {
		return Caller{}, err
	} else if key == nil {
		return refuse("its key is not the gateway's")
	}
	payload, err := token.Verify(key)
	if err != nil {
		return refuse("its signature is wrong")
	}

	var claims jwt.Claims
	var caller Caller
	if json.Unmarshal(payload, &claims) != nil || json.Unmarshal(payload, &caller) != nil || claims.Expiry == nil || caller.Subject == "" {
		return refuse("its claims are malformed")
	}
	if err := claims.ValidateWithLeeway(v.expected, clockSkew); err != nil {
		return refuse(err.Error())
	}
	return caller, nil
}

type callerKey struct{}

// CallerOf returns the caller that [Verifier.Handler] has put in ctx.
func CallerOf(ctx context.Context) (caller Caller, ok bool) {
	caller, ok = ctx.Value(callerKey{}).(Caller)
	return caller, ok
}

// Handler puts each request's caller in its context. It answers 401 to a request
// with no valid token, and 503 if the gateway's keys cannot be fetched.
func (v *Verifier) Handler(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch caller, err := v.Verify(r.Context(), r.Header.Get("Authorization")); {
		case err == nil:
			next.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), callerKey{}, caller)))
		case errors.Is(err, ErrRefused):
			w.Header().Set("WWW-Authenticate", "Bearer")
			http.Error(w, err.Error(), http.StatusUnauthorized)
		default:
			http.Error(w, "forward: the gateway's keys cannot be fetched", http.StatusServiceUnavailable)
		}
	})
}
