package admin

import (
	"cmp"
	"context"
	"time"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/control/session"
	"github.com/hopgate/hopgate/shared/port/store"
	"github.com/hopgate/hopgate/shared/protocol/call"
)

func (s *Service) listKilled(ctx context.Context, _ Operator, in Paged) (page Page[session.Status], err error) {
	if _, err := s.registry.View(ctx, in.Workspace); err != nil {
		return page, err
	}
	return fill(in.Limit, session.Killed(ctx, s.pipeline.Store, in.Workspace, in.From),
		func(status session.Status) string { return status.ID })
}

func (s *Service) listSuspected(ctx context.Context, _ Operator, in Paged) (page Page[session.Status], err error) {
	if _, err := s.registry.View(ctx, in.Workspace); err != nil {
		return page, err
	}
	return fill(in.Limit, session.Suspected(ctx, s.pipeline.Store, in.Workspace, in.From),
		func(status session.Status) string { return status.ID })
}

// session takes the ID as the caller sent it, or as audit events show it.
func (s *Service) session(ctx context.Context, in Named) (session.Session, error) {
	if in.ID == "" || !call.IsIdentifier(in.ID) {
		return session.Session{}, refusal.InvalidParams.New("give the session's ID, as its X-Session-Id header has it")
	}
	view, err := s.registry.View(ctx, in.Workspace)
	if err != nil {
		return session.Session{}, err
	}
	id, err := s.pipeline.Screen.Identifier(ctx, in.Workspace, in.ID)
	return session.Session{Workspace: in.Workspace, ID: id, Settings: view.Sessions}, err
}

func (s *Service) showSession(ctx context.Context, _ Operator, in Named) (session.Status, error) {
	target, err := s.session(ctx, in)
	if err != nil {
		return session.Status{}, err
	}
	probe := target.Probe()
	if err := s.pipeline.Store.Do(ctx, probe.Ops()...); err != nil {
		return session.Status{}, err
	}
	return probe.Status(time.Now())
}

func (s *Service) killSession(ctx context.Context, by Operator, in Named) (KilledSession, error) {
	status, err := s.changeSession(ctx, by, in, audit.SessionKilled, session.Session.Kill)
	if err != nil {
		return KilledSession{}, err
	}
	return s.stopTasks(ctx, in.Workspace, status)
}

func (s *Service) releaseSession(ctx context.Context, by Operator, in Named) (session.Status, error) {
	status, err := s.showSession(ctx, by, in)
	if err = cmp.Or(err, checkRevision(ctx, "session", status.Revision)); err != nil {
		return status, err
	}
	return s.changeSession(ctx, by, in, audit.SessionReleased, session.Session.Release)
}

// changeSession records the event first, so that no change goes unaudited.
func (s *Service) changeSession(ctx context.Context, by Operator, in Named, kind audit.Type,
	change func(session.Session, time.Time) ([]store.Op, session.Status),
) (session.Status, error) {
	target, err := s.session(ctx, in)
	if err != nil {
		return session.Status{}, err
	}
	event := by.Event(kind, in.Workspace)
	event.SessionID = target.ID
	if err := s.pipeline.Store.Do(ctx, audit.Record(event)); err != nil {
		return session.Status{}, err
	}
	ops, status := change(target, event.Time)
	return status, s.pipeline.Store.Do(ctx, ops...)
}
