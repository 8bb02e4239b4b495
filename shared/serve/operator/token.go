package operator

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"regexp"
	"strings"
	"time"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/field"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/control/pii"
	"github.com/hopgate/hopgate/shared/workspace/registry"
)

// A token is this prefix, its account's name, "_" and a secret. The prefix
// lets secret scanners find it.
const tokenPrefix = "hgo_"

// tokenName has no ":", which marks a person's name, and no "@".
var tokenName = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9._-]{0,63}$`)

// Issue creates an account and returns its token, of which only the hash is kept.
func (d *Directory) Issue(ctx context.Context, by, o Operator) (account Account, token string, err error) {
	now := time.Now().UTC()
	if o.Expires.IsZero() {
		if o.Expires = now.Add(defaults.OperatorTokenLifetime).Truncate(time.Second); by.outlivedBy(o) {
			o.Expires = by.Expires
		}
	}
	if err := o.validate(now); err != nil {
		return account, "", refusal.ConfigInvalid.New("%v", err).Because(err)
	} else if by.outlivedBy(o) { // or an expiring token could renew itself for ever
		return account, "", refusal.OperatorForbidden.New("a token cannot outlive the one that creates it, which expires at %s",
			by.Expires.Format(time.RFC3339))
	}
	unchanged, err := d.read(ctx, accountKey(o.Name), new(record))
	if err != nil {
		return account, "", err
	} else if !unchanged.Absent {
		return account, "", refusal.ConfigInvalid.New(
			"the name %q is taken, and the audit chain needs it to mean one operator for good; choose another", o.Name)
	}
	token = tokenPrefix + o.Name + "_" + rand.Text() + rand.Text()
	r := record{Account: Account{Operator: o, Created: now, CreatedBy: by.Name}, Hash: registry.HashOf(token)}
	if err := d.commit(ctx, by.eventAbout(audit.OperatorCreated, o.Name, o.Grants), put(accountKey(o.Name), r, unchanged)); err != nil {
		return account, "", err
	}
	return r.Account, token, nil
}

func (o Operator) outlivedBy(other Operator) bool {
	return !o.Expires.IsZero() && other.Expires.After(o.Expires)
}

func (o Operator) validate(now time.Time) error {
	switch {
	case !tokenName.MatchString(o.Name) || len((&pii.Detector{OnlyLabelledNames: true}).Find(o.Name)) > 0:
		return field.Errorf("name",
			`use up to 64 letters, digits, ".", "_" or "-", starting with a letter; audit events keep the name, so it cannot be personal data`)
	case strings.EqualFold(o.Name, rootName):
		return field.Errorf("name", "root is the deployment's own token; choose another name")
	case len(o.Grants) == 0 || len(o.Grants) > defaults.MaxGrants:
		return field.Errorf("grants", "give 1 to %d roles, such as admin in one workspace", defaults.MaxGrants)
	case !o.Expires.After(now) || o.Expires.Sub(now) > defaults.MaxOperatorTokenLifetime:
		return field.Errorf("expires", "give a time within the next %d days", defaults.MaxOperatorTokenLifetime/(24*time.Hour))
	}
	for i, grant := range o.Grants {
		if err := grant.validate(); err != nil {
			return field.Within(field.Index("grants", i), err)
		}
	}
	return nil
}

// Authenticate returns the holder of a token: the root's or a named one.
func (d *Directory) Authenticate(ctx context.Context, token string) (Operator, error) {
	root, err := d.RootToken(ctx)
	if err != nil {
		return Operator{}, err
	} else if token != "" && matches(token, registry.HashOf(root)) {
		return Root(), nil
	}
	var r record
	rest, named := strings.CutPrefix(token, tokenPrefix)
	if name := rest[:max(0, strings.LastIndexByte(rest, '_'))]; named && tokenName.MatchString(name) {
		if _, err := d.read(ctx, accountKey(name), &r); err != nil {
			return Operator{}, err
		}
	}
	if !matches(token, r.Hash) {
		return Operator{}, refusal.OperatorUnauthenticated.New("the request has no valid operator token")
	} else if status := r.Status(time.Now()); status != Active {
		return Operator{}, refusal.OperatorUnauthenticated.New("the operator token is %s", status)
	}
	return r.Operator, nil
}

func matches(secret string, hash registry.Hash) bool {
	return subtle.ConstantTimeCompare([]byte(registry.HashOf(secret)), []byte(hash)) == 1
}
