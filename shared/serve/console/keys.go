package console

import (
	"strconv"
	"time"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/serve/admin"
	"github.com/hopgate/hopgate/shared/workspace/registry"
)

// A secret is in the answer to the form itself, because a redirect would have to carry or store it.

func createKey(v *visit) error {
	in := admin.NewKey{Named: admin.Named{Workspace: v.Workspace}}
	var scope registry.Scope
	f := form{
		{Name: "id", Label: "ID", Required: true, into: &in.ID, Hint: "Names the key in hops and audit events."},
		{
			Name: "agent", Label: "Speaks for", into: &in.Agent,
			Hint: "The calling agent's name, as policies see it. " +
				"The default is the ID, but only a key that names its agent can pass on a delegation.",
		},
		{Name: "scopes", Label: "Scope", Options: []option{
			{"", "Send and read"}, {string(registry.ScopeSend), "Send only"}, {string(registry.ScopeRead), "Read only"},
		}, into: &scope},
		{Name: "expires", Label: "Expires (UTC)", Type: "datetime-local", into: &in.Expires, Hint: "Empty for never."},
	}
	workspace, err := run(v, admin.ShowSettings, admin.InWorkspace{Workspace: v.Workspace})
	if err != nil {
		return err
	}
	f = append(f, tokenInputs(workspace.Settings, &in)...)
	var created admin.RotatedKey
	if v.posted() && f.submit(v, func() (err error) {
		if scope != "" {
			in.Scopes = []registry.Scope{scope}
		}
		created.CreatedKey, err = run(v, admin.CreateKey, in)
		return err
	}) {
		if created.Secret == "" {
			v.redirect(v.Base() + "keys?done=created")
		} else {
			v.show("secret", "Key created", created)
		}
		return nil
	}
	v.show("form", "Create a key", formPage{
		f, "An agent presents its key to call other agents through the gateway.", "Create key", "keys", "",
	})
	return nil
}

// tokenInputs make a key take an issuer's tokens in place of a secret.
func tokenInputs(settings registry.Settings, key *admin.NewKey) form {
	issuers := []option{{"", "A new secret"}}
	for _, by := range settings.Issuers {
		issuers = append(issuers, option{by.ID, "Tokens from " + by.ID})
	}
	return form{
		{
			Name: "issuer", Label: "Opened by", Options: issuers, into: &key.Issuer,
			Advanced: len(settings.Issuers) == 0, Hint: "Issuers are listed in the workspace's file.",
		},
		{
			Name: "subject", Label: "Subject", into: &key.Subject, Advanced: len(settings.Issuers) == 0,
			Hint: "Of the issuer's tokens, where * stands for any text. Empty for a secret.",
		},
	}
}

func rotateKey(v *visit) error {
	key, err := run(v, admin.ShowKey, v.named())
	switch {
	case err != nil:
		return err
	case key.Status == "revoked":
		return refusal.Conflict.New("the key %s was revoked for good; create another", key.ID)
	case key.Issuer != "":
		return refusal.Conflict.New("the key %s has no secret; its callers get their tokens from %s", key.ID, key.Issuer)
	}
	in := admin.KeyRotation{Named: v.named(), OverlapSeconds: new(int(defaults.KeyOverlap.Seconds()))}
	overlap := func(d time.Duration, label string) option { return option{strconv.Itoa(int(d.Seconds())), label} }
	f := form{{Name: "overlap-seconds", Label: "The old secret works for", into: in.OverlapSeconds, Options: []option{
		overlap(0, "No longer: it has leaked"), overlap(time.Hour, "1 hour"),
		overlap(24*time.Hour, "24 hours"), overlap(7*24*time.Hour, "7 days"),
	}}}.filled()
	f = append(f, newExpiry(key, &in.Expires))
	var rotated admin.RotatedKey
	if v.posted() && f.submit(v, func() (err error) { rotated, err = run(v, admin.RotateKey, in); return err }) {
		v.show("secret", "Key rotated", rotated)
		return nil
	}
	v.show("form", "Rotate the key "+key.ID, formPage{
		f, "The key gets a new secret, and keeps its ID, scopes, caps and tasks.", "Rotate key", "keys", string(key.SHA256),
	})
	return nil
}

func newExpiry(key admin.KeyInfo, into *time.Time) *input {
	in := &input{Name: "expires", Label: "Expires (UTC)", Type: "datetime-local", into: into, Hint: "Empty for never, as now."}
	if in.Required = key.Expired(time.Now()); in.Required {
		in.Hint = "The key expired on " + when(key.Expires) + "."
	} else if !key.Expires.IsZero() {
		in.Hint = "Empty to keep " + when(key.Expires) + "."
	}
	return in
}
