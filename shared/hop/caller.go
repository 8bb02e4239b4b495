package hop

import (
	"context"
	"net/http"
	"time"

	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/control/delegation"
	"github.com/hopgate/hopgate/shared/protocol/call"
	"github.com/hopgate/hopgate/shared/workspace/registry"
)

// A Caller has made a request that is not a hop.
type Caller struct {
	registry.Caller
	User call.User
}

// Caller authenticates a request that is not a hop. An empty scope lets any key in.
func (p *Pipeline) Caller(ctx context.Context, header http.Header, scope registry.Scope) (c Caller, err error) {
	key := Bearer(header.Get("Authorization"))
	c.Caller, err = p.Registry.Identify(ctx, key)
	if err == nil && c.Check(time.Now()) != nil {
		if _, err = p.Registry.View(ctx, c.Workspace); err == nil {
			c.Caller, err = p.Registry.Identify(ctx, key)
		}
	}
	if err != nil {
		return c, err
	}
	if err := c.Admit(time.Now()); err != nil {
		return c, err
	} else if scope != "" && !c.Key.Allows(scope) {
		return c, refusal.ScopeDenied.New("this needs the scope %s", scope)
	}
	carried, err := p.Guard.Open(ctx, c.delegator(), header, time.Now())
	if err == nil {
		c.User, err = p.findUser(ctx, &c.Caller, header, &carried)
	}
	return c, err
}

func (c *Caller) facts() call.Caller { return c.Key.Facts(c.Workspace).For(c.User) }

func (c *Caller) delegator() delegation.Caller {
	return delegation.NewCaller(c.facts(), c.Key.KeySettings)
}
