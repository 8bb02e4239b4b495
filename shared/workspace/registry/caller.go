package registry

import (
	"context"
	"time"

	"github.com/hopgate/hopgate/shared/base/refusal"
)

// A Caller is a key and the workspace that holds it.
type Caller struct {
	*View
	Key Key

	revoked bool
}

// Identify finds the key with the given secret. It may answer from a cached
// version, so the caller must run the view's Check before acting on it.
func (r *Registry) Identify(ctx context.Context, secret string) (Caller, error) {
	if secret == "" {
		return Caller{}, refusal.Unauthenticated.New("the request has no bearer key")
	}
	hash := HashOf(secret)
	if home, ok := r.homes.Load(hash); ok {
		if caller, err := r.cached(home).caller(ctx, hash); err != nil || caller.View != nil {
			return caller, err
		}
		r.homes.Delete(hash)
	}
	holders, err := r.holders(ctx, hash)
	if err != nil {
		return Caller{}, err
	}
	if len(holders) != 1 { // two is possible only if two changes raced
		return Caller{}, refusal.Unauthenticated.New("the key is not known")
	}
	r.homes.Store(hash, holders[0].Workspace)
	return holders[0], nil
}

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

// caller returns the zero Caller if v is nil or does not hold the key.
func (v *View) caller(ctx context.Context, hash Hash) (Caller, error) {
	if v == nil {
		return Caller{}, nil
	}
	page, err := v.page(ctx, bucketOf(hash))
	if err != nil {
		return Caller{}, err
	}
	key, ok := page.Keys[hash]
	if rotation, rotated := page.Rotated[hash]; rotated {
		return v.predecessor(ctx, hash, rotation)
	} else if !ok {
		return Caller{}, nil
	}
	_, revoked := page.Revoked[hash]
	return Caller{View: v, Key: key, revoked: revoked}, nil
}

// Admit returns nil if the caller is in good standing.
func (c Caller) Admit(now time.Time) error {
	switch {
	case c.revoked:
		return refusal.Unauthenticated.New("the key was revoked")
	case c.Key.Expired(now):
		return refusal.Unauthenticated.New("the key expired at %s", c.Key.Expires.UTC().Format(time.RFC3339))
	case c.Suspended():
		return refusal.WorkspaceSuspended.New("the workspace is suspended")
	}
	return nil
}

// Suspended reports whether an operator has suspended the workspace.
func (v *View) Suspended() bool { return v.pointer.Suspended }

// Expired reports whether the key's time is up.
func (k Key) Expired(now time.Time) bool { return !k.Expires.IsZero() && !now.Before(k.Expires) }
