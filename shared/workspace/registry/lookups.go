package registry

import (
	"context"
	"slices"

	"github.com/hopgate/hopgate/shared/audit/retention"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/control/approval"
	"github.com/hopgate/hopgate/shared/control/guardrail"
	"github.com/hopgate/hopgate/shared/control/push"
)

// These lookups serve work that no caller is waiting on, and so always read the
// current version.

// Standing returns the settings under which [push.Service] handles an agent's
// notifications, or a refusal if the agent cannot be called.
func (r *Registry) Standing(ctx context.Context, workspace, id string) (push.Standing, error) {
	view, agent, err := r.callable(ctx, workspace, id)
	if err != nil {
		return push.Standing{}, err
	}
	key, err := agent.PinnedKey()
	return push.Standing{
		Settings: view.Push, Screen: view.ScreenFor(&agent), PinnedKey: key, Guarded: len(view.Guardrails.For(id, guardrail.Reply)) > 0,
	}, err
}

func (r *Registry) callable(ctx context.Context, workspace, id string) (*View, Agent, error) {
	view, err := r.View(ctx, workspace)
	if err != nil {
		return nil, Agent{}, err
	} else if view.Suspended() {
		return nil, Agent{}, refusal.WorkspaceSuspended.New("the workspace is suspended")
	}
	agent, err := view.Agent(ctx, id)
	return view, agent, err
}

// Retention returns a workspace's audit retention, for the sealer. A chain that
// has no workspace is kept for ever.
func (r *Registry) Retention(ctx context.Context, workspace string) (retention.Settings, error) {
	view, err := r.refresh(ctx, workspace)
	if view == nil || err != nil {
		return retention.Settings{}, err
	}
	return view.Audit, nil
}

// Callable returns nil if an agent can be called now, for [approval.Service].
func (r *Registry) Callable(ctx context.Context, workspace, id string) error {
	_, _, err := r.callable(ctx, workspace, id)
	return err
}

// Approver returns one of a workspace's approvers, or the zero one, for
// [approval.Service]. With secrets, it also reads a webhook that is stored as
// one.
func (r *Registry) Approver(ctx context.Context, workspace, id string, secrets bool) (found approval.Approver, err error) {
	view, err := r.View(ctx, workspace)
	if err != nil {
		return found, err
	}
	if i := slices.IndexFunc(view.Approval.Approvers, func(a approval.Approver) bool { return a.ID == id }); i >= 0 {
		found = view.Approval.Approvers[i]
	}
	if secrets && found.WebhookEnv != "" {
		found.Webhook, err = view.Secret(ctx, found.WebhookEnv)
	}
	return found, err
}
