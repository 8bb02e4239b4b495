package admin

import (
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/serve/operator"
	"github.com/hopgate/hopgate/shared/workspace/registry"
)

// mayDeclare keeps a workspace's own admin from taking more of the deployment:
// another workspace, or higher limits on the calls that share its capacity.
func mayDeclare(by Operator, declared registry.Workspace, stored *registry.Contents) error {
	if admins.MetBy(by, operator.Everywhere) {
		return nil
	} else if stored.Version == 0 {
		return refusal.OperatorForbidden.New("creating the workspace %q takes the admin role in every workspace", declared.ID)
	}
	for name, limit := range map[string]func(registry.Limits) int{
		"max-open-calls": registry.Limits.OpenCalls, "max-plain-calls": registry.Limits.PlainCalls,
	} {
		if most := max(limit(registry.Limits{}), limit(stored.Settings.Limits)); limit(declared.Limits) > most {
			return refusal.OperatorForbidden.New("raising limits.%s of %q above %d takes the admin role in every workspace",
				name, declared.ID, most)
		}
	}
	return nil
}
