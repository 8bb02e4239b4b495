package operator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/base/refusal"
)

// outbound returns a context in which the OIDC and OAuth libraries connect
// through the egress guard.
func (d *Directory) outbound(ctx context.Context) (_ context.Context, done func()) {
	transport := d.Egress.Transport(nil)
	client := transport.Client()
	client.Transport, client.Timeout = bounded{transport}, defaults.GrantTimeout
	return oidc.ClientContext(ctx, client), transport.CloseIdleConnections
}

// bounded limits the answers that the libraries would read whole.
type bounded struct{ http.RoundTripper }

func (b bounded) RoundTrip(r *http.Request) (*http.Response, error) {
	response, err := b.RoundTripper.RoundTrip(r)
	if err == nil {
		response.Body = http.MaxBytesReader(nil, response.Body, defaults.MaxGrantBytes)
	}
	return response, err
}

// discover does not pass on the library's errors, which quote what the server sent.
func (d *Directory) discover(ctx context.Context, issuer string) (*oidc.Provider, error) {
	found, err := oidc.NewProvider(ctx, issuer)
	if mismatch, ok := errors.AsType[*oidc.IssuerMismatchError](err); ok {
		return nil, fmt.Errorf("the provider calls itself %.200q; give exactly that", mismatch.Discovered)
	} else if err != nil {
		return nil, errors.New("no OpenID configuration could be read from /.well-known/openid-configuration under the issuer")
	}
	endpoint := found.Endpoint()
	if err := cmp.Or(d.Egress.CheckURL(endpoint.AuthURL), d.Egress.CheckURL(endpoint.TokenURL)); err != nil {
		return nil, fmt.Errorf("the provider names an endpoint that cannot be used: %w", err)
	}
	return found, nil
}

// A relyingParty is the console, as the provider's client.
type relyingParty struct {
	oauth2.Config
	settings storedProvider
	provider *oidc.Provider
}

func (d *Directory) relyingParty(ctx context.Context, redirectURL string) (*relyingParty, error) {
	settings, err := d.provider(ctx)
	if err != nil {
		return nil, err
	}
	var secret []byte
	if settings.EncryptedSecret != nil {
		if secret, err = d.Keyring.Decrypt(ctx, Purpose, settings.EncryptedSecret, settings.secretBinding()...); err != nil {
			return nil, err
		}
	}
	provider, err := d.discover(ctx, settings.Issuer)
	if err != nil {
		return nil, refusal.SignInFailed.New("%v", err)
	}
	scopes := settings.Scopes
	if len(scopes) == 0 {
		scopes = []string{"email"}
	}
	return &relyingParty{oauth2.Config{
		ClientID: settings.ClientID, ClientSecret: string(secret), Endpoint: provider.Endpoint(),
		RedirectURL: redirectURL, Scopes: append([]string{oidc.ScopeOpenID}, scopes...),
	}, settings, provider}, nil
}

// redeem trades an authorization code for what the provider says of the person.
func (rp *relyingParty) redeem(ctx context.Context, code string, a attempt) (profile, error) {
	token, err := rp.Exchange(ctx, code, oauth2.VerifierOption(a.Verifier))
	if err != nil {
		return profile{}, refusal.SignInFailed.New(
			"the provider did not accept the code; if that repeats, check the client's ID and secret")
	}
	signed, _ := token.Extra("id_token").(string)
	id, err := rp.provider.VerifierContext(ctx, &oidc.Config{ClientID: rp.ClientID}).Verify(ctx, signed)
	if err != nil {
		return profile{}, refusal.SignInFailed.New("the ID token's signature, issuer, audience or expiry is wrong")
	}
	var payload rawjson.Value
	if id.Nonce != a.Nonce || id.Subject == "" || id.Claims(&payload) != nil {
		return profile{}, refusal.SignInFailed.New("the ID token is not for this sign-in")
	}
	if party := claims(payload).get("azp"); party.IsSet() && party.Text() != rp.ClientID {
		return profile{}, refusal.SignInFailed.New("the ID token was issued to another client")
	}
	return profile{claims(payload), rp.userInfo(ctx, token, id.Subject)}, nil
}

// userInfo returns the subject's claims from the UserInfo endpoint, or none. A failure
// can only cost the person a role, so it does not stop one whose ID token is enough.
func (rp *relyingParty) userInfo(ctx context.Context, token *oauth2.Token, subject string) claims {
	if rp.provider.UserInfoEndpoint() == "" {
		return claims{}
	}
	var payload rawjson.Value
	info, err := rp.provider.UserInfo(ctx, oauth2.StaticTokenSource(token))
	if err != nil || info.Subject != subject || info.Claims(&payload) != nil {
		slog.WarnContext(ctx, "the sign-in provider's UserInfo endpoint gave no claims of the person") // err could quote them
		return claims{}
	}
	return claims(payload)
}
