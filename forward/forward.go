// Package forward passes Hopgate's delegation chain from the call that an agent
// is serving to the calls that it makes, and reports the agent's [Usage]. A
// [Verifier] tells the agent who is calling.
//
// Wrap the agent's server in [Handler], and make calls with a [Client] and the
// context that the executor was given. The official Go SDKs detach that context
// from the request, but keep its values.
package forward

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
)

// Header carries the chain.
const Header = "X-Hopgate-Chain"

type chainKey struct{}

// Chain returns the chain in ctx, or "". Save it with work that outlives ctx.
func Chain(ctx context.Context) string {
	chain, _ := ctx.Value(chainKey{}).(string)
	return chain
}

// WithChain returns a context whose calls carry the chain.
func WithChain(ctx context.Context, chain string) context.Context {
	return context.WithValue(ctx, chainKey{}, chain)
}

// Handler puts each request's chain in its context.
func Handler(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if chain := r.Header.Get(Header); chain != "" {
			r = r.WithContext(WithChain(r.Context(), chain))
		}
		next.ServeHTTP(w, r)
	})
}

// Client returns a client that adds the key and the context's chain to requests
// for the gateway at the given URL, and to no others, even after a redirect.
func Client(gateway, key string) (*http.Client, error) {
	if err := checkKey(key); err != nil {
		return nil, err
	}
	return TokenClient(gateway, func(context.Context) (string, error) { return key, nil })
}

// TokenClient is [Client] for a token that expires. It calls token for each request
// to the gateway, from any goroutine, so token should keep one for as long as it is good.
func TokenClient(gateway string, token func(context.Context) (string, error)) (*http.Client, error) {
	if token == nil {
		return nil, errors.New("forward: the function that returns a token is nil")
	}
	t, err := newTransport(gateway, token, nil)
	if err != nil {
		return nil, err
	}
	return &http.Client{Transport: t}, nil
}

func checkKey(key string) error {
	if key == "" || strings.ContainsFunc(key, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return errors.New("forward: the gateway key is empty, or has a character such as a space or newline")
	}
	return nil
}

// Transport is for an agent that sends its key some other way. It adds the
// context's chain to requests for the gateway at the given URL, and to no others.
// A nil base means [http.DefaultTransport].
func Transport(gateway string, base http.RoundTripper) (http.RoundTripper, error) {
	return newTransport(gateway, nil, base)
}

type transport struct {
	gateway string
	token   func(context.Context) (string, error) // nil if the agent sends its own
	base    http.RoundTripper
}

func parseGateway(gateway string) (*url.URL, error) {
	u, err := url.Parse(gateway)
	if err != nil || u.Host == "" || u.Scheme != "https" && u.Scheme != "http" {
		return nil, fmt.Errorf("forward: the gateway's URL must start with https:// or http://, not %q", gateway)
	}
	return u, nil
}

func newTransport(gateway string, token func(context.Context) (string, error), base http.RoundTripper) (http.RoundTripper, error) {
	u, err := parseGateway(gateway)
	if err != nil {
		return nil, err
	}
	if base == nil {
		base = http.DefaultTransport
	}
	return &transport{origin(u), token, base}, nil
}

func (t *transport) RoundTrip(r *http.Request) (*http.Response, error) {
	if origin(r.URL) != t.gateway {
		return t.base.RoundTrip(r)
	}
	r = r.Clone(r.Context())
	if t.token != nil {
		token, err := t.token(r.Context())
		if err = cmp.Or(err, checkKey(token)); err != nil {
			if r.Body != nil {
				r.Body.Close() // a RoundTripper must, even when it fails
			}
			return nil, err
		}
		r.Header.Set("Authorization", "Bearer "+token)
	}
	if chain := Chain(r.Context()); chain != "" {
		r.Header.Set(Header, chain)
	}
	return t.base.RoundTrip(r)
}

var defaultPorts = map[string]string{"https": ":443", "http": ":80"}

func origin(u *url.URL) string {
	return u.Scheme + "://" + strings.TrimSuffix(strings.ToLower(u.Host), defaultPorts[u.Scheme])
}
