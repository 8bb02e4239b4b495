package registry

import (
	"context"
	"maps"
	"strings"

	"github.com/hopgate/hopgate/shared/base/field"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/port/egress"
	"github.com/hopgate/hopgate/shared/port/keyring"
)

// SecretPurpose is the data key that a workspace's named secrets are encrypted under.
const SecretPurpose keyring.Purpose = "secrets"

// GuardrailPurpose is the same for guardrails' credentials. Every hop needs those,
// and none needs the others.
const GuardrailPurpose keyring.Purpose = "guardrail-credential"

// A SecretUse is a setting that names an environment variable. The variable is
// read when the file is applied, and its value is stored encrypted under its name.
type SecretUse struct {
	Path  string // of the setting, within the workspace
	Name  string
	Check func(rules egress.Rules, value string) error // its error never quotes the value

	// Origin is where a guardrail's credential is sent. The stored value is tied to
	// it, so that an operator who does not know the value cannot have it sent elsewhere.
	Origin string
}

const forOrigin = " for "

// Key returns the name that the value is stored under.
func (u SecretUse) Key() string {
	if u.Origin == "" {
		return u.Name
	}
	return u.Name + forOrigin + u.Origin
}

func purposeOf(key string) keyring.Purpose {
	if strings.Contains(key, forOrigin) {
		return GuardrailPurpose
	}
	return SecretPurpose
}

// SecretUses lists the settings that name a secret.
func (s *Settings) SecretUses() (uses []SecretUse) {
	for i, approver := range s.Approval.Approvers {
		if approver.WebhookEnv != "" {
			uses = append(uses, SecretUse{
				field.Index("approval.approvers", i) + ".webhook-env", approver.WebhookEnv, egress.Rules.CheckURL, "",
			})
		}
	}
	for i, g := range s.Guardrails {
		if g.CredentialEnv != "" {
			uses = append(uses, SecretUse{field.Index("guardrails", i) + ".credential-env", g.CredentialEnv, g.CheckCredential, g.Origin()})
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
			c.Secrets[name], err = c.registry.keyring.Encrypt(ctx, purposeOf(name), []byte(value), c.Workspace, name)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *Registry) openSecret(ctx context.Context, workspace, name string, e *Entries) (string, error) {
	value, err := r.keyring.Decrypt(ctx, purposeOf(name), e.Secrets[name], workspace, name)
	if err != nil {
		return "", refusal.Internal.New("the stored secret %s cannot be read", name).Because(err)
	}
	return string(value), nil
}
