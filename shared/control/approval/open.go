package approval

import (
	"context"
	"errors"
	"iter"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/hopgate/hopgate/shared/port/store"
)

// openBatch is how many approvals are read at once: a little over a page of them.
const openBatch = 64

// openIndex lists a workspace's approvals from their beginning until soon after their end.
func openIndex(workspace string) string { return Space.Partition("open#" + workspace) }

func (r *Record) listing() store.Key { return store.Key{Partition: openIndex(r.Workspace), Sort: r.ID} }

// unlist needs no transaction, since Open passes over an approval that has ended.
func (s *Service) unlist(ctx context.Context, r *Record) {
	_ = s.Store.Do(ctx, &store.Delete{Key: r.listing()})
}

// Open yields a workspace's approvals that have not ended, oldest first,
// starting at the ID from.
func (s *Service) Open(ctx context.Context, workspace, from string) iter.Seq2[*Record, error] {
	return func(yield func(*Record, error) bool) {
		for {
			batch, next, err := s.readOpen(ctx, workspace, from)
			if err != nil {
				yield(nil, err)
				return
			}
			for _, r := range batch {
				if !yield(r, nil) {
					return
				}
			}
			if from = next; from == "" {
				return
			}
		}
	}
}

// readOpen returns the open approvals among one batch of the index, and where
// the next batch starts, if there is one.
func (s *Service) readOpen(ctx context.Context, workspace, from string) (open []*Record, next string, err error) {
	var ids []string
	for item, err := range s.Store.Query(ctx, store.Range{Partition: openIndex(workspace), From: from, Limit: openBatch + 1}) {
		if err != nil {
			return nil, "", err
		}
		ids = append(ids, item.Sort)
	}
	if len(ids) > openBatch {
		ids, next = ids[:openBatch], ids[openBatch]
	}
	open = make([]*Record, len(ids))
	var reading errgroup.Group
	for i, id := range ids {
		reading.Go(func() (err error) {
			if open[i], err = s.Get(ctx, id); errors.Is(err, ErrNotFound) { // it has just expired
				return nil
			}
			return err
		})
	}
	err = reading.Wait()
	return slices.DeleteFunc(open, func(r *Record) bool { return r == nil || r.State.Ended() }), next, err
}
