package approval

import (
	"context"
	"errors"
	"iter"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/hopgate/hopgate/shared/port/store"
)

// listBatch is how many approvals are read at once: a little over a page of them.
const listBatch = 64

// openIndex lists a workspace's approvals from their beginning until soon after their end.
func openIndex(workspace string) string { return Space.Partition("open#" + workspace) }

// decidedIndex lists a workspace's approvals by when they were decided.
func decidedIndex(workspace string) string { return Space.Partition("decided#" + workspace) }

func (r *Record) listing() store.Key { return store.Key{Partition: openIndex(r.Workspace), Sort: r.ID} }

// DecidedCursor returns the approval's place in the list of decided ones.
func (r *Record) DecidedCursor() string {
	return r.Decided.UTC().Format("20060102T150405.000") + "-" + r.ID
}

// unlist takes an ended approval out of the open list. If that fails the entry
// only lingers, and readers of the list see that the approval has ended.
func (s *Service) unlist(ctx context.Context, r *Record) {
	_ = s.Store.Do(ctx, &store.Delete{Key: r.listing()})
}

// Open yields a workspace's approvals that have not ended, oldest first,
// starting at the ID from. It can also yield one that has just ended.
func (s *Service) Open(ctx context.Context, workspace, from string) iter.Seq2[*Record, error] {
	return s.list(ctx, store.Range{Partition: openIndex(workspace), From: from, Limit: listBatch})
}

// Decided yields a workspace's decided approvals, the latest decision first,
// starting at a [Record.DecidedCursor] unless from is empty. It reads no more
// at once than the caller expects to want.
func (s *Service) Decided(ctx context.Context, workspace, from string, wanted int) iter.Seq2[*Record, error] {
	return s.list(ctx, store.Range{Partition: decidedIndex(workspace), To: from, Descending: true, Limit: min(wanted, listBatch)})
}

// list yields the approvals in a range of an index, whose Limit is the size of a batch.
func (s *Service) list(ctx context.Context, span store.Range) iter.Seq2[*Record, error] {
	return func(yield func(*Record, error) bool) {
		for {
			batch, next, err := s.readBatch(ctx, span)
			if err != nil {
				yield(nil, err)
				return
			}
			for _, r := range batch {
				if !yield(r, nil) {
					return
				}
			}
			switch {
			case next == "":
				return
			case span.Descending:
				span.To = next
			default:
				span.From = next
			}
		}
	}
}

// readBatch returns the first approvals in a range of an index, and where the
// next batch starts, if there is one.
func (s *Service) readBatch(ctx context.Context, span store.Range) (batch []*Record, next string, err error) {
	var entries []string
	size := span.Limit
	span.Limit++
	for item, err := range s.Store.Query(ctx, span) {
		if err != nil {
			return nil, "", err
		}
		entries = append(entries, item.Sort)
	}
	if len(entries) > size {
		entries, next = entries[:size], entries[size]
	}
	batch = make([]*Record, len(entries))
	var reading errgroup.Group
	for i, entry := range entries {
		reading.Go(func() (err error) {
			id := entry[strings.LastIndex(entry, "-")+1:]
			if batch[i], err = s.Get(ctx, id); errors.Is(err, ErrNotFound) { // it has just expired
				return nil
			}
			return err
		})
	}
	err = reading.Wait()
	return slices.DeleteFunc(batch, func(r *Record) bool { return r == nil }), next, err
}
