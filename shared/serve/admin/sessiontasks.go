package admin

import (
	"context"
	"time"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/control/session"
	"github.com/hopgate/hopgate/shared/control/task"
)

// The operations on a session's tasks.
var (
	ListSessionTasks = define("POST", "/workspaces/{workspace}/sessions/tasks", auditors, (*Service).listSessionTasks,
		"List a session's tasks that are not known to have ended")
	StopSessionTasks = define("POST", "/workspaces/{workspace}/sessions/stop-tasks", admins, (*Service).stopSessionTasks,
		"Ask a killed session's open tasks to stop")
)

// SessionTasks are a session's tasks that are not known to have ended.
type SessionTasks struct {
	Open    []OpenTask `json:"open_tasks"`
	Stopped int        `json:"stopped_tasks,omitzero"` // by this request
}

// An OpenTask is one of them.
type OpenTask struct {
	Agent   string    `json:"agent"`
	Task    string    `json:"task_id"`
	Hop     string    `json:"hop_id"`
	Began   time.Time `json:"began"`
	Asked   time.Time `json:"asked,omitzero"`   // to stop
	Problem string    `json:"problem,omitzero"` // why it is not known to have
}

// A KilledSession is a session's status, and what its kill did to its tasks.
type KilledSession struct {
	session.Status
	SessionTasks
}

func (s *Service) listSessionTasks(ctx context.Context, _ Operator, in Named) (tasks SessionTasks, err error) {
	target, err := s.session(ctx, in)
	if err == nil {
		tasks.Open, err = s.openTasks(ctx, task.Session{Workspace: in.Workspace, ID: target.ID})
	}
	return tasks, err
}

func (s *Service) openTasks(ctx context.Context, of task.Session) (tasks []OpenTask, _ error) {
	open, err := s.pipeline.OpenTasks(ctx, of)
	for _, t := range open {
		tasks = append(tasks, OpenTask{t.Agent, t.Recorded, t.Hop, t.Began, t.Asked, t.Problem})
	}
	return tasks, err
}

// stopSessionTasks insists on a kill, so that a page from before a release stops no new work.
func (s *Service) stopSessionTasks(ctx context.Context, by Operator, in Named) (KilledSession, error) {
	status, err := s.showSession(ctx, by, in)
	if err != nil {
		return KilledSession{}, err
	} else if !status.Killed {
		return KilledSession{}, refusal.Conflict.New("the session is not killed, so its tasks were left alone")
	}
	event := by.Event(audit.SessionTasksStopped, in.Workspace)
	event.SessionID = status.ID
	if err := s.pipeline.Store.Do(ctx, audit.Record(event)); err != nil {
		return KilledSession{}, err
	}
	return s.stopTasks(ctx, in.Workspace, status)
}

func (s *Service) stopTasks(ctx context.Context, workspace string, status session.Status) (killed KilledSession, err error) {
	killed.Status = status
	of := task.Session{Workspace: workspace, ID: status.ID}
	if killed.Stopped, err = s.pipeline.StopTasks(ctx, of); err == nil {
		killed.Open, err = s.openTasks(ctx, of)
	}
	if err != nil {
		return killed, refusal.StoreUnavailable.New("the session is killed, but its tasks may not all have been asked to stop").Because(err)
	}
	return killed, nil
}
