package keyring

import (
	"context"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/hopgate/hopgate/shared/port/store"
)

// A Rotation says how a new key takes over.
type Rotation struct {
	Starts  time.Time // when it begins to protect new data; zero for at once
	Retires time.Time // when what earlier keys protect is refused; zero for never
}

// Rotate returns the write that adds a key to a purpose, for the caller to
// make along with its audit event, and the key's ID. The write conflicts if
// another rotation is quicker. It is nil if the purpose has no key to replace.
//
// The new key is never in the clear here, so whoever may rotate a purpose's key
// need not be able to use it.
func (r *Keyring) Rotate(ctx context.Context, purpose Purpose, how Rotation) (*store.Put, uint64, error) {
	v, err := r.read(ctx, purpose)
	if err != nil || v.newest() == 0 {
		return nil, 0, err
	}
	next := version{Made: time.Now().UTC(), Starts: how.Starts.UTC(), Retires: how.Retires.UTC()}
	if next.Wrapped, err = r.wrapper.Generate(ctx, string(purpose)); err != nil {
		return nil, 0, err
	}
	value, err := json.Marshal(next)
	return &store.Put{Key: versionKey(purpose, v.newest()+1), Value: value, If: store.IfAbsent}, v.newest() + 1, err
}

// A Status describes a purpose's keys by their IDs, which are zero until it has one.
type Status struct {
	Oldest  uint64    `json:"oldest"`           // the oldest that is accepted
	Current uint64    `json:"current"`          // the one that protects new data
	Newest  uint64    `json:"newest"`           // above Current while it waits to start
	Rotated time.Time `json:"rotated,omitzero"` // when the newest was made, unless it is the first
	Starts  time.Time `json:"starts,omitzero"`  // when the newest starts, if it is waiting
	Retires time.Time `json:"retires,omitzero"` // when those before the newest are retired, if that is to come
}

// Status reads a purpose's status from the store. From then on this process
// acts on what it found.
func (r *Keyring) Status(ctx context.Context, purpose Purpose) (status Status, err error) {
	v, err := r.read(ctx, purpose)
	if err != nil || v.newest() == 0 {
		return status, err
	}
	newest := v.all[v.newest()-1]
	status.Newest, status.Rotated = v.newest(), newest.Made
	if status.Oldest, status.Current = v.inUse(time.Now()); status.Current < status.Newest {
		status.Starts = newest.Starts
	}
	if status.Oldest < status.Newest {
		status.Retires = newest.Retires
	}
	return status, nil
}
