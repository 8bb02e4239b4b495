package admin

import (
	"context"
	"errors"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/control/screen"
)

// revealToken gives the value out only once the event that says so is durable.
func (s *Service) revealToken(ctx context.Context, by Operator, in Named) (screen.Entry, error) {
	return s.findToken(ctx, by, in, audit.TokenRevealed)
}

// Erased names a token that no longer stands for anything.
type Erased struct {
	Token string `json:"token"`
}

func (s *Service) eraseToken(ctx context.Context, by Operator, in Named) (Erased, error) {
	entry, err := s.findToken(ctx, by, in, audit.TokenErased)
	if err != nil {
		return Erased{}, err
	}
	ops, err := screen.Erase(in.Workspace, in.ID)
	if err != nil {
		return Erased{}, err
	}
	return Erased{entry.Token}, s.pipeline.Store.Do(ctx, ops...)
}

// findToken looks a token up and records what is about to be done with it.
func (s *Service) findToken(ctx context.Context, by Operator, in Named, kind audit.Type) (screen.Entry, error) {
	if _, err := s.registry.View(ctx, in.Workspace); err != nil {
		return screen.Entry{}, err
	}
	entry, err := s.pipeline.Screen.Reveal(ctx, in.Workspace, in.ID)
	if errors.Is(err, screen.ErrNoToken) {
		return screen.Entry{}, refusal.NotFound.New("%v", err)
	} else if err != nil {
		return screen.Entry{}, err
	}
	event := by.Event(kind, in.Workspace)
	event.PIIToken = entry.Token
	if err := s.pipeline.Store.Do(ctx, audit.Record(event)); err != nil {
		return screen.Entry{}, err
	}
	return entry, nil
}
