package registry

import (
	"context"
	"maps"

	"github.com/hopgate/hopgate/shared/base/field"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/port/egress"
	"github.com/hopgate/hopgate/shared/port/keyring"
)

// SecretPurpose is the data key that a workspace's named secrets are encrypted under.
const SecretPurpose keyring.Purpose = "secrets"

// A SecretUse is a setting that names an environment variable. The variable is
// read when the file is applied, and its value is stored encrypted under its name.
type SecretUse struct {
	Path  string // of the setting, within the workspace
	Name  string
	Check func(rules egress.Rules, value string) error // its error never quotes the value
}

// SecretUses lists the settings that name a secret.
func (s *Settings) SecretUses() (uses []SecretUse) {
	for i, approver := range s.Approval.Approvers {
		if approver.WebhookEnv != "" {
			uses = append(uses, SecretUse{field.Index("approval.approvers", i) + ".webhook-env", approver.WebhookEnv, egress.Rules.CheckURL})
		}
	}
	return uses
}

// Secret returns the value that the named variable had when this version was applied.
func (v *View) Secret(ctx context.Context, name string) (string, error) {
	page, err := v.page(ctx, bucketOf(name))
	if err != nil {
		return "", err
	} else if !has(page.Secrets, name) {
		return "", refusal.Internal.New("the workspace has no stored secret %s", name)
	}
	return v.registry.openSecret(ctx, v.Workspace, name, page)
}

// Secret returns a stored secret, or "" if there is none.
func (c *Contents) Secret(ctx context.Context, name string) (string, error) {
	if !has(c.Secrets, name) {
		return "", nil
	}
	return c.registry.openSecret(ctx, c.Workspace, name, &c.Entries)
}

// SetSecrets replaces the workspace's secrets with values, by name.
func (c *Contents) SetSecrets(ctx context.Context, values map[string]string) error {
	maps.DeleteFunc(c.Secrets, func(name string, _ []byte) bool { return !has(values, name) })
	for name, value := range values {
		stored, err := c.Secret(ctx, name)
		if err == nil && stored != value { // encrypting it again would look like a change
			c.Secrets[name], err = c.registry.keyring.Encrypt(ctx, SecretPurpose, []byte(value), c.Workspace, name)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *Registry) openSecret(ctx context.Context, workspace, name string, e *Entries) (string, error) {
	value, err := r.keyring.Decrypt(ctx, SecretPurpose, e.Secrets[name], workspace, name)
	if err != nil {
		return "", refusal.Internal.New("the stored secret %s cannot be read", name).Because(err)
	}
	return string(value), nil
}
