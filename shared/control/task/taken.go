package task

import (
	"strings"
	"sync"
	"time"
)

// Taken remembers, for each agent, the latest context that turned out to have an
// owner already. Some agents answer every message in one context, and a claim to it
// from every hop would make its item the busiest in the store. The zero Taken is
// ready for use.
type Taken struct{ latest sync.Map } // agentName → takenContext

type agentName struct{ workspace, agent string }

type takenContext struct {
	id    string
	until time.Time // by the wall clock, which keeps running while Lambda is frozen
}

// Note remembers a context whose claim has met a conflict.
func (t *Taken) Note(c Caller, contextID string, now time.Time) {
	t.latest.Store(agentName{c.Workspace, c.Agent}, takenContext{strings.Clone(contextID), now.Round(0).Add(time.Minute)})
}

// Has reports whether a claim to the context is known to be of no use.
func (t *Taken) Has(c Caller, contextID string, now time.Time) bool {
	stored, _ := t.latest.Load(agentName{c.Workspace, c.Agent})
	latest, _ := stored.(takenContext)
	return latest.id == contextID && now.Before(latest.until)
}
