package registry

import (
	"context"
	"iter"
	"slices"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"golang.org/x/sync/errgroup"

	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/port/keyring"
	"github.com/hopgate/hopgate/shared/port/store"
	"github.com/hopgate/hopgate/shared/workspace/issuer"
)

// A Registry reads and changes the configuration in a store.
type Registry struct {
	Tokens *issuer.Verifier // needed only to identify callers

	store   store.Store
	keyring *keyring.Keyring

	installing  sync.Mutex
	views       sync.Map // workspace → *View
	workspaceOf sync.Map // Hash or issuer.Address → workspace, for those that have been seen there
}

// New returns the registry kept in s.
func New(s store.Store, ring *keyring.Keyring) *Registry { return &Registry{store: s, keyring: ring} }

// View returns the current version of a workspace.
func (r *Registry) View(ctx context.Context, workspace string) (*View, error) {
	view, err := r.refresh(ctx, workspace)
	if err == nil && view == nil {
		return nil, noWorkspace(workspace)
	}
	return view, err
}

// Recent is View, but may answer from a version that can still be trusted.
func (r *Registry) Recent(ctx context.Context, workspace string) (*View, error) {
	if view := r.cached(workspace); view != nil && view.fresh(time.Now()) {
		return view, nil
	}
	return r.View(ctx, workspace)
}

func noWorkspace(id string) error { return refusal.NotFound.New("there is no workspace %q", id) }

// Workspaces returns the current version of every workspace, by ID.
func (r *Registry) Workspaces(ctx context.Context) (views []*View, err error) {
	return r.indexed(ctx, workspaceIndex())
}

// WorkspacesFrom yields the wanted workspaces in order of ID, beginning at from.
func (r *Registry) WorkspacesFrom(ctx context.Context, from string, wanted func(id string) bool) iter.Seq2[*View, error] {
	return r.scan(ctx, store.Range{Partition: workspaceIndex(), From: from}, wanted)
}

// indexed returns the workspaces that an index names and that exist.
func (r *Registry) indexed(ctx context.Context, partition string) (views []*View, err error) {
	for view, err := range r.scan(ctx, store.Range{Partition: partition}, func(string) bool { return true }) {
		if err != nil {
			return nil, err
		}
		views = append(views, view)
	}
	return views, nil
}

func (r *Registry) scan(ctx context.Context, index store.Range, wanted func(id string) bool) iter.Seq2[*View, error] {
	return func(yield func(*View, error) bool) {
		var ids []string
		for item, err := range r.store.Query(ctx, index) {
			if err != nil {
				yield(nil, unavailable(err))
				return
			} else if wanted(item.Sort) {
				ids = append(ids, item.Sort)
			}
		}
		for batch := range slices.Chunk(ids, scanBatch) {
			views, err := r.refreshAll(ctx, batch)
			if err != nil {
				yield(nil, err)
				return
			}
			for _, view := range views {
				if view != nil && !yield(view, nil) {
					return
				}
			}
		}
	}
}

// scanBatch is how many workspaces a scan reads at once.
const scanBatch = 32

func (r *Registry) refreshAll(ctx context.Context, workspaces []string) ([]*View, error) {
	views := make([]*View, len(workspaces))
	var group errgroup.Group
	for i, workspace := range workspaces {
		group.Go(func() (err error) {
			views[i], err = r.refresh(ctx, workspace)
			return err
		})
	}
	return views, group.Wait()
}

func (r *Registry) cached(workspace any) *View {
	view, _ := r.views.Load(workspace)
	cached, _ := view.(*View)
	return cached
}

// refresh returns the current version, or nil if the workspace does not exist.
func (r *Registry) refresh(ctx context.Context, workspace string) (*View, error) {
	if !IsID(workspace) {
		return nil, nil
	}
	began, get := time.Now(), &store.Get{Key: pointerKey(workspace)}
	if err := r.store.Do(ctx, get); err != nil {
		return nil, unavailable(err)
	}
	return r.install(ctx, workspace, get, began)
}

// install caches the version that a read of the pointer found.
func (r *Registry) install(ctx context.Context, workspace string, get *store.Get, began time.Time) (*View, error) {
	if !get.Found {
		r.views.Delete(workspace)
		return nil, nil
	}
	view := r.cached(workspace)
	if view == nil || view.revision != get.Item.Revision {
		var err error
		if view, err = r.build(ctx, workspace, get.Item, view); err != nil {
			return nil, err
		}
	}
	return r.keep(view, began), nil
}

// keep caches a view that was current when a read began, unless a read that began
// later has found one meanwhile. It returns the view that is cached.
func (r *Registry) keep(view *View, began time.Time) *View {
	workspace := view.Workspace
	r.installing.Lock()
	defer r.installing.Unlock()
	if cached := r.cached(workspace); cached != nil && cached.asOf.Load() > began.UnixNano() && cached.fresh(time.Now()) {
		return cached
	}
	view.asOf.Store(began.UnixNano())
	r.views.Store(workspace, view)
	return view
}

// build makes the view of a pointer, reusing the pages it shares with old.
func (r *Registry) build(ctx context.Context, workspace string, item store.Item, old *View) (*View, error) {
	view := &View{Workspace: workspace, registry: r, revision: item.Revision}
	if err := json.Unmarshal(item.Value, &view.pointer); err != nil {
		return nil, err
	}
	if old != nil {
		for i, digest := range view.pointer.Buckets {
			if digest == old.pointer.Buckets[i] {
				view.pages[i].Store(old.pages[i].Load())
			}
		}
		if view.pointer.Settings == old.pointer.Settings {
			view.Rules = old.Rules
			return view, nil
		}
	}
	var settings Settings
	err := r.readPage(ctx, workspace, view.pointer.Settings, &settings)
	if err == nil {
		view.Rules, err = settings.Compile()
	}
	return view, err
}

func (r *Registry) readPage(ctx context.Context, workspace, digest string, into any) error {
	get := &store.Get{Key: pageKey(workspace, digest)}
	if err := r.store.Do(ctx, get); err != nil {
		return unavailable(err)
	}
	return decodePage(get, into)
}

func unavailable(cause error) error {
	return refusal.StoreUnavailable.New("the configuration cannot be reached").Because(cause)
}
