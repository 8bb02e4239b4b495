package admin

import (
	"context"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/control/delegation"
	"github.com/hopgate/hopgate/shared/control/delegation/ledger"
)

// The operations on delegation trees. A root's ID is the caller's own text, so
// it stays out of paths.
var (
	ListRoots = define("GET", "/workspaces/{workspace}/ledger/roots", auditors, (*Service).listRoots,
		"List delegation trees, newest first")
	ShowTree = define("POST", "/workspaces/{workspace}/ledger/tree", auditors, (*Service).showTree,
		"Show a page of a delegation tree and its rows")
	CancelRoot = define("POST", "/workspaces/{workspace}/ledger/cancel", admins, (*Service).cancelRoot,
		"Refuse a tree's new hops, and cancel its running tasks")
)

// A RootSearch selects trees. A page takes bounded work, so with a filter it can be
// short, or empty, and still have a next.
type RootSearch struct {
	Paged
	ledger.RootFilter
}

func (s *Service) listRoots(ctx context.Context, _ Operator, in RootSearch) (Page[ledger.Summary], error) {
	if _, err := s.registry.View(ctx, in.Workspace); err != nil {
		return Page[ledger.Summary]{}, err
	}
	limit, err := pageSize(in.Limit)
	if err != nil {
		return Page[ledger.Summary]{}, err
	}
	roots, err := s.pipeline.Guard.Ledger.Roots(ctx, in.Workspace, in.RootFilter, in.From, limit)
	return Page[ledger.Summary](roots), err
}

// A TreePage names a page of a delegation tree.
type TreePage struct {
	Workspace string `json:"workspace"`
	ID        string `json:"id"`
	From      string `json:"from,omitzero"` // the previous page's next_cursor
}

func (s *Service) showTree(ctx context.Context, _ Operator, in TreePage) (*ledger.View, error) {
	if _, err := s.registry.View(ctx, in.Workspace); err != nil {
		return nil, err
	}
	root, err := s.pipeline.Root(ctx, in.Workspace, in.ID)
	if err != nil {
		return nil, err
	}
	return s.pipeline.Guard.Ledger.View(ctx, root, ledger.Operator, in.From)
}

func (s *Service) cancelRoot(ctx context.Context, by Operator, in Named) (delegation.CancelResponse, error) {
	view, err := s.registry.View(ctx, in.Workspace)
	if err != nil {
		return delegation.CancelResponse{}, err
	}
	return s.pipeline.CancelRoot(ctx, view, in.ID, ledger.Operator, by.Event(audit.RootCancelled, in.Workspace))
}
