package admin

import (
	"context"
	"time"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/field"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/workspace/registry"
)

// RotateKey keeps the key's ID, so its tasks, caps and rules carry over.
var RotateKey = define("POST", "/workspaces/{workspace}/keys/{id}/rotate", admins, (*Service).rotateKey,
	"Give a key a new secret, shown once; the old one works through the overlap")

// A KeyRotation is a key to give a new secret.
type KeyRotation struct {
	Named
	OverlapSeconds *int      `json:"overlap-seconds,omitzero"` // zero stops the old secret at once
	Expires        time.Time `json:"expires,omitzero"`         // the default is as before
}

// RotatedKey is a key with its new secret.
type RotatedKey struct {
	CreatedKey
	OverlapEnds time.Time `json:"overlap-ends"`
}

func (s *Service) rotateKey(ctx context.Context, by Operator, in KeyRotation) (RotatedKey, error) {
	overlap := field.Or(in.OverlapSeconds, int(defaults.KeyOverlap/time.Second))
	if err := field.Between("overlap-seconds", overlap, 0, int(defaults.MaxKeyOverlap/time.Second)); err != nil {
		return RotatedKey{}, invalid(err)
	}
	rotated := RotatedKey{CreatedKey: CreatedKey{Secret: registry.NewSecret()}}
	next := registry.HashOf(rotated.Secret)
	_, err := s.edit(ctx, by, in.Workspace, func(c *registry.Contents) error {
		key, ok := c.KeysByID()[in.ID]
		rotated.OverlapEnds = time.Now().UTC().Add(time.Duration(overlap) * time.Second).Truncate(time.Second)
		if key.Expired(rotated.OverlapEnds) { // a later expiry is for the new secret alone
			rotated.OverlapEnds = key.Expires
		}
		if !in.Expires.IsZero() {
			key.Expires = in.Expires
		}
		if key.Expired(rotated.OverlapEnds) { // and an earlier one for both
			rotated.OverlapEnds = key.Expires
		}
		switch _, revoked := c.Revoked[key.SHA256]; {
		case !ok:
			return noKey(in.ID)
		case key.Issuer != "":
			return refusal.ConfigInvalid.New("the key has no secret; its callers get their tokens from the issuer %s", key.Issuer)
		case revoked:
			return refusal.ConfigInvalid.New("the key was revoked for good; create another")
		case key.Expired(time.Now()):
			return invalid(field.Errorf("expires", "the key would already have expired; give a later time"))
		}
		if err := checkRevision(ctx, "key", string(key.SHA256)); err != nil {
			return err
		}
		c.Rotate(key, next, rotated.OverlapEnds, overlap > 0)
		rotated.Key = c.Keys[next]
		return nil
	})
	return rotated, err
}
