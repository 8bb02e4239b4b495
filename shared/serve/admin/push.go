package admin

import (
	"context"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/control/push"
)

// The operations on push notifications.
var (
	ListDeadLetters = define("GET", "/workspaces/{workspace}/push/dead-letters", auditors, (*Service).listDeadLetters,
		"List the notifications that could not be delivered, oldest first")
	ListBacklogs = define("GET", "/workspaces/{workspace}/push/backlog", auditors, (*Service).listBacklogs,
		"List the tasks whose notifications are still waiting for a webhook")
	ReplayDeadLetter = define("POST", "/workspaces/{workspace}/push/dead-letters/{id}/replay", admins, (*Service).replayDeadLetter,
		"Give a dead letter another day of tries")
	PushSecret = define("POST", "/workspaces/{workspace}/keys/{id}/push-secret", admins, (*Service).pushSecret,
		"Show the secret that verifies the notifications sent to a key's webhooks")
)

func (s *Service) listDeadLetters(ctx context.Context, _ Operator, in Paged) (page Page[push.DeadLetter], err error) {
	if _, err := s.registry.View(ctx, in.Workspace); err != nil {
		return page, err
	}
	if page.Items, page.Next, err = s.pipeline.Push.DeadLetters(ctx, in.Workspace, in.From); err != nil {
		return page, err
	}
	return page.shorten(in.Limit, func(l push.DeadLetter) string { return l.ID })
}

func (s *Service) listBacklogs(ctx context.Context, _ Operator, in Paged) (page Page[push.Backlog], err error) {
	if _, err := s.registry.View(ctx, in.Workspace); err != nil {
		return page, err
	}
	if page.Items, page.Next, err = s.pipeline.Push.Backlogs(ctx, in.Workspace, in.From); err != nil {
		return page, err
	}
	return page.shorten(in.Limit, func(b push.Backlog) string { return b.ID })
}

func (s *Service) replayDeadLetter(ctx context.Context, by Operator, in Named) (Named, error) {
	if _, err := s.registry.View(ctx, in.Workspace); err != nil {
		return in, err
	}
	return in, s.pipeline.Push.Replay(ctx, in.Workspace, in.ID, by.Name)
}

// A SigningSecret verifies Standard Webhooks signatures.
type SigningSecret struct {
	Secret string `json:"secret"`
}

func (s *Service) pushSecret(ctx context.Context, by Operator, in Named) (SigningSecret, error) {
	c, err := s.catalog(ctx, in.Workspace)
	if err != nil {
		return SigningSecret{}, err
	}
	key, err := c.key(in.ID)
	if err != nil {
		return SigningSecret{}, err
	}
	event := by.Event(audit.PushSecretShown, in.Workspace)
	event.KeyID = key.ID
	if err := s.pipeline.Store.Do(ctx, audit.Record(event)); err != nil {
		return SigningSecret{}, err
	}
	// Another instance may just have rotated the key, and a receiver must get the new secret.
	if _, err := s.pipeline.Keyring.Status(ctx, push.SigningPurpose); err != nil {
		return SigningSecret{}, err
	}
	secret, err := s.pipeline.Push.Secret(ctx, in.Workspace, key.Identity())
	return SigningSecret{secret.Text()}, err
}
