package registry

import (
	"context"
	"time"
)

// A Rotation is what became of a key's earlier secret. It is kept for good, so
// that a file with the old hash cannot bring that secret back.
type Rotation struct {
	Successor Hash      `json:"successor"` // the key's hash now
	Until     time.Time `json:"until"`

	// Routine means that no rotation has cut the secret off, as one does after a leak.
	// What it was let in for, such as a call that waits for approval, then outlasts it.
	Routine bool `json:"routine,omitzero"`
}

// Rotate gives a key a new hash. Its earlier secrets work no later than until.
func (c *Contents) Rotate(key Key, next Hash, until time.Time, routine bool) {
	for old, r := range c.Rotated {
		if r.Successor == key.SHA256 {
			c.Rotated[old] = Rotation{next, earlier(r.Until, until), r.Routine && routine}
		}
	}
	c.Rotated[key.SHA256] = Rotation{next, until, routine}
	delete(c.Keys, key.SHA256)
	key.SHA256 = next
	c.Keys[next] = key
}

// predecessor returns the caller who presents an earlier secret: the key as it
// is now, so that every later change to it holds for that secret too.
func (v *View) predecessor(ctx context.Context, hash Hash, r Rotation) (Caller, error) {
	caller, err := v.caller(ctx, r.Successor)
	caller.Key.SHA256, caller.rotation = hash, &r
	return caller, err
}

// LetIn returns the caller of work that was let in earlier, which the end of a
// routine rotation's overlap does not void.
func (c Caller) LetIn() Caller {
	if c.rotation != nil && c.rotation.Routine {
		c.rotation = nil
	}
	return c
}

// earlier takes a zero a to mean never.
func earlier(a, b time.Time) time.Time {
	if !a.IsZero() && a.Before(b) {
		return a
	}
	return b
}
