package restore

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/serve/operator"
)

// An Operator is one who can act in the backup and perhaps should not.
type Operator struct {
	Name  string `json:"name"`
	Since Fate   `json:"since"`
}

// Operators is [Restore.Keys] for operators.
func (r Restore) Operators(ctx context.Context) (revived []Operator, err error) {
	for account, err := range (&operator.Directory{Store: r.Store}).Accounts(ctx, "") {
		if err != nil {
			return nil, err
		}
		if account.Status(time.Now()) != operator.Active {
			continue
		}
		since, err := r.fateOf(ctx, account.Name)
		if err != nil {
			return nil, fmt.Errorf("comparing the operator %s with the old store: %w", account.Name, err)
		}
		if since != "" {
			revived = append(revived, Operator{account.Name, since})
		}
	}
	return revived, nil
}

func (r Restore) fateOf(ctx context.Context, name string) (Fate, error) {
	if r.Old == nil {
		return Unknown, nil
	}
	backup, old := &operator.Directory{Store: r.Store}, &operator.Directory{Store: r.Old}
	switch account, err := old.Account(ctx, name); {
	case errors.Is(err, refusal.NotFound):
		return Removed, nil
	case err != nil:
		return "", err
	case !account.Revoked.IsZero():
		return Revoked, nil
	}
	then, err := backup.Revocations(ctx, name)
	if err != nil {
		return "", err
	}
	if now, err := old.Revocations(ctx, name); err != nil || now <= then {
		return "", err
	}
	return Reinstated, nil
}

// RevokeOperators revokes operators that [Restore.Operators] returned.
func (r Restore) RevokeOperators(ctx context.Context, revived []Operator) error {
	directory := &operator.Directory{Store: r.Store}
	for _, o := range revived {
		if _, err := directory.Revoke(ctx, operator.Operator{Name: actor}, o.Name); err != nil {
			return fmt.Errorf("revoking the operator %s: %w", o.Name, err)
		}
	}
	return nil
}
