package hop

import (
	"context"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/workspace/registry"
)

// Caller authenticates a request that is not a hop. An empty scope lets any key in.
func (p *Pipeline) Caller(ctx context.Context, header http.Header, scope registry.Scope) (registry.Caller, error) {
	key := Bearer(header.Get("Authorization"))
	caller, err := p.Registry.Identify(ctx, key)
	if err == nil && caller.Check(time.Now()) != nil {
		if _, err = p.Registry.View(ctx, caller.Workspace); err == nil {
			caller, err = p.Registry.Identify(ctx, key)
		}
	}
	if err == nil {
		err = caller.Admit(time.Now())
	}
	if err == nil && scope != "" && !caller.Key.Allows(scope) {
		err = refusal.ScopeDenied.New("this needs the scope %s", scope)
	}
	return caller, err
}

// Directory returns the IDs of the active agents that policy could let the
// caller reach.
func Directory(ctx context.Context, caller registry.Caller) ([]string, error) {
	contents, err := caller.Contents(ctx)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(contents.Agents)), func(id string) bool {
		return contents.StatusOf(contents.Agents[id]) != registry.Active || !caller.Policy.Reaches(caller.Key.Source(), id)
	}), nil
}
