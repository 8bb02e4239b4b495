package partner

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-json-experiment/json"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/refusal"
)

// Keys fetches and caches partners' public keys.
type Keys struct {
	Client *http.Client // behind the egress guard

	sets sync.Map // by URL, which only operators choose
}

type keySet struct {
	sync.Mutex
	jose.JSONWebKeySet
	fetched, tried time.Time
	err            error
}

func (k *Keys) find(ctx context.Context, p Partner, id string, now time.Time) (jose.JSONWebKey, error) {
	set, err := k.load(ctx, p, id, now)
	if err != nil {
		return jose.JSONWebKey{}, refusal.PartnerKeysUnavailable.New("the keys of %s cannot be read", p.Name).Because(err)
	}
	if keys := set.Key(id); len(keys) > 0 {
		return keys[0], nil
	}
	return jose.JSONWebKey{}, errNotSigned(p)
}

// load fetches again for a key that it does not know, so a partner can rotate.
func (k *Keys) load(ctx context.Context, p Partner, id string, now time.Time) (jose.JSONWebKeySet, error) {
	if p.JWKS != "" {
		return parseKeys([]byte(p.JWKS))
	}
	cached, _ := k.sets.LoadOrStore(p.JWKSURL, new(keySet))
	set := cached.(*keySet)
	set.Lock()
	defer set.Unlock()
	if now.Sub(set.fetched) < defaults.PartnerKeyCache && len(set.Key(id)) > 0 {
		return set.JSONWebKeySet, nil
	}
	if now.Sub(set.tried) >= defaults.PartnerKeyRetry {
		fresh, err := k.fetch(ctx, p.JWKSURL)
		if set.tried, set.err = now, err; err == nil {
			set.JSONWebKeySet, set.fetched = fresh, now
		}
	}
	return set.JSONWebKeySet, set.err
}

func (k *Keys) fetch(ctx context.Context, url string) (set jose.JSONWebKeySet, err error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), defaults.CardTimeout) // others share the result
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return set, err
	}
	response, err := k.Client.Do(request)
	if err != nil {
		return set, errors.Unwrap(err) // without the URL
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return set, fmt.Errorf("the server answered HTTP %d", response.StatusCode)
	}
	data, err := io.ReadAll(io.LimitReader(response.Body, defaults.MaxKeySetBytes))
	if err != nil {
		return set, err
	}
	return parseKeys(data)
}

func parseKeys(data []byte) (set jose.JSONWebKeySet, err error) {
	if json.Unmarshal(data, &set) != nil || len(set.Keys) == 0 || slices.ContainsFunc(set.Keys, func(key jose.JSONWebKey) bool { return !key.IsPublic() }) {
		return set, errors.New("it is not a JWKS of public keys")
	}
	return set, nil
}
