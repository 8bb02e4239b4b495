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
	"github.com/hopgate/hopgate/shared/protocol/jsonrpc"
)

// A Notification is what a peer has posted to a callback. After Receive, its
// taker may act on its News and Accept it, and always calls Finish.
type Notification struct {
	arrival  *arrival // nil if the callback is not known
	standing Standing
	body     rawjson.Value
}

// Receive reads a notification, and checks that it is authentic and about its
// configuration's task. It returns a notification even with an error.
func (s *Service) Receive(ctx context.Context, r *http.Request, token string) (*Notification, error) {
	opened, c, err := s.findCallback(ctx, token)
	if err != nil {
		return new(Notification), err
	}
	n := &Notification{arrival: s.newArrival(c, fromAgent)}
	if !hasToken(r.Header, opened.token()) {
		return n, refusal.PushUnauthenticated.New("the notification does not carry the configuration's token")
	}
	if n.standing, err = s.Directory.Standing(ctx, c.Workspace, c.Agent); err != nil {
		return n, err
	}
	n.body, err = n.arrival.read(ctx, n.standing, r)
	return n, err
}

// News is what a notification says of a task, before it is screened.
type News struct {
	Workspace string
	Hop       audit.Hop // that asked for notifications
	Origin    task.Origin
	Task      string // the peer's ID for it, if that is known
	Body      rawjson.Value
}

// News returns the news in a notification that Receive has passed.
func (n *Notification) News() News {
	c := n.arrival.config
	return News{c.Workspace, c.Hop, c.Origin, c.Task, conceal(n.body)}
}

// Accept screens the notification, and returns once it is delivered or sure to
// be retried.
func (n *Notification) Accept(ctx context.Context) error {
	return n.arrival.admit(ctx, n.standing, n.body)
}

// Finish records the error, if one has stopped the notification. It returns the
// notification's event, and the refusal for its sender.
func (n *Notification) Finish(ctx context.Context, err error) (event *audit.Event, refused *refusal.Error) {
	switch {
	case err == nil:
		return &n.arrival.event, nil
	case n.arrival == nil: // with no workspace, there is no chain to be recorded in
		event, refused = &audit.Event{Type: audit.PushNotification, Time: time.Now()}, refusalOf(err)
	default:
		event, refused = &n.arrival.event, n.arrival.refuse(ctx, err)
	}
	event.Status, event.ErrorCode = refused.Status, refused.Code
	return event, refused
}

// Respond answers a notification's sender.
func Respond(w http.ResponseWriter, refused *refusal.Error) {
	status, body := http.StatusOK, rawjson.EmptyObject
	if refused != nil {
		failure := new(rawjson.Object).Add("code", rawjson.String(refused.Code)).Add("message", rawjson.String(refused.Error()))
		status, body = refused.Status, body.With(failure.Value(), "error")
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = io.WriteString(w, body.String()) // a sender that has gone sends again
}

// Workspace returns the workspace of the callback with the given token, or "" if
// that cannot be told.
func (s *Service) Workspace(ctx context.Context, token string) string {
	if _, c, err := s.findCallback(ctx, token); err == nil {
		return c.Workspace
	}
	return ""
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

func (a *arrival) read(ctx context.Context, standing Standing, r *http.Request) (body rawjson.Value, err error) {
	data, err := readBody(r, standing.Settings.bodyLimit())
	if err != nil {
		return body, err
	}
	a.event.RequestBytes = len(data)
	if body, err = jsonrpc.Parse(data); err != nil {
		return body, err
	}
	taskID, err := taskOf(body)
	if err != nil {
		return body, err
	}
	if standing.PinnedKey != nil {
		if problem := checkSigned(r.Header, standing.PinnedKey, data, taskID, time.Now()); problem != "" {
			return body, refusal.PushUnauthenticated.New("the agent's key is pinned, and %s", problem)
		}
	}
	return body, a.bind(ctx, taskID, a2a.EventOf(body).ContextID())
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
func (a *arrival) bind(ctx context.Context, taskID, contextID string) (err error) {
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
			if err := a.claim(ctx, taskID, contextID); err != nil {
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
func (a *arrival) claim(ctx context.Context, taskID, contextID string) error {
	c := a.config
	caller := task.Caller{Workspace: c.Workspace, Agent: c.Agent, Identity: c.Caller}
	if err := a.Store.Do(ctx, caller.ClaimBoth(taskID, contextID, c.Origin, time.Now())...); err != nil {
		return err
	}
	lookup := caller.Lookup("", taskID)
	if err := a.Store.Do(ctx, lookup.Ops()...); err != nil {
		return err
	}
	if _, ok := caller.Find(lookup, taskID); !ok {
		return errWrongTask()
	}
	return nil
}
