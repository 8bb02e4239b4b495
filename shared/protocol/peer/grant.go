package peer

import (
	"context"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/hopgate/hopgate/shared/base/defaults"
)

// A grantKey is everything that a token depends on, so a change to any of it
// starts afresh.
type grantKey struct {
	workspace, agent     string
	tokenURL, issuer, ca string
	clientID, secret     string
	scopes, audience     string
}

// A grant keeps one agent supplied with access tokens.
type grant struct {
	issuer  *issuer // used by one flight at a time
	flight  singleflight.Group
	current atomic.Pointer[token]
}

// A token is one access token. Its times are on the wall clock, which unlike
// the monotonic one is sure to advance while a process is frozen.
type token struct {
	authorization  string
	renew, expires time.Time
	dropped        atomic.Bool
}

// drop retires a token that the peer refused. A nil token is none.
func (t *token) drop() {
	if t != nil {
		t.dropped.Store(true)
	}
}

func (t *token) fresh() bool  { return t.usable() && time.Now().Before(t.renew) }
func (t *token) usable() bool { return t != nil && !t.dropped.Load() && time.Now().Before(t.expires) }

func (c *Client) grantFor(target Target) *grant {
	auth := target.Auth
	key := grantKey{
		workspace: target.Workspace, agent: target.Agent,
		tokenURL: auth.TokenURL, issuer: auth.Issuer, ca: auth.CA,
		clientID: auth.ClientID, secret: target.Credential,
		scopes: strings.Join(auth.Scopes, " "), audience: auth.Audience,
	}
	if g, ok := c.grants.Get(key); ok {
		return g
	}
	g := &grant{issuer: newIssuer(key, c.issuerTransport(auth.CA))}
	if earlier, ok, _ := c.grants.PeekOrAdd(key, g); ok {
		return earlier
	}
	return g
}

// token returns a token to use now. Renewal happens within a call, because on
// Lambda nothing runs between calls.
func (g *grant) token(ctx context.Context) (*token, error) {
	if t := g.current.Load(); t.fresh() {
		return t, nil
	}
	// Others may be waiting on this flight, so it outlives its first caller.
	flight := g.flight.DoChan("", func() (any, error) { return g.renew(context.WithoutCancel(ctx)) })
	select {
	case <-ctx.Done():
		return nil, interruption(ctx, theIssuer)
	case result := <-flight:
		if result.Err != nil {
			return nil, grantFailure(result.Err)
		}
		return result.Val.(*token), nil
	}
}

func (g *grant) renew(ctx context.Context) (*token, error) {
	old := g.current.Load()
	if old.fresh() { // a flight ended just before this one began
		return old, nil
	}
	ctx, cancel := context.WithTimeout(ctx, defaults.GrantTimeout)
	defer cancel()

	asked := time.Now().Round(0)
	access, lifetime, err := g.issuer.issue(ctx)
	if err != nil {
		if old.usable() { // ride out the issuer's outage
			return old, nil
		}
		return nil, err
	}
	expires := asked.Add(lifetime)
	t := &token{authorization: bearer(access), expires: expires, renew: expires.Add(-min(defaults.GrantRenewal, lifetime/2))}
	g.current.Store(t)
	return t, nil
}
