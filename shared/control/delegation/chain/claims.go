package chain

import (
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/port/keyring"
	"github.com/hopgate/hopgate/shared/port/store"
)

// Space holds, encrypted, the users' claims that are too large for a header.
const Space store.Space = "claims"

// nameMark begins the name of stored claims. Claims themselves begin with a brace.
const nameMark = "#"

// packClaims returns what a chain that lasts until expires carries of its user's claims:
// the claims if they are small, and otherwise the name under which it has stored them.
func (m *Mint) packClaims(
	ctx context.Context, key *keyring.Key, workspace string, claims rawjson.Value, expires time.Time,
) (string, error) {
	if claims.Len() <= defaults.CarriedClaimsBytes {
		return claims.String(), nil
	}
	// Chains that end on the same day share an item. The day is part of its name, so
	// no write can shorten the life of an item that another chain needs.
	const day = 24 * time.Hour
	until := expires.Truncate(day).Add(day)
	name := nameMark + encoding.EncodeToString(key.MAC("claims", workspace, strconv.FormatInt(until.Unix(), 10), claims.String()))
	if _, stored := m.claims.Get(name); stored {
		return name, nil
	}
	encrypted, err := m.ring.Encrypt(ctx, Purpose, []byte(claims.String()), name)
	if err != nil {
		return "", err
	}
	if err := m.store.Do(ctx, &store.Put{Key: Space.Key(name, ""), Value: encrypted, Expires: until}); err != nil {
		return "", refusal.StoreUnavailable.New("the user's claims cannot be stored").Because(err)
	}
	m.claims.Add(name, claims)
	return name, nil
}

// unpackClaims returns the claims for what packClaims returned.
func (m *Mint) unpackClaims(ctx context.Context, packed []byte) (claims rawjson.Value, err error) {
	if len(packed) == 0 {
		return claims, nil
	} else if packed[0] == '{' {
		return rawjson.AdoptOwn(packed)
	}
	name := string(packed)
	if claims, ok := m.claims.Get(name); ok {
		return claims, nil
	}
	item, found, err := store.Read(ctx, m.store, Space.Key(name, ""))
	if err != nil {
		return claims, refusal.StoreUnavailable.New("the user's claims cannot be read").Because(err)
	}
	data, err := m.ring.Decrypt(ctx, Purpose, item.Value, name)
	if !found || errors.Is(err, keyring.ErrNotAuthentic) { // as after a restore; the call must not go on without them
		return claims, refusal.ChainExpired.New("the claims of the chain's user are no longer kept")
	} else if err != nil {
		return claims, err
	}
	if claims, err = rawjson.AdoptOwn(data); err == nil {
		m.claims.Add(name, claims)
	}
	return claims, err
}
