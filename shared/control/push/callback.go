package push

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/control/task"
	"github.com/hopgate/hopgate/shared/port/store"
	"github.com/hopgate/hopgate/shared/protocol/a2a"
)

// acceptTimeout bounds the work on a notification, which outlasts its sender.
const acceptTimeout = 25 * time.Second

// ServeHTTP is the callback, to be served at [Route]. It answers 200 once the
// notification is delivered or sure to be retried.
func (s *Service) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(r.Context()), acceptTimeout)
	defer cancel()
	opened, c, err := s.findCallback(ctx, r.PathValue("token"))
	if err != nil { // with no workspace, there is no chain to be recorded in
		s.respond(ctx, w, &audit.Event{Type: audit.PushNotification, Time: time.Now()}, refusalOf(err))
		return
	}
	a := s.newArrival(c, fromAgent)
	var refused *refusal.Error
	if err := a.receive(ctx, opened, r); err != nil {
		refused = a.refuse(ctx, err)
	}
	s.respond(ctx, w, &a.event, refused)
}

func (s *Service) findCallback(ctx context.Context, path string) (address, *config, error) {
	opened, err := s.openAddress(ctx, path)
	if err != nil {
		return address{}, nil, err
	}
	c, err := s.loadOne(ctx, opened.callback)
	return opened, c, err
}

func (s *Service) loadOne(ctx context.Context, callback string) (*config, error) {
	configs, err := s.load(ctx, callback)
	if err != nil || len(configs) == 0 {
		return nil, cmp.Or(err, errNoCallback())
	}
	return configs[0], nil
}

func (s *Service) respond(ctx context.Context, w http.ResponseWriter, outcome *audit.Event, refused *refusal.Error) {
	body, cause := rawjson.EmptyObject, error(nil)
	if refused != nil {
		outcome.Status, outcome.ErrorCode, cause = refused.Status, refused.Code, refused.Cause
		failure := new(rawjson.Object).Add("code", rawjson.String(refused.Code)).Add("message", rawjson.String(refused.Error()))
		body = body.With(failure.Value(), "error")
	}
	if s.Observe != nil {
		s.Observe(ctx, outcome, cause)
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(outcome.Status)
	_, _ = io.WriteString(w, body.String()) // a sender that has gone sends again
}

func (a *arrival) receive(ctx context.Context, opened address, r *http.Request) error {
	if !hasToken(r.Header, opened.token()) {
		return refusal.PushUnauthenticated.New("the notification does not carry the configuration's token")
	}
	standing, err := a.Standing(ctx, a.config.Workspace, a.config.Agent)
	if err != nil {
		return err
	}
	data, err := readBody(r, standing.Settings.bodyLimit())
	if err != nil {
		return err
	}
	a.event.RequestBytes = len(data)
	body, err := a2a.ParseJSON(data)
	if err != nil {
		return err
	}
	taskID, err := taskOf(body)
	if err != nil {
		return err
	}
	if standing.PinnedKey != nil {
		if problem := checkSigned(r.Header, standing.PinnedKey, data, taskID, time.Now()); problem != "" {
			return refusal.PushUnauthenticated.New("the agent's key is pinned, and %s", problem)
		}
	}
	if err := a.bind(ctx, taskID); err != nil {
		return err
	}
	if c := a.config; a.Notified != nil {
		if err := a.Notified(ctx, c.Workspace, c.Hop, c.Origin, conceal(body)); err != nil {
			return err
		}
	}
	return a.admit(ctx, standing, body)
}

func readBody(r *http.Request, limit int64) (data []byte, err error) {
	if r.ContentLength <= limit {
		data, err = io.ReadAll(io.LimitReader(r.Body, limit+1))
	}
	if r.ContentLength > limit || int64(len(data)) > limit {
		return nil, refusal.RequestTooLarge.New("a notification can have at most %d bytes", limit)
	}
	if err != nil {
		return nil, refusal.InvalidRequest.New("the body did not arrive whole")
	}
	return data, nil
}

func errWrongTask() error {
	return refusal.PushWrongTask.New("the notification is about a task other than the configuration's")
}

// bind checks the notification's task. One that arrives before the peer's
// answer to the call, or in place of it, does what the answer would have done.
func (a *arrival) bind(ctx context.Context, taskID string) (err error) {
	for {
		c := a.config
		switch {
		case taskID == "": // a message that names no task
			return nil
		case c.Task != "" && c.Task != taskID:
			return errWrongTask()
		case c.Task != "" && c.Enrolled && time.Until(c.item.Expires) > defaults.TaskOwnership/2:
			return nil
		case c.Task == "" && c.Alias == "": // under an alias, the caller never learns the peer's ID
			if err := a.claim(ctx, taskID); err != nil {
				return err
			}
		}
		c.Task = taskID
		saved, listed, err := a.enrol(ctx, c)
		if err != nil {
			return err
		}
		saved.If = store.IfUnchanged(c.item)
		if err = a.Store.Transact(ctx, saved, listed); !errors.Is(err, store.ErrConflict) {
			return err
		}
		if c, err = a.loadOne(ctx, c.Callback); err != nil {
			return err
		}
		a.config = c
	}
}

// claim makes a new task the caller's, who may ask for it as soon as it is notified.
func (a *arrival) claim(ctx context.Context, taskID string) error {
	c := a.config
	caller := task.Caller{Workspace: c.Workspace, Agent: c.Agent, Identity: c.Caller}
	claim := caller.Claim(taskID, c.Origin, time.Now())
	if err := a.Store.Do(ctx, claim); err != nil || !claim.Conflict {
		return err
	}
	lookup := caller.Lookup(taskID)
	if err := a.Store.Do(ctx, lookup.Ops()...); err != nil {
		return err
	}
	if _, ok := lookup.Find(taskID); !ok {
		return errWrongTask()
	}
	return nil
}
