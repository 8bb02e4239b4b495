package registry

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/port/store"
)

// One transaction moves every pointer and records the events, which bounds both.
const (
	maxWorkspaces = 40   // changed at once
	maxItemised   = 4000 // changes that get an event each; the rest are only counted
	eventsPerItem = 400
)

// An Edit changes one workspace. Apply runs again on a newer version if
// another change gets in first.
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
}

// Plan returns what Update would do, with the old and new values.
func (r *Registry) Plan(ctx context.Context, edits ...Edit) ([]Result, error) {
	drafts, err := r.draft(ctx, edits)
	for _, d := range drafts {
		d.detail()
	}
	return results(drafts), err
}

// Update makes all the edits or none, and audits them under the operator's
// name in the same transaction.
func (r *Registry) Update(ctx context.Context, operator string, edits ...Edit) ([]Result, error) {
	var drafts []draft
	err := store.RetryConflicts(ctx, func() (err error) {
		if drafts, err = r.draft(ctx, edits); err != nil {
			return err
		}
		return r.commit(ctx, operator, drafts)
	})
	if errors.Is(err, store.ErrConflict) {
		return nil, refusal.Conflict.New("other changes to the workspace kept getting in first; try again")
	}
	return results(drafts), err
}

func results(drafts []draft) []Result {
	results := make([]Result, len(drafts))
	for i, d := range drafts {
		results[i] = Result{d.after.Workspace, d.after.Version, d.changes}
	}
	return results
}

func (r *Registry) draft(ctx context.Context, edits []Edit) (drafts []draft, err error) {
	for _, edit := range edits {
		d := draft{before: r.empty(edit.Workspace)}
		if d.base, err = r.refresh(ctx, edit.Workspace); err != nil {
			return nil, err
		}
		if d.base != nil {
			if d.before, err = d.base.Contents(ctx); err != nil {
				return nil, err
			}
		} else if !edit.Create {
			return nil, noWorkspace(edit.Workspace)
		}
		d.after = d.before.clone()
		if err := edit.Apply(d.after); err != nil {
			return nil, err
		}
		if d.changes = diff(d.before, d.after); len(d.changes) > 0 {
			d.after.Version++
		}
		drafts = append(drafts, d)
	}
	return drafts, nil
}

// commit writes pages and index entries first. Nothing reads them until a
// pointer moves, so a crash before the transaction changes nothing.
func (r *Registry) commit(ctx context.Context, operator string, drafts []draft) error {
	drafts = slices.DeleteFunc(slices.Clone(drafts), func(d draft) bool { return len(d.changes) == 0 })
	if len(drafts) == 0 {
		return nil
	} else if len(drafts) > maxWorkspaces {
		return refusal.ConfigInvalid.New("%d workspaces would change, and at most %d can change at once; split the file", len(drafts), maxWorkspaces)
	}
	var ahead []store.Op
	var together []*store.Put
	for _, d := range drafts {
		next, pages, err := d.after.paginate()
		if err != nil {
			return err
		}
		move := &store.Put{Key: pointerKey(d.after.Workspace), Value: encode(next), If: store.IfAbsent}
		if d.base != nil {
			move.If = store.Condition{Revision: d.base.revision}
		}
		ahead = append(ahead, d.groundwork(pages)...)
		together = append(append(together, move), d.events(operator, digestOf(move.Value), maxItemised/len(drafts))...)
	}
	if err := r.store.Do(ctx, ahead...); err != nil {
		return unavailable(err)
	}
	if err := r.store.Transact(ctx, together...); errors.Is(err, store.ErrConflict) {
		return err
	} else if err != nil {
		return refusal.StoreUnavailable.New("the store failed; the change was made whole or not at all, so look before you repeat it").Because(err)
	}
	for _, d := range drafts {
		_, _ = r.refresh(ctx, d.after.Workspace) // this process need not wait for its cache to go stale
	}
	return nil
}

// groundwork returns the pages and index entries that the draft adds.
func (d draft) groundwork(pages map[string][]byte) (ops []store.Op) {
	workspace := d.after.Workspace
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
	for hash := range d.after.Keys {
		if !has(d.before.Keys, hash) {
			ops = append(ops, &store.Put{Key: store.Key{Partition: keyIndex(hash), Sort: workspace}})
		}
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
