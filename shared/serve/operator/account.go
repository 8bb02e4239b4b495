package operator

import (
	"context"
	"iter"
	"strings"
	"time"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/port/store"
	"github.com/hopgate/hopgate/shared/workspace/registry"
)

// Accounts yields the accounts in order of name, beginning at from.
func (d *Directory) Accounts(ctx context.Context, from string) iter.Seq2[Account, error] {
	return func(yield func(Account, error) bool) {
		start := accountKey(from)
		for r, err := range store.Decode[record](d.Store.Query(ctx, store.Range{Partition: start.Partition, From: start.Sort})) {
			var account Account
			if err == nil {
				account, err = d.open(ctx, r)
			}
			if !yield(account, err) || err != nil {
				return
			}
		}
	}
}

// Account returns the account that an audit event's operator stands for.
func (d *Directory) Account(ctx context.Context, name string) (Account, error) {
	r, _, err := d.find(ctx, name)
	if err != nil {
		return Account{}, err
	}
	return d.open(ctx, r)
}

func (d *Directory) open(ctx context.Context, r record) (Account, error) {
	if r.EncryptedPerson == nil || d.Keyring == nil {
		return r.Account, nil
	}
	person, err := d.Keyring.Decrypt(ctx, Purpose, r.EncryptedPerson, "person", r.Name)
	r.Person = string(person)
	return r.Account, err
}

func (d *Directory) find(ctx context.Context, name string) (r record, unchanged store.Condition, err error) {
	if strings.EqualFold(name, rootName) {
		return r, unchanged, refusal.NotFound.New("root is the deployment's own token, and has no account")
	}
	if registry.IsID(name) {
		unchanged, err = d.read(ctx, accountKey(name), &r)
	}
	if err == nil && r.Name == "" {
		err = refusal.NotFound.New("there is no operator of that name")
	}
	return r, unchanged, err
}

// Revoke shuts an operator out, and ends their console sessions.
func (d *Directory) Revoke(ctx context.Context, by Operator, name string) (Account, error) {
	r, unchanged, err := d.find(ctx, name)
	if err == nil && r.Revoked.IsZero() {
		r.Revoked, r.Revocations = time.Now().UTC(), r.Revocations+1
		err = d.commit(ctx, by.eventAbout(audit.OperatorRevoked, r.Name, r.Grants), put(accountKey(name), r, unchanged))
	}
	if err != nil {
		return Account{}, err
	}
	return d.open(ctx, r)
}

// Revocations returns how often an operator has been revoked, which
// [Directory.Restore] does not undo.
func (d *Directory) Revocations(ctx context.Context, name string) (int, error) {
	r, _, err := d.find(ctx, name)
	return r.Revocations, err
}

// Restore lets a revoked person sign in again. A token is revoked for good,
// since it may have leaked.
func (d *Directory) Restore(ctx context.Context, by Operator, name string) (Account, error) {
	r, unchanged, err := d.find(ctx, name)
	if r.Hash != "" {
		err = refusal.ConfigInvalid.New("a token cannot be restored; create another")
	} else if err == nil && !r.Revoked.IsZero() {
		r.Revoked = time.Time{}
		err = d.commit(ctx, by.eventAbout(audit.OperatorRestored, r.Name, nil), put(accountKey(name), r, unchanged))
	}
	if err != nil {
		return Account{}, err
	}
	return d.open(ctx, r)
}
