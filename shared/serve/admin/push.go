package admin

import (
	"context"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/control/push"
)

// The operations on push notifications.
var (
	ListDeadLetters = define("GET", "/workspaces/{workspace}/push/dead-letters", auditors, (*Service).listDeadLetters,
		"List the notifications that could not be delivered, oldest first")
	ListBacklogs = define("GET", "/workspaces/{workspace}/push/backlog", auditors, (*Service).listBacklogs,
		"List the tasks whose notifications are still waiting for a webhook")
	ReplayDeadLetter = define("POST", "/workspaces/{workspace}/push/dead-letters/{id}/replay", admins, (*Service).replayDeadLetter,
		"Give a dead letter another day of tries, and say what came of the first")
	ReplayDeadLetters = define("POST", "/workspaces/{workspace}/push/dead-letters/replay", admins, (*Service).replayDeadLetters,
		"Replay up to 100 dead letters, each task's in order")
	ShowLetters = define("POST", "/workspaces/{workspace}/push/dead-letters/show", auditors, (*Service).showLetters,
		"Say where dead letters stand, for a day after they were replayed or discarded")
	DiscardDeadLetters = define("POST", "/workspaces/{workspace}/push/dead-letters/discard", admins, (*Service).discardDeadLetters,
		"Drop up to 100 dead letters for good")
	PushSecret = define("POST", "/workspaces/{workspace}/keys/{id}/push-secret", admins, (*Service).pushSecret,
		"Show the secret that verifies the notifications sent to a key's webhooks")
)

// A LetterSearch selects undelivered notifications.
type LetterSearch struct {
	Paged
	push.Filter
}

// letterFilter takes a task's ID as its agent gave it, or as lists show it.
func (s *Service) letterFilter(ctx context.Context, in LetterSearch) (_ push.Filter, err error) {
	if _, err = s.registry.View(ctx, in.Workspace); err == nil && in.Task != "" {
		in.Task, err = s.pipeline.Screen.Identifier(ctx, in.Workspace, in.Task)
	}
	return in.Filter, err
}

func (s *Service) listDeadLetters(ctx context.Context, _ Operator, in LetterSearch) (page Page[push.DeadLetter], err error) {
	filter, err := s.letterFilter(ctx, in)
	if err != nil {
		return page, err
	}
	if page.Items, page.Next, err = s.pipeline.Push.DeadLetters(ctx, in.Workspace, filter, in.From); err != nil {
		return page, err
	}
	return page.shorten(in.Limit, func(l push.DeadLetter) string { return l.ID })
}

func (s *Service) listBacklogs(ctx context.Context, _ Operator, in LetterSearch) (page Page[push.Backlog], err error) {
	filter, err := s.letterFilter(ctx, in)
	if err != nil {
		return page, err
	}
	if page.Items, page.Next, err = s.pipeline.Push.Backlogs(ctx, in.Workspace, filter, in.From); err != nil {
		return page, err
	}
	return page.shorten(in.Limit, func(b push.Backlog) string { return b.ID })
}

// A Replayed letter is one dead letter's fate.
type Replayed struct {
	Workspace string `json:"workspace"`
	push.Fate
}

func (s *Service) replayDeadLetter(ctx context.Context, by Operator, in Named) (Replayed, error) {
	if _, err := s.registry.View(ctx, in.Workspace); err != nil {
		return Replayed{}, err
	}
	fate, err := s.pipeline.Push.Replay(ctx, in.Workspace, in.ID, by.Name)
	return Replayed{in.Workspace, fate}, err
}

// Letters names some of a workspace's dead letters.
type Letters struct {
	Workspace string   `json:"workspace"`
	IDs       []string `json:"ids"`
}

func (s *Service) checkLetters(ctx context.Context, in Letters) error {
	if len(in.IDs) == 0 || len(in.IDs) > defaults.MaxPageSize {
		return refusal.InvalidParams.New("choose from 1 to %d dead letters", defaults.MaxPageSize)
	}
	_, err := s.registry.View(ctx, in.Workspace)
	return err
}

func (s *Service) showLetters(ctx context.Context, _ Operator, in Letters) (fates Page[push.Fate], err error) {
	if err = s.checkLetters(ctx, in); err == nil {
		fates.Items, err = s.pipeline.Push.Fates(ctx, in.Workspace, in.IDs)
	}
	return fates, err
}

func (s *Service) replayDeadLetters(ctx context.Context, by Operator, in Letters) (fates Page[push.Fate], err error) {
	if err = s.checkLetters(ctx, in); err == nil {
		fates.Items, err = s.pipeline.Push.ReplayAll(ctx, in.Workspace, in.IDs, by.Name)
	}
	return fates, err
}

func (s *Service) discardDeadLetters(ctx context.Context, by Operator, in Letters) (fates Page[push.Fate], err error) {
	if err = s.checkLetters(ctx, in); err == nil {
		fates.Items, err = s.pipeline.Push.Discard(ctx, in.Workspace, in.IDs, by.Name)
	}
	return fates, err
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
