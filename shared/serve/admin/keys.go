package admin

import (
	"context"
	"strings"
	"time"

	"github.com/hopgate/hopgate/shared/base/field"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/workspace/registry"
)

// KeyInfo describes a key.
type KeyInfo struct {
	registry.Key
	Status      string    `json:"status"`                // active, expired or revoked
	OverlapEnds time.Time `json:"overlap-ends,omitzero"` // set while an earlier secret still works
}

func (s *Service) listKeys(ctx context.Context, _ Operator, in Paged) (Page[KeyInfo], error) {
	c, err := s.catalog(ctx, in.Workspace)
	if err != nil {
		return Page[KeyInfo]{}, err
	}
	keys, err := pageOf(c.keys, keyID, in)
	if err != nil {
		return Page[KeyInfo]{}, err
	}
	return describePage(keys, c.describeKey), nil
}

func (s *Service) showKey(ctx context.Context, _ Operator, in Named) (KeyInfo, error) {
	c, err := s.catalog(ctx, in.Workspace)
	if err != nil {
		return KeyInfo{}, err
	}
	key, err := c.key(in.ID)
	return c.describeKey(key), err
}

func (c *catalog) describeKey(key registry.Key) KeyInfo {
	switch _, revoked := c.Revoked[key.Hash()]; {
	case revoked:
		return KeyInfo{Key: key, Status: "revoked"}
	case key.Expired(time.Now()):
		return KeyInfo{Key: key, Status: "expired"}
	case c.overlaps[key.SHA256].After(time.Now()):
		return KeyInfo{key, "active", c.overlaps[key.SHA256]}
	}
	return KeyInfo{Key: key, Status: "active"}
}

func noKey(id string) error { return refusal.NotFound.New("the workspace has no key %q", id) }

// NewKey is a key to create.
type NewKey struct {
	Named
	Agent   string           `json:"agent,omitzero"`
	Issuer  string           `json:"issuer,omitzero"` // with Subject, for a key that takes tokens and has no secret
	Subject string           `json:"subject,omitzero"`
	Scopes  []registry.Scope `json:"scopes,omitzero"`
	Expires time.Time        `json:"expires,omitzero"`
}

// CreatedKey is a new key and its secret, which is never shown again.
type CreatedKey struct {
	registry.Key
	Secret string `json:"key,omitzero"`
}

func (s *Service) createKey(ctx context.Context, by Operator, in NewKey) (CreatedKey, error) {
	var secret string
	key := registry.Key{ID: in.ID, Agent: in.Agent, Issuer: in.Issuer, Subject: in.Subject, Scopes: in.Scopes, Expires: in.Expires}
	if in.Issuer == "" && in.Subject == "" {
		secret = registry.NewSecret()
		key.SHA256 = registry.HashOf(secret)
	}
	if err := key.Validate(); err != nil {
		return CreatedKey{}, invalid(err)
	} else if key.Expired(time.Now()) {
		return CreatedKey{}, invalid(field.Errorf("expires", "the key would already have expired; give a later time"))
	}
	_, err := s.edit(ctx, by, in.Workspace, func(c *registry.Contents) error {
		for _, other := range c.Keys {
			if strings.EqualFold(other.ID, key.ID) {
				return invalid(field.Errorf("id", "the workspace already has a key %q; choose another ID", other.ID))
			}
		}
		hash := key.Hash()
		if _, revoked := c.Revoked[hash]; c.Keys[hash].ID != "" && !revoked {
			return invalid(field.Errorf("subject", "the key %q already has this issuer and subject", c.Keys[hash].ID))
		} else if err := key.CheckIssuer(&c.Settings); err != nil {
			return invalid(err)
		}
		c.Readmit(key) // no file can let a revoked subject back in, but an operator who names it can
		c.Keys[hash] = key
		return nil
	})
	return CreatedKey{key, secret}, err
}

func (s *Service) revokeKey(ctx context.Context, by Operator, in Named) (registry.Result, error) {
	return s.edit(ctx, by, in.Workspace, func(c *registry.Contents) error {
		key, ok := c.KeysByID()[in.ID]
		if !ok {
			return noKey(in.ID)
		}
		c.Revoked[key.Hash()] = time.Now().UTC()
		return nil
	})
}
