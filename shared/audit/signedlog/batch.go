package signedlog

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/hopgate/hopgate/shared/audit/proof"
	"github.com/hopgate/hopgate/shared/port/store"
)

// A batch is entries on their way into a workspace's chain, under one checkpoint.
type batch struct {
	workspace string
	entries   []entry                 // sorted by ID
	amend     func(*proof.Checkpoint) // if set, changes the checkpoint before it is signed

	unsealed []entry // batchesWhere that the chain lacked at the first look
	holders  []*link // the links that hold the entries
	err      error

	// Of the latest attempt.
	fresh []entry
	next  *link // nil if there is nothing to commit
	body  segment
}

// draft prepares the link that would add what the chain lacks of a batch.
func (s *Sealer) draft(ctx context.Context, b *batch) error {
	b.next = nil
	head, err := readHead(ctx, s.store, b.workspace)
	if err != nil {
		return err
	}
	if b.fresh, b.holders, err = s.sealed.findUnsealed(ctx, s.store, head, b.entries); err != nil || len(b.fresh) == 0 {
		return err
	}
	if b.unsealed == nil {
		b.unsealed = b.fresh
	}
	ids, lines := numberEvents(b.fresh, head.Last+1)
	b.next = head.next(b.workspace, ids, lines)
	b.body, b.next.Frames = newSegment(ids, lines)
	if b.amend != nil {
		b.amend(&b.next.Checkpoint)
	}
	return nil
}

// numberEvents returns the entries' IDs, and their events' exported lines from seq on.
func numberEvents(entries []entry, seq uint64) (ids []ulid.ULID, lines []byte) {
	size := 0
	for _, e := range entries {
		size += len(e.lines) + e.events*len(`"seq":1000000000000,`)
	}
	ids, lines = make([]ulid.ULID, len(entries)), make([]byte, 0, size)
	for i, e := range entries {
		ids[i] = e.id
		for line := range bytes.Lines(e.lines) {
			lines = proof.AppendEvent(lines, seq, line)
			seq++
		}
	}
	return ids, lines
}

// next returns the unsigned link that follows this head.
func (l *link) next(workspace string, ids []ulid.ULID, lines []byte) *link {
	leaves := leavesOf(lines)
	oldest, newest := ids[0].Time(), ids[len(ids)-1].Time()
	reach, beyond := l.Ahead.next(l.Inbox.Reach, ids)
	next := &link{
		Checkpoint: proof.Checkpoint{
			Type:          proof.CheckpointType,
			Version:       proof.Version,
			Workspace:     workspace,
			Epoch:         max(l.Epoch, 1),
			First:         l.Last + 1,
			Last:          l.Last + uint64(len(leaves)),
			PrunedThrough: l.PrunedThrough,
			Time:          time.Now().UTC().Truncate(time.Millisecond),
			Root:          proof.Root(leaves),
		},
		Inbox: span{Oldest: oldest, Newest: newest, Reach: reach},
		Ahead: beyond,
		Hops:  l.Hops.next(lines),
		Bytes: len(lines),
	}
	if l.exists() {
		next.Previous = l.Hash()
	}
	return next
}

// commit stores a batch's signed link, or returns [store.ErrConflict] if the chain has grown since the draft.
func (s *Sealer) commit(ctx context.Context, b *batch) (err error) {
	if puts := b.next.puts(b.body); len(puts) == 1 {
		err = store.PutAll(ctx, s.store, puts...) // at half the price of a transaction
	} else {
		err = s.store.Transact(ctx, puts...)
	}
	if err != nil {
		return err
	}
	// The write succeeds if the link's key is free. That is also so if the key
	// was used and then pruned while this sealer stalled. A prune is signed
	// before it deletes anything, so the head shows whether that happened.
	head, err := readHead(ctx, s.store, b.workspace)
	if err != nil {
		return err
	}
	if head.PrunedThrough >= b.next.First {
		return cmp.Or(s.erase(ctx, b.workspace, head.PrunedThrough), store.ErrConflict)
	}
	b.holders = append(b.holders, b.next)
	if b.next.Parts > 0 {
		ids, _ := b.body.ids() // it was made here
		s.sealed.remember(b.next.Hash(), ids)
	}
	return nil
}

// puts gives the link its segment, and returns the writes that store both.
func (l *link) puts(body segment) (puts []*store.Put) {
	if len(body) <= inlineBytes {
		l.Inline = body
	} else {
		for part := range slices.Chunk(body, store.MaxValueBytes) {
			puts = append(puts, &store.Put{Key: l.partKey(len(puts)), Value: part})
		}
		l.Parts = len(puts)
	}
	value := l.encode()
	puts = append(puts, &store.Put{Key: l.key(), Value: value, If: store.IfAbsent})
	if l.Hops.Late {
		puts = append(puts, &store.Put{Key: l.lateKey(), Value: value})
	}
	if l.First == 1 {
		puts = append(puts, &store.Put{Key: store.Key{Partition: workspacesPartition, Sort: l.Workspace}})
	}
	return puts
}
