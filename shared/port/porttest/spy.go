package porttest

import (
	"context"
	"iter"
	"sync"

	"github.com/hopgate/hopgate/shared/port/store"
)

// A Spy is a store that counts its round trips and can make them fail.
type Spy struct {
	store.Store

	mu    sync.Mutex
	trips int
	fault func(trip int) error
}

// Watch starts counting from zero. If fault is not nil, it is asked before each
// round trip, numbered from 1, and its error is returned in the trip's place.
func (s *Spy) Watch(fault func(trip int) error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.trips, s.fault = 0, fault
}

// Trips returns how many round trips there have been.
func (s *Spy) Trips() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.trips
}

func (s *Spy) begin() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.trips++; s.fault == nil {
		return nil
	}
	return s.fault(s.trips)
}

// Do implements [store.Store].
func (s *Spy) Do(ctx context.Context, ops ...store.Op) error {
	if err := s.begin(); err != nil {
		return err
	}
	return s.Store.Do(ctx, ops...)
}

// Transact implements [store.Store].
func (s *Spy) Transact(ctx context.Context, puts ...*store.Put) error {
	if err := s.begin(); err != nil {
		return err
	}
	return s.Store.Transact(ctx, puts...)
}

// Query implements [store.Store].
func (s *Spy) Query(ctx context.Context, r store.Range) iter.Seq2[store.Item, error] {
	if err := s.begin(); err != nil {
		return func(yield func(store.Item, error) bool) { yield(store.Item{}, err) }
	}
	return s.Store.Query(ctx, r)
}
