package signedlog

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/oklog/ulid/v2"

	"github.com/hopgate/hopgate/shared/audit/archive"
	"github.com/hopgate/hopgate/shared/audit/proof"
	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/port/blobs"
	"github.com/hopgate/hopgate/shared/port/store"
)

// An archiver copies one workspace's chain to the archive, during one upkeep.
type archiver struct {
	store     store.Store
	files     blobs.Archive
	workspace string
	until     time.Time // after which it begins no further file
}

// catchUp writes every file that is due. Each step is decided from the store
// alone, so it resumes after a crash, and can finish a file that another sealer
// began.
func (a archiver) catchUp(ctx context.Context) error {
	for time.Now().Before(a.until) {
		// The head is read before the newest file, so that anything which the head
		// says is pruned was archived, if at all, no later than that file.
		head, err := readHead(ctx, a.store, a.workspace)
		if err != nil {
			return err
		}
		newest, err := fileAt(ctx, a.store, a.workspace, math.MaxUint64)
		if err != nil {
			return err
		}
		if newest.written() || newest.First <= head.PrunedThrough { // the latter if the archive was off meanwhile
			var due bool
			if newest, due, err = a.plan(ctx, head, newest); err != nil || !due {
				return err
			}
			if err = store.PutAll(ctx, a.store, a.record(newest, store.IfAbsent)); errors.Is(err, store.ErrConflict) {
				continue
			} else if err != nil {
				return err
			}
		}
		if err := a.write(ctx, newest); err != nil {
			// Another sealer may have written the file, and pruned its batches while
			// this one was reading them.
			if now, _ := fileAt(ctx, a.store, a.workspace, newest.First); !now.written() {
				return err
			}
		}
	}
	return nil
}

// plan returns the record of the file that follows another, and whether it is
// due. A workspace's first is due at once, so that a deployer sees it work.
func (a archiver) plan(ctx context.Context, head *link, previous archivedFile) (next archivedFile, due bool, err error) {
	next = archivedFile{First: previous.Last + 1, Since: previous.Since}
	if !previous.written() || previous.Last < head.PrunedThrough {
		next = archivedFile{First: head.PrunedThrough + 1, Since: head.PrunedThrough + 1}
	}
	if next.First > head.Last {
		return next, false, nil
	}
	oldest, err := firstLink(ctx, a.store, head.from(next.First))
	few := head.Last+1-next.First < defaults.ArchiveFileEvents
	if err != nil || previous.written() && few && time.Since(oldest.Time) < defaults.ArchiveFileAge {
		return next, false, err
	}
	size := 0
	for l, err := range links(ctx, a.store, head.from(next.First)) {
		if err != nil {
			return next, false, err
		}
		if size += l.exportedBytes(); next.Last > 0 &&
			(size > defaults.ArchiveFileBytes || archive.Day(l.Time) != archive.Day(next.Sealed)) {
			break
		}
		next.Last, next.Sealed = l.Last, l.Time
	}
	// A verifier orders files by their IDs, so a slow clock must not put this one first.
	next.ID, err = ulid.New(max(ulid.Now(), previous.ID.Time()+1), rand.Reader)
	return next, next.Last > 0, err
}

// exportedBytes returns a little more than the size of the batch in an export.
func (l *link) exportedBytes() int {
	const checkpoint, leaf = 1300, len(`"",`) + 2*sha256.Size
	return l.Bytes + checkpoint + l.events()*leaf
}

func (a archiver) record(f archivedFile, condition store.Condition) *store.Put {
	value, _ := json.Marshal(f) // plain data
	return &store.Put{Key: store.Key{Partition: filesPartition(a.workspace), Sort: seqSort(f.First)}, Value: value, If: condition}
}

// write stores a file, then the records by which its hops are found, and last
// its digest. Each step is safe to repeat, since it writes the same bytes.
func (a archiver) write(ctx context.Context, f archivedFile) error {
	var compressed bytes.Buffer
	text, digest, hours := archive.NewWriter(&compressed), sha256.New(), hopHours{}
	end := &link{Checkpoint: proof.Checkpoint{Workspace: a.workspace, Last: f.Last}}
	next := f.First
	for batch, err := range exported(ctx, a.store, end, f.First) {
		if err != nil {
			return err
		} else if batch.First != next {
			break
		}
		if _, err := io.MultiWriter(text, digest).Write(batch.text); err != nil {
			return err
		}
		hours.add(batch.text, f.First)
		next = batch.Last + 1
	}
	if next <= f.Last {
		return fmt.Errorf("archiving: the batch from seq %d is not in the store", next)
	}
	err := text.Close()
	if err == nil {
		err = a.files.Put(ctx, f.name(a.workspace), compressed.Bytes())
	}
	if err != nil {
		return fmt.Errorf("archiving %s: %w", f.name(a.workspace), err)
	}
	if err := store.PutAll(ctx, a.store, hours.puts(a.workspace)...); err != nil {
		return err
	}
	f.Digest = proof.Hash(digest.Sum(nil))
	return a.store.Do(ctx, a.record(f, store.Condition{}))
}

// hopHours gathers, by hour, when the hops of a file began.
type hopHours map[uint64]hopsInFile

func (h hopHours) add(lines []byte, first uint64) {
	for line := range bytes.Lines(lines) {
		var hop ulid.ULID
		if hop.UnmarshalText(proof.HopID(line)) != nil {
			continue
		}
		began := hop.Time()
		hops, ok := h[began/hourMillis]
		if !ok {
			hops.Oldest = began
		}
		h[began/hourMillis] = hopsInFile{min(hops.Oldest, began), max(hops.Newest, began), first}
	}
}

func (h hopHours) puts(workspace string) (puts []*store.Put) {
	for _, hops := range h {
		value, _ := json.Marshal(hops) // plain data
		puts = append(puts, &store.Put{
			Key: store.Key{Partition: hoursPartition(workspace), Sort: hourSort(hops.Oldest, hops.First)}, Value: value,
		})
	}
	return puts
}

// prunable returns the last file that can be pruned from the store, or the zero
// record. That file, and each unpruned one before it, ends by the seq through,
// was sealed before the given time, and has just been read back from the
// archive.
func (a archiver) prunable(ctx context.Context, pruned, through uint64, before time.Time) (last archivedFile, err error) {
	start, err := fileAt(ctx, a.store, a.workspace, pruned+1)
	if err != nil {
		return last, err
	}
	for f, err := range filesFrom(ctx, a.store, a.workspace, start.First) {
		if err != nil {
			return last, err
		} else if f.Last <= pruned {
			continue
		}
		late := last.written() && time.Now().After(a.until) // one file is always checked, so that archiving cannot starve pruning
		if f.First > pruned+1 || f.Last > through || !f.written() || !f.Sealed.Before(before) || late {
			break
		}
		if f.First > pruned { // or it was partly pruned while the archive was off, and cannot be written again
			if err := a.confirm(ctx, f); err != nil {
				return last, err
			}
		}
		last, pruned = f, f.Last
	}
	return last, nil
}

// confirm reads a file back, and writes it again if it has been lost or changed.
func (a archiver) confirm(ctx context.Context, f archivedFile) error {
	_, err := f.read(ctx, a.files, a.workspace)
	if !errors.Is(err, ErrArchived) {
		return err
	}
	slog.WarnContext(ctx, "a file of the audit archive is missing or damaged, and is written again", "file", f.name(a.workspace))
	return a.write(ctx, f)
}
