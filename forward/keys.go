package forward

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-jose/go-jose/v4"
)

const (
	keysLifetime = 5 * time.Minute // after which a key that the gateway has withdrawn is refused
	fetchPause   = time.Second     // between fetches, so that made-up key IDs cannot cause a flood
	fetchTimeout = 5 * time.Second
	maxKeysBytes = 1 << 20
)

// A keySet is the gateway's published keys.
type keySet struct {
	url    string
	latest atomic.Pointer[fetchedKeys]

	fetching sync.Mutex // guards the rest
	tried    time.Time
	failure  error // of that try
}

type fetchedKeys struct {
	jose.JSONWebKeySet
	at time.Time
}

// known returns the key if it has been fetched lately, and otherwise nil.
func (s *keySet) known(id string) *jose.JSONWebKey {
	if keys := s.latest.Load(); keys != nil && time.Since(keys.at) < keysLifetime {
		if found := keys.Key(id); len(found) > 0 {
			return &found[0]
		}
	}
	return nil
}

// find returns the key with the ID, or nil if the gateway has none.
func (s *keySet) find(ctx context.Context, client *http.Client, id string) (*jose.JSONWebKey, error) {
	if key := s.known(id); key != nil {
		return key, nil
	}
	s.fetching.Lock()
	defer s.fetching.Unlock()
	if time.Since(s.tried) >= fetchPause {
		s.failure = s.fetch(ctx, client)
		s.tried = time.Now()
	}
	if key := s.known(id); key != nil {
		return key, nil
	} else if s.failure != nil {
		return nil, fmt.Errorf("forward: the gateway's keys cannot be fetched: %w", s.failure)
	}
	return nil, nil
}

func (s *keySet) fetch(ctx context.Context, client *http.Client) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), fetchTimeout) // other requests wait for it too
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, s.url, nil)
	if err != nil {
		return err
	}
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s answered HTTP %d", s.url, response.StatusCode)
	}
	keys := &fetchedKeys{at: time.Now().Round(0)} // the wall clock keeps running while a function is frozen
	if err := json.NewDecoder(io.LimitReader(response.Body, maxKeysBytes)).Decode(&keys.JSONWebKeySet); err != nil {
		return err
	}
	s.latest.Store(keys)
	return nil
}
