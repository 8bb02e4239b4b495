package admin

import (
	"context"

	"github.com/hopgate/hopgate/shared/workspace/registry"
)

// WorkspaceInfo describes a workspace.
type WorkspaceInfo struct {
	ID        string `json:"id"`
	Version   int64  `json:"version"`
	Suspended bool   `json:"suspended"`
}

func describeWorkspace(view *registry.View) WorkspaceInfo {
	return WorkspaceInfo{view.Workspace, view.Version(), view.Suspended()}
}

func (s *Service) listWorkspaces(ctx context.Context, by Operator, in Paging) (Page[WorkspaceInfo], error) {
	visible := func(id string) bool { return members.MetBy(by, id) }
	views, err := fill(in.Limit, s.registry.WorkspacesFrom(ctx, in.From, visible), func(view *registry.View) string {
		return view.Workspace
	})
	return describePage(views, describeWorkspace), err
}

func setWorkspaceSuspended(suspended bool) func(*Service, context.Context, Operator, InWorkspace) (registry.Result, error) {
	return func(s *Service, ctx context.Context, by Operator, in InWorkspace) (registry.Result, error) {
		return s.edit(ctx, by, in.Workspace, func(c *registry.Contents) error {
			c.Suspended = suspended
			return nil
		})
	}
}
