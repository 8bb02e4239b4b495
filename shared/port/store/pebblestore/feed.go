package pebblestore

import (
	"context"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hopgate/hopgate/shared/port/store"
)

const (
	feedWindow  = 200 * time.Millisecond // how long a batch gathers
	feedBacklog = 64 << 20               // bytes; past this a feed drops items
)

// Feed is the store's [store.Feed]. It starts from the moment of the call and
// lives in memory, so what a crash interrupts is left to the consumer's sweep.
// It shares each Put's value with the writer, who must not change it.
func (s *Store) Feed(ctx context.Context, space store.Space, consume func(context.Context, []store.Item) error) error {
	f := &feed{prefix: space.Prefix()}
	s.feeds.add(f)
	defer s.feeds.remove(f)

	window := time.NewTicker(feedWindow)
	defer window.Stop()
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-window.C:
		}
		if batch := s.feeds.take(f); len(batch) > 0 {
			if err := consume(ctx, batch); err != nil && ctx.Err() == nil {
				slog.ErrorContext(ctx, "a batch of the store's feed failed", "space", space, "error", err)
			}
		}
	}
}

type feed struct {
	prefix  string
	pending []store.Item
	size    int
}

type feeds struct {
	mu   sync.Mutex
	open []*feed
}

func (fs *feeds) add(f *feed) {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	fs.open = append(fs.open, f)
}

func (fs *feeds) remove(f *feed) {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	fs.open = slices.DeleteFunc(fs.open, func(other *feed) bool { return other == f })
}

func (fs *feeds) take(f *feed) []store.Item {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	batch := f.pending
	f.pending, f.size = nil, 0
	return batch
}

func (fs *feeds) publish(ops []store.Op) {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	for _, op := range ops {
		put, ok := op.(*store.Put)
		if !ok || put.Conflict {
			continue
		}
		for _, f := range fs.open {
			if f.size < feedBacklog && strings.HasPrefix(put.Partition, f.prefix) {
				f.pending = append(f.pending, store.Item{Key: put.Key, Value: put.Value, Revision: put.Revision, Expires: put.Expires})
				f.size += len(put.Value)
			}
		}
	}
}
