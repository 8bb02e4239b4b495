package hop

import (
	"context"
	"net/http"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/control/session"
	"github.com/hopgate/hopgate/shared/port/store"
)

func (h *Hop) session() session.Session {
	return session.Session{Workspace: h.caller.Workspace, ID: h.event.SessionID, Settings: h.caller.Sessions}
}

func (h *Hop) checkSession(ctx context.Context) error {
	if h.event.SessionID == "" || !h.request.Op.CarriesMessage() || h.prior != nil {
		return nil
	}
	if h.deferred != nil { // it took its turn when it was sent
		probe := h.session().Probe()
		h.ask(func() error { return probe.Verdict(h.began) }, probe.Op())
		return nil
	}
	step := session.Hop{ID: h.ID, Agent: h.agent.ID, Skill: h.event.Skill, Chain: h.step.Incoming()}
	if h.hold != nil {
		step.Chain = h.hold.sameness.Partition
	}
	turn := h.session().Enter(step, h.began)
	h.turn = turn
	h.ask(func() error {
		err := turn.Verdict()
		_ = h.send(ctx, turn.Overdue()) // the next hop tries again
		if h.event.LoopPattern = turn.Pattern; turn.Pattern != "" {
			h.notes = append(h.notes, audit.LoopDetected)
		}
		return err
	}, turn.Op())
	return nil
}

// closeTurn returns the session's writes that travel with the outcome. A caller
// that retries when it is told to is not in a loop.
func (h *Hop) closeTurn(refused *refusal.Error) []store.Op {
	if h.turn == nil {
		return nil
	}
	if h.unsent(refused) || !h.reached && h.event.Status == http.StatusTooManyRequests {
		h.turn.Withdraw(h.event.Time)
	}
	return h.turn.After()
}
