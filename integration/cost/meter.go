package main

import (
	"context"
	"hash/crc32"
	"iter"
	"log/slog"
	"math"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/port/keys"
	"github.com/hopgate/hopgate/shared/port/store"
	"github.com/hopgate/hopgate/shared/port/store/dynamostore"
)

// A meter stands between one function and its ports, and counts as AWS bills.
type meter struct {
	store.Store
	keys.Signer
	together int // how many calls to the store share the time of a round trip

	mu     sync.Mutex
	used   usage
	stream [streamShards][]store.Item // the inbox items that it has yet to deliver
}

func (m *meter) add(count func(*usage)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	count(&m.used)
}

func (m *meter) takeUsage() (used usage) {
	m.add(func(u *usage) { used, *u = *u, usage{} })
	return used
}

func (m *meter) takeShard(shard int) (items []store.Item) {
	m.add(func(*usage) { items, m.stream[shard] = m.stream[shard], nil })
	return items
}

func (m *meter) trips(n int) time.Duration {
	return time.Duration(n) * roundTripTime / time.Duration(m.together)
}

// size is an item's in DynamoDB, with the names and the other attributes that every item has.
func size(item store.Item) int {
	n := 36 + len(item.Partition) + len(item.Sort) + len(item.Value)
	for _, entry := range item.Log {
		n += 1 + len(entry)
	}
	return n
}

func units(bytes, unit int) float64 { return max(1, math.Ceil(float64(bytes)/float64(unit))) }

// touch returns the units of a coming write, which go by the larger of the item before and after.
func (m *meter) touch(ctx context.Context, op store.Op) (float64, error) {
	before, _, err := store.Read(ctx, m.Store, store.KeyOf(op))
	after := store.Item{Key: store.KeyOf(op)}
	switch op := op.(type) {
	case *store.Put:
		after.Value = op.Value
	case *store.Append:
		after.Value, after.Log = before.Value, append(slices.Clip(before.Log), op.Entry)
	}
	return units(max(size(before), size(after)), 1<<10), err
}

func (m *meter) Do(ctx context.Context, ops ...store.Op) error {
	for _, op := range ops {
		if _, isGet := op.(*store.Get); !isGet {
			n, err := m.touch(ctx, op)
			if err != nil {
				return err
			}
			m.add(func(u *usage) { u.writes += n })
		}
	}
	err := m.Store.Do(ctx, ops...)
	m.add(func(u *usage) {
		u.busy += m.trips((len(ops) + dynamostore.FanOut - 1) / dynamostore.FanOut)
		for _, op := range ops {
			switch op := op.(type) {
			case *store.Get:
				u.reads += units(size(op.Item), 4<<10)
			case *store.Put:
				m.feed(op)
			}
		}
	})
	return err
}

// feed adds a put that has landed to the stream, if it is the inbox's. The caller holds the lock.
func (m *meter) feed(put *store.Put) {
	if strings.HasPrefix(put.Partition, audit.InboxSpace.Prefix()) {
		shard := &m.stream[crc32.ChecksumIEEE([]byte(put.Partition))%streamShards]
		*shard = append(*shard, store.Item{Key: put.Key, Value: put.Value, Revision: put.Revision})
	}
}

func (m *meter) Transact(ctx context.Context, puts ...*store.Put) error {
	for _, put := range puts {
		n, err := m.touch(ctx, put)
		if err != nil {
			return err
		}
		m.add(func(u *usage) { u.writes += 2 * n })
	}
	err := m.Store.Transact(ctx, puts...)
	m.add(func(u *usage) {
		u.busy += m.trips(2)
		for _, put := range puts {
			m.feed(put)
		}
	})
	return err
}

// Query bills for a whole page, however little of it the caller takes.
func (m *meter) Query(ctx context.Context, r store.Range) iter.Seq2[store.Item, error] {
	const page = 1 << 20
	return func(yield func(store.Item, error) bool) {
		bytes, wanted := 0, true
		for item, err := range m.Store.Query(ctx, r) {
			bytes += size(item)
			if wanted = wanted && yield(item, err); !wanted && bytes >= page {
				break
			}
		}
		m.add(func(u *usage) { u.reads, u.busy = u.reads+units(bytes, 4<<10), u.busy+m.trips(1) })
	}
}

func (m *meter) Sign(ctx context.Context, message []byte) ([]byte, error) {
	m.add(func(u *usage) { u.signatures, u.busy = u.signatures+1, u.busy+signingTime })
	return m.Signer.Sign(ctx, message)
}

// Write takes one log line.
func (m *meter) Write(line []byte) (int, error) {
	m.add(func(u *usage) { u.logBytes += float64(len(line) + logOverhead) })
	return len(line), nil
}

// A meteredLog sends a line to the handler in its context, so that each
// deployment pays for its own. Of the other lines it shows only errors.
type meteredLog struct{ slog.Handler }

func (l meteredLog) Handle(ctx context.Context, line slog.Record) error {
	if own, ok := ctx.Value(meteredLog{}).(slog.Handler); ok {
		return own.Handle(ctx, line)
	} else if line.Level >= slog.LevelError {
		return l.Handler.Handle(ctx, line)
	}
	return nil
}
