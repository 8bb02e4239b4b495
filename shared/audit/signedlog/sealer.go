package signedlog

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/audit/proof"
	"github.com/hopgate/hopgate/shared/port/keys"
	"github.com/hopgate/hopgate/shared/port/store"
)

// Hooks tell a sealer's owner what it does. Each is optional, and may be called concurrently.
type Hooks struct {
	// Checkpoint receives each new checkpoint once it is durable, to keep a
	// copy of its Line elsewhere. A batch stays in the inbox until the call
	// succeeds, so a failed call is repeated, and a successful one may be.
	Checkpoint func(context.Context, *proof.Checkpoint) error

	// Sealed is told of the events under each signature, and how long the oldest waited.
	Sealed func(events int, lag time.Duration)

	// Malformed is told of each inbox item that was set aside.
	Malformed func(store.Key)
}

// A Sealer moves events from the inbox into their workspaces' chains, each
// exactly once. Any number can run at once, in any number of processes.
type Sealer struct {
	store   store.Store
	signer  keys.Signer
	indexer Indexer
	hooks   Hooks

	identity atomic.Pointer[identity]
	sealed   sealedIDs
}

// NewSealer returns a sealer. It does no I/O. The indexer must use the same store.
func NewSealer(s store.Store, signer keys.Signer, indexer Indexer, hooks Hooks) *Sealer {
	return &Sealer{store: s, signer: signer, indexer: indexer, hooks: hooks}
}

// Seal seals inbox items and deletes them; it is the consumer of a [store.Feed].
// A failure in one workspace does not stop the others, and whatever fails stays
// in the inbox, so it is always safe to call again.
// It leaves two kinds of item for [Sealer.Sweep] to delete, since each delete
// is billed: one that was sealed before, and has most likely been deleted too,
// and a new intent, which its hop's outcome will most likely replace.
func (s *Sealer) Seal(ctx context.Context, items []store.Item) error {
	return s.sealItems(ctx, items, func(b *batch) []entry {
		return slices.DeleteFunc(slices.Clone(b.unsealed), func(e entry) bool { return e.awaited })
	})
}

// A clearing says which of a sealed batch's entries to delete from the inbox.
type clearing func(*batch) []entry

func wholeBatch(b *batch) []entry { return b.entries }

func (s *Sealer) sealItems(ctx context.Context, items []store.Item, cleared clearing) error {
	var errs []error
	byWorkspace := map[string][]entry{}
	for _, item := range items {
		id, workspace, named := parseKey(item.Key)
		entries := entriesOf(id, item)
		if !named || entries == nil {
			if err := s.quarantine(ctx, item); err != nil {
				errs = append(errs, err)
				continue
			}
			if !named {
				errs = append(errs, s.store.Do(ctx, removalOf(item)))
				continue
			}
			entries = []entry{{id: id, lines: malformedNotice(workspace, item), events: 1, removal: removalOf(item)}}
		}
		byWorkspace[workspace] = append(byWorkspace[workspace], entries...)
	}
	return errors.Join(append(errs, s.sealEntries(ctx, byWorkspace, cleared))...)
}

// sealEntries seals every workspace's first batch, then every second one, and so on.
func (s *Sealer) sealEntries(ctx context.Context, byWorkspace map[string][]entry, cleared clearing) error {
	turns := map[int][]*batch{}
	for workspace, entries := range byWorkspace {
		for i, run := range slices.Collect(inBatches(entries)) {
			turns[i] = append(turns[i], &batch{workspace: workspace, entries: run})
		}
	}
	var errs []error
	stuck, indexable := map[string]bool{}, map[string]bool{}
	for i := range len(turns) {
		turn := batchesWhere(turns[i], func(b *batch) bool { return !stuck[b.workspace] })
		s.extend(ctx, turn...)
		for _, b := range turn {
			stuck[b.workspace] = b.err != nil
			if slices.ContainsFunc(b.holders, func(l *link) bool { return s.indexer.Due(l.First, l.Last) }) {
				indexable[b.workspace] = true
			}
		}
		inParallel(batchesWhere(turn, func(b *batch) bool { return b.err == nil }), func(b *batch) { b.err = s.finish(ctx, b, cleared) })
		for _, b := range batchesWhere(turn, func(b *batch) bool { return b.err != nil }) {
			errs = append(errs, fmt.Errorf("sealing workspace %q: %w", b.workspace, b.err))
		}
	}
	inParallel(slices.Collect(maps.Keys(indexable)), func(workspace string) {
		// Returning this error would only make the feed repeat items that are sealed.
		// Upkeep updates the index too, and does return its errors.
		if err := s.indexer.Update(ctx, workspace); err != nil && ctx.Err() == nil {
			slog.ErrorContext(ctx, "indexing the audit chain failed", "workspace", workspace, "error", err)
		}
	})
	return errors.Join(errs...)
}

// finish does what is left once a batch is safe in its chain. After a crash or
// failure here, the sweep finds the batch again, sees that it is sealed, and resumes.
func (s *Sealer) finish(ctx context.Context, b *batch, cleared clearing) error {
	if err := s.publish(ctx, b.holders); err != nil {
		return err
	}
	return s.clear(ctx, cleared(b))
}

func (s *Sealer) publish(ctx context.Context, links []*link) error {
	if s.hooks.Checkpoint == nil {
		return nil
	}
	for _, l := range links {
		if err := s.hooks.Checkpoint(ctx, &l.Checkpoint); err != nil {
			return fmt.Errorf("copying the checkpoint of seq %d to %d: %w", l.First, l.Last, err)
		}
	}
	return nil
}

// clear deletes the items of sorted entries from the inbox. Of two revisions of
// an item, the one with the outcome is the later, and sorts last.
func (s *Sealer) clear(ctx context.Context, entries []entry) error {
	deletes := make([]store.Op, 0, len(entries))
	seen := make(map[store.Key]bool, len(entries))
	for _, e := range slices.Backward(entries) {
		if e.removal != nil && !seen[e.removal.Key] {
			seen[e.removal.Key] = true
			deletes = append(deletes, e.removal)
		}
	}
	return s.store.Do(ctx, deletes...)
}

// quarantine keeps a copy of a malformed item for an operator to look at.
func (s *Sealer) quarantine(ctx context.Context, item store.Item) error {
	key := quarantineKey(item.Key)
	if err := s.store.Do(ctx, &store.Put{Key: key, Value: item.Value}); err != nil {
		return fmt.Errorf("setting aside a malformed inbox item: %w", err)
	}
	slog.ErrorContext(ctx, "a malformed audit inbox item was set aside", "partition", key.Partition, "sort", key.Sort)
	if s.hooks.Malformed != nil {
		s.hooks.Malformed(key)
	}
	return nil
}

// malformedNotice returns the line that is sealed in a malformed item's place.
func malformedNotice(workspace string, item store.Item) []byte {
	return audit.Record(audit.Event{
		Type: audit.ItemMalformed, Time: time.Now(), Workspace: workspace,
		Upkeep: audit.Upkeep{ItemDigest: proof.Hash(sha256.Sum256(item.Value)).String()},
	}).Value
}

// sealOwnEvent seals one event of the sealer's own under an amended checkpoint.
func (s *Sealer) sealOwnEvent(
	ctx context.Context, workspace string, what audit.Type, upkeep audit.Upkeep, amend func(*proof.Checkpoint),
) (*link, error) {
	event := audit.Event{Type: what, Time: time.Now(), Workspace: workspace, Upkeep: upkeep}
	b := &batch{workspace: workspace, entries: []entry{ownEntry(event)}, amend: amend}
	if s.extend(ctx, b); b.err != nil {
		return nil, b.err
	}
	return b.holders[0], s.publish(ctx, b.holders)
}
