package push

import (
	"context"
	"encoding/hex"
	"errors"
	"net/http"
	"time"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/control/screen"
	"github.com/hopgate/hopgate/shared/control/task"
	"github.com/hopgate/hopgate/shared/port/store"
	"github.com/hopgate/hopgate/shared/protocol/a2a"
)

// Operation is what a notification's hop is recorded as.
const Operation = "push/notification"

// Where a notification comes from.
const (
	fromAgent   = "agent"
	fromGateway = "gateway"
)

// An arrival is one notification on its way into a queue.
type arrival struct {
	*Service
	config *config
	event  audit.Event // the outcome so far
}

func (s *Service) newArrival(c *config, origin string) *arrival {
	now := time.Now()
	id := audit.NewID(now)
	event := audit.Event{Type: audit.PushNotification, Time: now, Workspace: c.Workspace, Hop: c.Hop}
	event.HopID, event.Operation, event.Protocol, event.Status = id, Operation, string(c.Version), http.StatusOK
	event.NotificationID, event.ConfigHopID, event.PushOrigin = id, c.Hop.HopID, origin
	return &arrival{s, c, event}
}

// admit makes a notification fit for the caller, and queues it.
func (a *arrival) admit(ctx context.Context, standing Standing, body rawjson.Value) (err error) {
	c := a.config
	if a.event.TaskID, err = a.Screen.Identifier(ctx, c.Workspace, c.shownTask()); err != nil {
		return err
	}
	key, err := a.Depot.Keyring.First(ctx, BodyPurpose)
	if err != nil {
		return err
	}
	e := entry{config: c, digest: hex.EncodeToString(key.MAC(c.Callback, body.String())[:16]), recurrence: recurrenceOf(body)}
	if e.body, err = a.govern(ctx, standing, body); err != nil {
		return err
	}
	if a2a.AsksForInput(a2a.EventOf(body).State()) { // the caller's answer is then no repeat
		owner := task.Caller{Workspace: c.Workspace, Agent: c.Agent}
		if err := a.Store.Do(ctx, owner.NoteQuestion(c.shownTask(), time.Now())); err != nil {
			return err
		}
	}
	e.letter = letter{
		ID: a.event.NotificationID, Workspace: c.Workspace, Agent: c.Agent, Caller: c.Caller, Hop: a.event.Hop,
		TaskID: a.event.TaskID, Version: c.Version, Arrived: a.event.Time,
	}
	e.record = a.event
	repeat, err := a.accept(ctx, &e)
	if repeat && err == nil {
		a.event.PushRepeat, a.event.NotificationID = true, ""
		return a.Store.Do(ctx, audit.Record(a.event))
	}
	return err
}

func (a *arrival) govern(ctx context.Context, standing Standing, body rawjson.Value) (rawjson.Value, error) {
	c := a.config
	scope := screen.Scope{Workspace: c.Workspace, Caller: c.Caller, Agent: c.Agent}
	result, err := a.Screen.Notification(ctx, standing.Screen, scope, rename(conceal(body), c.Alias))
	a.event.ResponsePII, a.event.PIIAction, a.event.Unscanned = result.Counts, string(result.Action), result.Unscanned
	if err == nil && standing.Guarded {
		hop := c.Hop
		hop.Target = c.Agent
		a.event.ResponseGuardrails, err = a.Judge(ctx, c.Workspace, hop, &result)
	}
	if err == nil && len(result.Ops) > 0 {
		err = a.Store.Do(ctx, result.Ops...)
	}
	if err != nil {
		return rawjson.Value{}, err
	}
	return inVersion(result.Body, versionOf(body), c.Version)
}

// refuse records why the notification was not accepted, and returns the refusal.
func (a *arrival) refuse(ctx context.Context, err error) *refusal.Error {
	refused := refusalOf(err)
	a.event.Status, a.event.ErrorCode, a.event.Time = refused.Status, refused.Code, time.Now()
	a.event.ErrorDetail = screen.Reason(refused, nil)
	ctx, cancel := store.Detach(ctx)
	defer cancel()
	if err := a.Store.Do(ctx, audit.Record(a.event)); err != nil {
		return refusalOf(errors.Join(refused.Cause, err))
	}
	return refused
}

// refusalOf asks the sender to try again after any failure of the gateway's own.
func refusalOf(err error) *refusal.Error {
	if refused, ok := errors.AsType[*refusal.Error](err); ok && (refused.Cause == nil || refused.Kind == refusal.GuardrailUnavailable) {
		return refused
	}
	return refusal.PushNotAccepted.New("the notification could not be made durable").Because(err)
}
