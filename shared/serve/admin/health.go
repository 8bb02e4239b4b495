package admin

import (
	"context"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/hopgate/hopgate/shared/port/store"
	"github.com/hopgate/hopgate/shared/protocol/card"
	"github.com/hopgate/hopgate/shared/workspace/registry"
)

// A Checkup is the result of an agent's latest check.
type Checkup struct {
	card.Health
	Checked time.Time `json:"checked"`
}

// checkupLifetime also clears away the checkups of deleted agents.
const checkupLifetime = 30 * 24 * time.Hour

// checkupKey changes with the agent and its credential, so that no badge
// outlives the settings that earned it.
func checkupKey(c *catalog, id string) store.Key {
	return registry.Space.Key("health#"+c.Workspace, id+"#"+c.AgentDigest(id))
}

func (s *Service) checkAgent(ctx context.Context, _ Operator, in Named) (card.Health, error) {
	c, err := s.catalog(ctx, in.Workspace)
	if err != nil {
		return card.Health{}, err
	}
	agent, err := c.view.Agent(ctx, in.ID)
	if err != nil {
		return card.Health{}, err
	}
	target, err := s.pipeline.Peer(ctx, c.view, agent)
	if err != nil {
		return card.Health{}, err
	}
	health := s.pipeline.Cards.Check(ctx, target)
	value, err := json.Marshal(Checkup{health, time.Now().UTC()}, jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return health, err
	}
	return health, s.pipeline.Store.Do(ctx, &store.Put{Key: checkupKey(c, in.ID), Value: value, Expires: time.Now().Add(checkupLifetime)})
}

// addCheckups reads those of all the agents in one round trip.
func (s *Service) addCheckups(ctx context.Context, c *catalog, agents []AgentInfo) error {
	ops := make([]store.Op, len(agents))
	for i, agent := range agents {
		ops[i] = &store.Get{Key: checkupKey(c, agent.ID)}
	}
	if err := s.pipeline.Store.Do(ctx, ops...); err != nil {
		return err
	}
	for i, op := range ops {
		if get := op.(*store.Get); get.Found {
			if err := json.Unmarshal(get.Item.Value, &agents[i].Checkup); err != nil {
				return err
			}
		}
	}
	return nil
}
