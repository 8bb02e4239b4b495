package registry

import (
	"cmp"
	"context"
	"time"

	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/workspace/issuer"
)

// A Caller is a key and the workspace that holds it.
type Caller struct {
	*View
	Key Key

	// For a caller with a token. Only one that has just shown it has a Holder.
	Subject Subject
	Holder  issuer.Holder

	revoked  bool
	rotation *Rotation // of the secret, if it is an earlier one
}

// Identify finds the key for a secret or an issuer's token. It may answer from a cached
// version, so the caller must run the view's Check before acting on it.
func (r *Registry) Identify(ctx context.Context, secret string) (Caller, error) {
	if secret == "" {
		return Caller{}, refusal.Unauthenticated.New("the request has no bearer key")
	}
	hash := HashOf(secret)
	if home, ok := r.workspaceOf.Load(hash); ok {
		if caller, err := r.cached(home).caller(ctx, hash); err != nil || caller.View != nil {
			return caller, err
		}
		r.workspaceOf.Delete(hash)
	}
	if !issuer.IsToken(secret) {
		caller, err := r.identifySecret(ctx, hash)
		return caller, cmp.Or(err, caller.missing("the key is not known"))
	}

	token, unreadable := r.Tokens.Read(secret)
	if unreadable == nil {
		if caller, err := r.identifyToken(ctx, token); err != nil || caller.View != nil {
			return caller, err
		}
	}
	caller, err := r.identifySecret(ctx, hash) // a secret can have any shape
	if err != nil || caller.View != nil {
		return caller, err
	} else if unreadable != nil {
		return caller, unreadable
	}
	return caller, r.errNotAccepted(ctx, token)
}

// identifySecret returns the zero Caller if no workspace holds the hash.
func (r *Registry) identifySecret(ctx context.Context, hash Hash) (Caller, error) {
	holders, err := r.holders(ctx, hash)
	if len(holders) != 1 { // two is possible only if two changes raced
		return Caller{}, err
	}
	r.workspaceOf.Store(hash, holders[0].Workspace)
	return holders[0], nil
}

// Recall finds the caller of work that was admitted earlier and is still going
// on. It needs no secret or token, so neither a token's expiry nor a routine
// rotation stops that work.
func (v *View) Recall(ctx context.Context, hash Hash, subject Subject) (caller Caller, err error) {
	if subject != (Subject{}) {
		caller, err = v.subjectCaller(ctx, subject)
	} else {
		caller, err = v.caller(ctx, hash)
	}
	return caller.LetIn(), cmp.Or(err, caller.missing("the key has been removed"))
}

// missing returns a refusal if no key was found.
func (c *Caller) missing(why string) error {
	switch {
	case c.View != nil:
		return nil
	case c.revoked:
		return errRevoked()
	}
	return refusal.Unauthenticated.New("%s", why)
}

func errRevoked() error { return refusal.Unauthenticated.New("the key was revoked") }

// holders returns the key's place in each workspace that now holds it.
func (r *Registry) holders(ctx context.Context, hash Hash) (callers []Caller, err error) {
	views, err := r.indexed(ctx, keyIndex(hash))
	if err != nil {
		return nil, err
	}
	for _, view := range views {
		caller, err := view.caller(ctx, hash)
		if err != nil {
			return nil, err
		}
		if caller.View != nil {
			callers = append(callers, caller)
		}
	}
	return callers, nil
}

// caller returns a Caller with no view if v is nil or does not hold the key.
func (v *View) caller(ctx context.Context, hash Hash) (Caller, error) {
	if v == nil {
		return Caller{}, nil
	}
	page, err := v.page(ctx, bucketOf(hash))
	if err != nil {
		return Caller{}, err
	}
	key, ok := page.Keys[hash]
	_, revoked := page.Revoked[hash]
	if rotation, rotated := page.Rotated[hash]; rotated {
		return v.predecessor(ctx, hash, rotation)
	} else if !ok {
		return Caller{revoked: revoked}, nil
	}
	return Caller{View: v, Key: key, revoked: revoked}, nil
}

// Admit returns nil if the caller is in good standing.
func (c Caller) Admit(now time.Time) error {
	switch {
	case c.revoked:
		return errRevoked()
	case c.Key.Expired(now):
		return refusal.Unauthenticated.New("the key expired at %s", c.Key.Expires.UTC().Format(time.RFC3339))
	case c.rotation != nil && !now.Before(c.rotation.Until):
		return refusal.Unauthenticated.New("the key was rotated, and this secret expired at %s",
			c.rotation.Until.UTC().Format(time.RFC3339))
	case c.Suspended():
		return refusal.WorkspaceSuspended.New("the workspace is suspended")
	}
	return nil
}

// Suspended reports whether an operator has suspended the workspace.
func (v *View) Suspended() bool { return v.pointer.Suspended }

// Expired reports whether the key's time is up.
func (k Key) Expired(now time.Time) bool { return !k.Expires.IsZero() && !now.Before(k.Expires) }
