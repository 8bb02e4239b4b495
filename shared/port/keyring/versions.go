package keyring

import (
	"context"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/port/store"
)

// A version is one stored key of a purpose. It never changes. The first is
// stored as its wrapped bytes alone, and each later one as JSON.
type version struct {
	Wrapped []byte    `json:"wrapped"`
	Made    time.Time `json:"made"`
	Starts  time.Time `json:"starts,omitzero"`  // zero for at once, whatever a process's clock says
	Retires time.Time `json:"retires,omitzero"` // when earlier keys are refused; zero for never
}

// versions are a purpose's keys as one read found them. A key's ID is its index plus one.
type versions struct {
	all  []version
	read time.Time
}

func (v *versions) newest() uint64 { return uint64(len(v.all)) }

func (v *versions) fresh(now time.Time) bool { return now.Sub(v.read).Abs() < defaults.KeyRefresh }

// inUse returns the IDs of the oldest key that is accepted, and of the key that protects new data.
func (v *versions) inUse(now time.Time) (oldest, current uint64) {
	for id := v.newest(); id > 0; id-- {
		if key := &v.all[id-1]; !key.Starts.After(now) {
			if current = max(current, id); !key.Retires.IsZero() && !key.Retires.After(now) {
				return id, current
			}
		}
	}
	return 1, current
}

func versionKey(purpose Purpose, id uint64) store.Key {
	return Space.Key(string(purpose), fmt.Sprintf("%010d", id))
}

// read asks the store for a purpose's keys, and remembers them.
func (r *Keyring) read(ctx context.Context, purpose Purpose) (*versions, error) {
	v := &versions{read: time.Now().Round(0)} // by the wall clock, which runs on while a function is frozen
	for item, err := range r.store.Query(ctx, store.Range{Partition: Space.Partition(string(purpose))}) {
		if err != nil {
			return nil, err
		}
		var next version
		if v.newest() == 0 {
			next.Wrapped = item.Value
		} else {
			err = json.Unmarshal(item.Value, &next)
		}
		if err != nil || item.Key != versionKey(purpose, v.newest()+1) {
			return nil, fmt.Errorf("the stored key %d is missing or damaged", v.newest()+1)
		}
		v.all = append(v.all, next)
	}
	for v.newest() > 0 {
		known, ok := r.versions.LoadOrStore(purpose, v)
		// A slow read must not make the process forget a key that a quicker one found.
		if !ok || known.(*versions).newest() > v.newest() || r.versions.CompareAndSwap(purpose, known, v) {
			break
		}
	}
	return v, nil
}
