package operator

import (
	"cmp"
	"context"
	"crypto/rand"
	"slices"
	"strings"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/field"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/port/egress"
	"github.com/hopgate/hopgate/shared/port/store"
)

// A Provider is the OpenID Connect provider through which people sign in.
type Provider struct {
	Issuer   string    `json:"issuer"`
	ClientID string    `json:"client-id"`
	Scopes   []string  `json:"scopes,omitzero"` // besides openid; the default is email
	Roles    []Mapping `json:"roles"`
}

func (p Provider) validate(rules egress.Rules) error {
	switch {
	case p.ClientID == "":
		return field.Errorf("client-id", "give the ID that the provider issued for the console")
	case len(p.Roles) == 0 || len(p.Roles) > defaults.MaxRoleMappings:
		return field.Errorf("roles", "give 1 to %d mappings from a claim's value to a role", defaults.MaxRoleMappings)
	}
	for i, m := range p.Roles {
		if strings.TrimSpace(m.Value) == "" {
			return field.Errorf(field.Index("roles", i)+".value", "give the group, or the claim's value, that has the role")
		} else if err := m.validate(); err != nil {
			return field.Within(field.Index("roles", i), err)
		}
	}
	return field.Within("issuer", rules.CheckURL(p.Issuer))
}

// A storedProvider has no Issuer once it is removed.
type storedProvider struct {
	Provider
	EncryptedSecret []byte `json:"sealed-secret,omitzero"`
	Edition         string `json:"edition,omitzero"` // new with each change, which ends the sessions begun under the last
}

var providerKey = Space.Key("provider", "")

// secretBinding keeps a stored secret from being sent to another provider.
func (p Provider) secretBinding() []string { return []string{"client-secret", p.Issuer, p.ClientID} }

// Provider returns the provider's settings, or a [refusal.NotFound].
func (d *Directory) Provider(ctx context.Context) (Provider, error) {
	stored, err := d.provider(ctx)
	return stored.Provider, err
}

func (d *Directory) provider(ctx context.Context) (stored storedProvider, err error) {
	if _, err = d.read(ctx, providerKey, &stored); err == nil && stored.Issuer == "" {
		err = refusal.NotFound.New("no sign-in provider is set; `hopgate operators sso set FILE` sets one")
	}
	return stored, err
}

// SetProvider stores the settings, once the provider has answered discovery.
// Without a secret, the one stored for the same issuer and client is kept.
func (d *Directory) SetProvider(ctx context.Context, by Operator, p Provider, secret string) error {
	err := p.validate(d.Egress.Rules)
	if err == nil {
		ctx, done := d.outbound(ctx)
		defer done()
		_, err = d.discover(ctx, p.Issuer)
		err = field.Within("issuer", err)
	}
	if err != nil {
		return refusal.ConfigInvalid.New("%v", err).Because(err)
	}
	var old storedProvider
	unchanged, err := d.read(ctx, providerKey, &old)
	if err != nil {
		return err
	}
	next := storedProvider{Provider: p, Edition: rand.Text()}
	if secret != "" {
		if next.EncryptedSecret, err = d.Keyring.Encrypt(ctx, Purpose, []byte(secret), p.secretBinding()...); err != nil {
			return err
		}
	} else if slices.Equal(old.secretBinding(), p.secretBinding()) {
		next.EncryptedSecret = old.EncryptedSecret
	}
	write := put(providerKey, next, unchanged)
	if len(write.Value) > store.MaxValueBytes {
		return refusal.ConfigInvalid.New("the provider's settings must fit in %d KiB", store.MaxValueBytes>>10)
	}
	var grants []Grant // without the values, which can be e-mail addresses
	for _, m := range p.Roles {
		grants = append(grants, m.Grant)
	}
	return d.commit(ctx, by.eventAbout(audit.ProviderSet, p.Issuer, distinct(grants)), write)
}

// RemoveProvider turns sign-in through the provider off, and ends its sessions.
func (d *Directory) RemoveProvider(ctx context.Context, by Operator) (Provider, error) {
	old, err := d.Provider(ctx)
	if err != nil {
		return old, err
	}
	return old, d.commit(ctx, by.eventAbout(audit.ProviderRemoved, old.Issuer, nil), put(providerKey, storedProvider{}, store.Condition{}))
}

func distinct(grants []Grant) []Grant {
	slices.SortFunc(grants, func(a, b Grant) int { return cmp.Compare(a.String(), b.String()) })
	return slices.Compact(grants)
}
