package hop

import (
	"context"
	"net/http"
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
