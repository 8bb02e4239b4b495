package registry

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/port/store"
)

// MaxTogether is how many workspaces can change in one transaction, which moves
// their pointers and records their events.
const MaxTogether = 40

const (
	maxItemised   = 4000 // changes in a transaction that get an event each; the rest are only counted
	eventsPerItem = 400
	draftsAtOnce  = 8
)

// An Edit changes one workspace. Apply runs again on a newer version if
// another change gets in first. Several edits' can run at once.
type Edit struct {
	Workspace string
	Create    bool // the workspace need not exist
	Apply     func(*Contents) error
}

// A Result is what an edit did to its workspace.
type Result struct {
	Workspace string   `json:"workspace"`
	Version   int64    `json:"version"`
	Changes   []Change `json:"changes"`
}

// A draft is an edit that has been worked out but not stored.
type draft struct {
	base          *View // nil for a new workspace
	before, after *Contents
	changes       []Change

	pointer []byte // of after, if anything changes
	pages   map[string][]byte
}

// Plan returns what Update would do, with the old and new values.
func (r *Registry) Plan(ctx context.Context, edits ...Edit) ([]Result, error) {
	drafts, err := r.draft(ctx, edits)
	for _, d := range drafts {
		d.detail()
	}
	return results(drafts), err
}

// Update makes the edits, and audits them under the operator's name in the same
// transaction. If any edit fails, none is made. Those that change something are
// stored in order, up to [MaxTogether] to a transaction, so only with several of
// those can a failure leave some made; the error then says which.
func (r *Registry) Update(ctx context.Context, operator string, edits ...Edit) ([]Result, error) {
	drafts, err := r.draft(ctx, edits)
	if err != nil {
		return nil, err
	}
	groups, made := transactions(drafts), 0
	for _, group := range groups {
		stored, err := r.commitLatest(ctx, operator, pick(edits, group), pick(drafts, group))
		if err != nil && len(groups) > 1 {
			return nil, stoppedAt(err, pick(edits, group), made, len(slices.Concat(groups...)))
		} else if err != nil {
			return nil, err
		}
		for n, i := range group {
			drafts[i] = stored[n]
		}
		made += len(group)
	}
	return results(drafts), nil
}

func pick[T any](all []T, indexes []int) []T {
	picked := make([]T, len(indexes))
	for n, i := range indexes {
		picked[n] = all[i]
	}
	return picked
}

// stoppedAt adds to the error of one transaction among several how far they got.
func stoppedAt(err error, failed []Edit, made, total int) error {
	refused := *refusal.From(err)
	refused.Detail = fmt.Sprintf("%d of %d changed workspaces were applied. "+
		"The next %d, from %s to %s, failed together, and the other %d were not tried: %s",
		made, total, len(failed), failed[0].Workspace, failed[len(failed)-1].Workspace, total-made-len(failed), refused.Detail)
	return &refused
}

// commitLatest commits the drafts of the edits, and drafts them again whenever
// another change gets in first. It returns those that it stored.
func (r *Registry) commitLatest(ctx context.Context, operator string, edits []Edit, drafts []draft) ([]draft, error) {
	stale := false
	err := store.RetryConflicts(ctx, func() (err error) {
		if stale {
			if drafts, err = r.draft(ctx, edits); err != nil {
				return err
			}
		}
		stale = true
		return r.commit(ctx, operator, drafts)
	})
	if errors.Is(err, store.ErrConflict) {
		return nil, refusal.Conflict.New("other changes to the workspace kept getting in first; try again")
	}
	return drafts, err
}

func results(drafts []draft) []Result {
	results := make([]Result, len(drafts))
	for i, d := range drafts {
		results[i] = Result{d.after.Workspace, d.after.Version, d.changes}
	}
	return results
}

// draft works out every edit, or returns the error of the first that fails.
func (r *Registry) draft(ctx context.Context, edits []Edit) ([]draft, error) {
	drafts, errs := make([]draft, len(edits)), make([]error, len(edits))
	group, failed := errgroup.WithContext(context.WithoutCancel(ctx))
	group.SetLimit(draftsAtOnce)
	for i := 0; i < len(edits) && failed.Err() == nil; i++ {
		group.Go(func() error {
			drafts[i], errs[i] = r.draftOne(ctx, edits[i])
			return errs[i]
		})
	}
	if group.Wait() != nil {
		return nil, cmp.Or(errs...)
	}
	return drafts, nil
}

func (r *Registry) draftOne(ctx context.Context, edit Edit) (d draft, err error) {
	d.before = r.empty(edit.Workspace)
	if d.base, err = r.refresh(ctx, edit.Workspace); err != nil {
		return d, err
	}
	if d.base != nil {
		if d.before, err = d.base.Contents(ctx); err != nil {
			return d, err
		}
	} else if !edit.Create {
		return d, noWorkspace(edit.Workspace)
	}
	d.after = d.before.clone()
	if err := edit.Apply(d.after); err != nil {
		return d, err
	}
	d.after.followIssuers(d.before)
	if d.changes = diff(d.before, d.after); len(d.changes) == 0 {
		return d, nil
	}
	d.after.Version++
	next, pages, err := d.after.paginate()
	d.pointer, d.pages = encode(next), pages
	return d, err
}

// commit writes pages and index entries first. Nothing reads them until a
// pointer moves, so a crash before the transaction changes nothing.
func (r *Registry) commit(ctx context.Context, operator string, drafts []draft) error {
	drafts = slices.DeleteFunc(slices.Clone(drafts), func(d draft) bool { return len(d.changes) == 0 })
	if len(drafts) == 0 {
		return nil
	}
	var ahead []store.Op
	var together []*store.Put
	for _, d := range drafts {
		move := &store.Put{Key: pointerKey(d.after.Workspace), Value: d.pointer, If: store.IfAbsent}
		if d.base != nil {
			move.If = store.Condition{Revision: d.base.revision}
		}
		ahead = append(ahead, d.pagesAndIndexes()...)
		together = slices.Concat(together, []*store.Put{move}, d.markerWrites(),
			d.events(operator, digestOf(move.Value), maxItemised/len(drafts)))
	}
	if err := r.store.Do(ctx, ahead...); err != nil {
		return unavailable(err)
	}
	if err := r.store.Transact(ctx, together...); errors.Is(err, store.ErrConflict) {
		return err
	} else if err != nil {
		return refusal.StoreUnavailable.New(
			"the store failed; the change was made whole or not at all, so look before you repeat it").Because(err)
	}
	for _, d := range drafts {
		_, _ = r.refresh(ctx, d.after.Workspace) // this process need not wait for its cache to go stale
	}
	return nil
}

// pagesAndIndexes returns the pages and index entries that the draft adds.
func (d draft) pagesAndIndexes() (ops []store.Op) {
	workspace, pages := d.after.Workspace, maps.Clone(d.pages)
	if d.base == nil {
		ops = append(ops, &store.Put{Key: store.Key{Partition: workspaceIndex(), Sort: workspace}})
	} else {
		for _, digest := range append(d.base.pointer.Buckets[:], d.base.pointer.Settings) {
			delete(pages, digest)
		}
	}
	for digest, page := range pages {
		ops = append(ops, &store.Put{Key: pageKey(workspace, digest), Value: page})
	}
	entries := map[store.Key]bool{}
	for hash, key := range d.after.Keys {
		if key.Issuer == "" && !has(d.before.Keys, hash) {
			entries[store.Key{Partition: keyIndex(hash), Sort: workspace}] = true
		}
	}
	for _, by := range d.after.Settings.Issuers {
		if address := by.Address(); d.base == nil || d.base.issuerOf(address) == nil {
			entries[store.Key{Partition: audienceIndex(address), Sort: workspace}], entries[issuerMark(address)] = true, true
		}
	}
	for id := range d.after.Agents {
		if d.after.offersSignIn(id) && !d.before.offersSignIn(id) {
			entries[store.Key{Partition: serverIndex(id), Sort: workspace}] = true
		}
	}
	for key := range entries {
		ops = append(ops, &store.Put{Key: key})
	}
	return ops
}

func (d draft) events(operator, digest string, itemised int) (puts []*store.Put) {
	base := audit.Event{Time: time.Now(), Workspace: d.after.Workspace}
	base.Operator, base.ConfigVersion = operator, d.after.Version
	applied := base
	applied.Type, applied.Changes, applied.Digest = audit.ConfigApplied, len(d.changes), digest

	events := []audit.Event{applied}
	for _, change := range d.changes[:min(len(d.changes), itemised)] {
		event := base
		event.Type, event.KeyID, event.Target, event.Changed = change.Type, change.Key, change.Agent, change.Changed
		event.AuthFinding = change.Finding
		events = append(events, event)
	}
	for chunk := range slices.Chunk(events, eventsPerItem) {
		puts = append(puts, audit.Record(chunk...))
	}
	return puts
}

// Holder returns the workspace that holds a key's hash, or "" if none does.
func (r *Registry) Holder(ctx context.Context, hash Hash) (string, error) {
	holders, err := r.holders(ctx, hash)
	if len(holders) == 0 {
		return "", err
	}
	return holders[0].Workspace, nil
}
