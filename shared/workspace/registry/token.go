package registry

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/port/jwks"
	"github.com/hopgate/hopgate/shared/port/store"
	"github.com/hopgate/hopgate/shared/protocol/card"
	"github.com/hopgate/hopgate/shared/workspace/issuer"
)

// tokenCaller returns the caller with a token that the view's workspace takes.
func (r *Registry) tokenCaller(ctx context.Context, view *View, token issuer.Token) (Caller, error) {
	by := view.issuerOf(token.Addresses...)
	if by == nil {
		return Caller{}, refusal.Unauthenticated.New("the workspace no longer takes the token's issuer and audience")
	}
	holder, err := r.Tokens.Verify(ctx, token, by, time.Now())
	if err != nil {
		return Caller{}, err
	}
	caller, err := view.subjectCaller(ctx, Subject{by.ID, holder.Subject})
	caller.Holder = holder
	return caller, cmp.Or(err, caller.missing("no key of the workspace is for the token's subject"))
}

// identifyToken finds the key for a token. It returns the zero Caller, and no error,
// if no workspace takes the token's issuer and audience.
func (r *Registry) identifyToken(ctx context.Context, token issuer.Token) (Caller, error) {
	view, err := r.tokenWorkspace(ctx, token)
	if view == nil || err != nil {
		return Caller{}, err
	}
	caller, err := r.tokenCaller(ctx, view, token)
	if err != nil && !view.fresh(time.Now()) { // a newer version may let it in
		if view, err = r.View(ctx, view.Workspace); err != nil {
			return Caller{}, err
		}
		return r.tokenCaller(ctx, view, token)
	}
	return caller, err
}

// tokenWorkspace returns the workspace that takes a token's issuer and audience, or nil.
func (r *Registry) tokenWorkspace(ctx context.Context, token issuer.Token) (home *View, err error) {
	for _, address := range token.Addresses {
		view, err := r.addressWorkspace(ctx, address)
		switch {
		case err != nil:
			return nil, err
		case view != nil && home != nil && view.Workspace != home.Workspace:
			return nil, refusal.Unauthenticated.New("the token's audiences belong to two workspaces; ask for a token with one")
		case view != nil:
			home = view
		}
	}
	return home, nil
}

func (r *Registry) addressWorkspace(ctx context.Context, address issuer.Address) (*View, error) {
	if home, ok := r.workspaceOf.Load(address); ok {
		if view := r.cached(home); view != nil && view.issuerOf(address) != nil {
			return view, nil
		}
		r.workspaceOf.Delete(address)
	}
	views, err := r.workspacesAccepting(ctx, address)
	if len(views) != 1 { // two is possible only if two changes raced
		return nil, err
	}
	r.workspaceOf.Store(address, views[0].Workspace)
	return views[0], nil
}

func (r *Registry) workspacesAccepting(ctx context.Context, address issuer.Address) ([]*View, error) {
	views, err := r.indexed(ctx, audienceIndex(address))
	return slices.DeleteFunc(views, func(v *View) bool { return v.issuerOf(address) == nil }), err
}

// Taker returns the workspace that takes an issuer's tokens for an audience, or "".
func (r *Registry) Taker(ctx context.Context, address issuer.Address) (string, error) {
	views, err := r.workspacesAccepting(ctx, address)
	if len(views) == 0 {
		return "", err
	}
	return views[0].Workspace, nil
}

// errNotAccepted says whether it is a token's issuer or its audience that nobody takes.
func (r *Registry) errNotAccepted(ctx context.Context, token issuer.Token) error {
	_, known, err := store.Read(ctx, r.store, issuerMark(token.Addresses[0]))
	switch {
	case err != nil:
		return unavailable(err)
	case known:
		return refusal.Unauthenticated.New("no workspace takes the token's audience from its issuer")
	}
	return refusal.Unauthenticated.New("no workspace trusts the token's issuer")
}

// issuerOf returns the first of the workspace's issuers that has one of the addresses, or nil.
func (s *Settings) issuerOf(addresses ...issuer.Address) *issuer.Issuer {
	for i := range s.Issuers {
		if slices.Contains(addresses, s.Issuers[i].Address()) {
			return &s.Issuers[i]
		}
	}
	return nil
}

// VerifyUser returns the holder of a token from one of the workspace's issuers of users.
func (v *View) VerifyUser(ctx context.Context, text string) (issuer.Holder, error) {
	token, err := v.registry.Tokens.Read(text)
	if err != nil {
		return issuer.Holder{}, err
	}
	problem := "the token's issuer is not one of the workspace's issuers of users"
	for i := range v.Issuers {
		switch by := &v.Issuers[i]; {
		case !by.Users:
		case slices.Contains(token.Addresses, by.Address()):
			return v.registry.Tokens.Verify(ctx, token, by, time.Now())
		case by.Address().Issuer == token.Addresses[0].Issuer:
			problem = "the token's audience is not this workspace's"
		}
	}
	return issuer.Holder{}, refusal.Unauthenticated.New("%s", problem)
}

// CallerIssuers returns the issuers whose tokens open some key.
func (v *View) CallerIssuers() []issuer.Issuer {
	return slices.DeleteFunc(slices.Clone(v.Issuers), func(by issuer.Issuer) bool { return !slices.Contains(v.pointer.KeyIssuers, by.ID) })
}

// Schemes returns the ways in which the workspace's callers can authenticate.
func (v *View) Schemes() (schemes []card.CallerScheme) {
	issuers := v.CallerIssuers()
	if !v.pointer.NoSecrets || len(issuers) == 0 {
		schemes = append(schemes, card.CallerScheme{Name: "hopgate", Description: "A Hopgate API key."})
	}
	for _, by := range issuers {
		scheme := card.CallerScheme{Name: "issuer-" + by.ID, Description: "A JWT from " + by.URL + " for the audience " + by.Audience + "."}
		if by.Discoverable() {
			scheme.OpenIDURL = jwks.DiscoveryURL(by.URL)
		}
		schemes = append(schemes, scheme)
	}
	return schemes
}
