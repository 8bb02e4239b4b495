package main

import (
	"strconv"

	"github.com/spf13/cobra"

	"github.com/hopgate/hopgate/shared/serve/admin"
	"github.com/hopgate/hopgate/shared/workspace/registry"
)

func workspacesCommand() *cobra.Command {
	show := table("No workspaces yet. Create one with `hopgate apply FILE`.", "ID\tVERSION\tSTATUS", func(w admin.WorkspaceInfo) []string {
		status := registry.Active
		if w.Suspended {
			status = registry.Suspended
		}
		return []string{w.ID, strconv.FormatInt(w.Version, 10), string(status)}
	})
	return noun("workspaces", "List, suspend and resume workspaces",
		globalVerb("list", "List the workspaces", listingAll(admin.ListWorkspaces, show)),
		verb("suspend", "Refuse every call of a workspace", onWorkspace(admin.SuspendWorkspace, showResult)),
		verb("resume", "Lift a workspace's suspension", onWorkspace(admin.ResumeWorkspace, showResult)),
	)
}
