package operator

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/port/egress"
	"github.com/hopgate/hopgate/shared/port/keyring"
	"github.com/hopgate/hopgate/shared/port/store"
	"github.com/hopgate/hopgate/shared/workspace/registry"
)

const (
	// Space holds accounts, console sessions, the forms that they sent and the provider's settings.
	Space store.Space = "operators"
	// Purpose is the data key for the client secret, people's e-mail addresses
	// and sign-ins under way.
	Purpose keyring.Purpose = "operators"
)

// A Directory keeps the operators. It caches nothing, so a revocation holds on
// every instance from the next request.
type Directory struct {
	Store   store.Store
	Keyring *keyring.Keyring // without one, accounts can still be listed and revoked, and have no Person
	Egress  *egress.Guard

	// RootToken is called for each request, so it should cache.
	RootToken func(context.Context) (string, error)
}

// An Account is a named token, or a person who has signed in. It is kept for
// good, so that a name in the audit chain only ever means one operator.
type Account struct {
	Operator            // a person's grants are those of the latest sign-in
	Created   time.Time `json:"created"`
	CreatedBy string    `json:"created-by,omitzero"`
	Revoked   time.Time `json:"revoked,omitzero"`
	Person    string    `json:"person,omitzero"` // an e-mail address, or else what the provider calls them
}

// Status returns [Active], "expired" or "revoked".
func (a Account) Status(now time.Time) string {
	switch {
	case !a.Revoked.IsZero():
		return "revoked"
	case !a.Expires.IsZero() && !now.Before(a.Expires):
		return "expired"
	}
	return Active
}

// Active is the status of an account that can be used.
const Active = "active"

// A record is an account as it is stored, with Person encrypted.
type record struct {
	Account
	Hash            registry.Hash `json:"sha256,omitzero"`
	EncryptedPerson []byte        `json:"sealed-person,omitzero"`
	Revocations     int           `json:"revocations,omitzero"` // a session from before the latest stays ended
}

func accountKey(name string) store.Key { return Space.Key("accounts", strings.ToLower(name)) }

// read decodes the item at key, if there is one, and returns the condition
// that it is still so.
func (d *Directory) read(ctx context.Context, key store.Key, into any) (unchanged store.Condition, err error) {
	item, found, err := store.Read(ctx, d.Store, key)
	if err != nil {
		return unchanged, unavailable(err)
	} else if !found {
		return store.IfAbsent, nil
	}
	return store.IfUnchanged(item), json.Unmarshal(item.Value, into)
}

func put(key store.Key, value any, condition store.Condition) *store.Put {
	data, err := json.Marshal(value, json.Deterministic(true))
	if err != nil {
		panic(err) // plain data that was read from JSON or checked
	}
	return &store.Put{Key: key, Value: data, If: condition}
}

// commit makes the writes and records the event, or does neither.
func (d *Directory) commit(ctx context.Context, event audit.Event, puts ...*store.Put) error {
	err := d.Store.Transact(ctx, append(puts, audit.Record(event))...)
	if errors.Is(err, store.ErrConflict) {
		return refusal.Conflict.New("another change got in first; try again")
	} else if err != nil {
		return unavailable(err)
	}
	return nil
}

func unavailable(cause error) error {
	return refusal.StoreUnavailable.New("the operators cannot be reached").Because(cause)
}

func (o Operator) eventAbout(kind audit.Type, subject string, grants []Grant) audit.Event {
	event := o.Event(kind, audit.Deployment)
	event.Subject = subject
	for _, grant := range grants {
		event.Grants = append(event.Grants, grant.String())
	}
	return event
}
