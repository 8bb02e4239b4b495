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

	// Routine is false once a rotation has cut the secret off, as one does after
	// a leak. While it is true, work that the secret began, such as a call that
	// waits for approval, goes on after the secret expires.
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

// LetIn returns the caller as it counts for work that was admitted earlier. The
// end of a routine rotation's overlap does not stop that work.
func (c Caller) LetIn() Caller {
	if c.rotation != nil && c.rotation.Routine {
		c.rotation = nil
	}
	return c
}

// earlier returns the earlier of two times. A zero a means never.
func earlier(a, b time.Time) time.Time {
	if !a.IsZero() && a.Before(b) {
		return a
	}
	return b
}
