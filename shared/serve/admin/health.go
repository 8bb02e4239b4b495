package admin

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/port/store"
	"github.com/hopgate/hopgate/shared/protocol/card"
	"github.com/hopgate/hopgate/shared/protocol/mcp"
	"github.com/hopgate/hopgate/shared/protocol/peer"
	"github.com/hopgate/hopgate/shared/workspace/registry"
)

// A Checkup is the result of an agent's latest check.
type Checkup struct {
	card.Health
	Checked time.Time `json:"checked"`
}

// checkupLifetime also clears away the checkups of deleted agents.
const checkupLifetime = 30 * 24 * time.Hour

// checkupKey changes with the agent and its credential, so that a result is
// never shown for settings that were not checked.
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
	check := s.pipeline.Cards.Check
	if agent.IsMCP() {
		check = s.checkServer
	}
	health := check(ctx, target)
	value, err := json.Marshal(Checkup{health, time.Now().UTC()}, jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return health, err
	}
	return health, s.pipeline.Store.Do(ctx, &store.Put{Key: checkupKey(c, in.ID), Value: value, Expires: time.Now().Add(checkupLifetime)})
}

// checkServer shakes hands with a tool server. One that takes its users' own tokens
// can only be asked without any, so it is healthy if it asks for one.
func (s *Service) checkServer(ctx context.Context, server card.Agent) (h card.Health) {
	ctx, cancel := context.WithTimeout(ctx, 2*defaults.CardTimeout)
	defer cancel()
	start, delegated := time.Now(), server.Auth.Mode == peer.Delegated
	if server.Auth.Mode = peer.Stored; delegated && server.Auth.Scheme != peer.MutualTLS {
		server.Auth = peer.Auth{CA: server.Auth.CA}
	}
	var err error
	h.Protocol, err = mcp.Probe{
		Peers: s.pipeline.Peers, Target: server.Target, Endpoint: server.Endpoint, MaxBytes: server.MaxBytes,
	}.Run(ctx)
	h.Protocol, h.LatencyMillis = cmp.Or(h.Protocol, mcp.Protocol), float64(time.Since(start).Microseconds())/1000
	if h.Healthy = err == nil || delegated && errors.Is(err, refusal.PeerAuthFailed) && errors.Is(err, peer.ErrNotTaken); !h.Healthy {
		h.Problem = err.Error()
	}
	return h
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
