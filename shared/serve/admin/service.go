// Package admin is what operators can do. Each operation is written once, as a
// method of Service, and one table gives it both its route and its client.
package admin

import (
	"context"
	"sync"

	"github.com/hopgate/hopgate/shared/audit/search"
	"github.com/hopgate/hopgate/shared/audit/signedlog"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/hop"
	"github.com/hopgate/hopgate/shared/port/blobs"
	"github.com/hopgate/hopgate/shared/serve/operator"
	"github.com/hopgate/hopgate/shared/workspace/registry"
)

// A Service administers one gateway.
type Service struct {
	Checks []Check // what Doctor looks at on this kind of deployment alone

	// WakeSealer, if set, has the sealer look at a request for a new key now, and not at its next upkeep.
	WakeSealer func(context.Context)

	pipeline  *hop.Pipeline
	registry  *registry.Registry
	chains    *signedlog.Reader
	history   *search.Reader
	operators *operator.Directory
	catalogs  sync.Map // workspace → *catalog
}

// New returns the service for the gateway that p governs. The token function gives the deployment's
// root operator token; it is called for each request, so it should cache.
func New(p *hop.Pipeline, token func(context.Context) (string, error)) *Service {
	return &Service{
		pipeline: p, registry: p.Registry, chains: signedlog.NewReader(p.Store), history: search.NewReader(p.Store),
		operators: &operator.Directory{Store: p.Store, Keyring: p.Keyring, Egress: p.Egress, RootToken: token},
	}
}

// UseArchive has exports and receipts read what has left the store. Call it before serving.
func (s *Service) UseArchive(files blobs.Archive) { s.chains.Archive = files }

// invalid refuses a setting. A form finds the [field.Error] in the refusal's cause.
func invalid(err error) error { return refusal.ConfigInvalid.New("%v", err).Because(err) }

// InWorkspace is the input of an operation on a whole workspace.
type InWorkspace struct {
	Workspace string `json:"workspace"`
}

// Named is the input of an operation on one key, agent or session.
type Named struct {
	Workspace string `json:"workspace"`
	ID        string `json:"id"`
}

// edit changes one existing workspace.
func (s *Service) edit(ctx context.Context, by Operator, workspace string, apply func(*registry.Contents) error) (registry.Result, error) {
	results, err := s.registry.Update(ctx, by.Name, registry.Edit{Workspace: workspace, Apply: apply})
	if err != nil {
		return registry.Result{}, err
	}
	return results[0], nil
}
