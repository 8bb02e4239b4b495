package registry

import (
	"context"

	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/port/store"
	"github.com/hopgate/hopgate/shared/workspace/issuer"
)

// SignInIssuers returns the issuers whose tokens open a tool server, for a client that
// has no key yet. The workspace is needed only if several have a server with the ID. One
// that takes no tokens cannot be told from one that does not exist.
func (r *Registry) SignInIssuers(ctx context.Context, server, workspace string) (issuers []issuer.Issuer, _ error) {
	none := refusal.NotFound.New("no tool server with this ID takes an issuer's tokens; send a gateway key")
	if !IsID(server) {
		return nil, none
	}
	for view, err := range r.scan(ctx, store.Range{Partition: serverIndex(server)},
		func(id string) bool { return workspace == "" || id == workspace }) {
		if err != nil {
			return nil, err
		}
		page, err := view.page(ctx, bucketOf(server))
		if err != nil {
			return nil, err
		}
		switch found := view.CallerIssuers(); {
		case !page.Agents[server].IsMCP() || len(found) == 0:
		case issuers != nil:
			return nil, refusal.NotFound.New("several workspaces have a tool server with this ID; add ?workspace=ID to its URL")
		default:
			issuers = found
		}
	}
	if issuers == nil {
		return nil, none
	}
	return issuers, nil
}

func (c *Contents) offersSignIn(server string) bool {
	return c.Agents[server].IsMCP() && len(c.Settings.Issuers) > 0
}
