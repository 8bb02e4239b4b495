package admin

import (
	"context"
	"log/slog"

	"github.com/hopgate/hopgate/shared/audit/search"
	"github.com/hopgate/hopgate/shared/control/delegation"
)

// A DroppedChain says that an agent was sent work and then called out with no
// chain, so that the work's budget, depth and kills did not follow.
type DroppedChain struct {
	search.UnchainedCall
	Advice string `json:"advice"`
}

const (
	adviseForwarding = "have it send back the X-Hopgate-Chain header that came with the work, as the forward package does; " +
		"to refuse such calls, mark its key never-root"
	adviseNaming = "its key speaks for no agent, so it cannot return a chain: " +
		"set the key's agent, and have it send back the X-Hopgate-Chain header"
)

// addDroppedChains reads the sealed chain. Agents are listed even if it cannot be
// read, since an operator may be about to suspend one.
func (s *Service) addDroppedChains(ctx context.Context, c *catalog, agents []AgentInfo) {
	if c.Settings.Delegation.Mode == delegation.Off {
		return
	}
	var ids []string
	var callers []*AgentInfo
	for i, agent := range agents {
		if _, hasKey := c.speakers[agent.ID]; hasKey && !agent.Delegation.IsForeign(c.Settings.Delegation, c.Workspace) {
			ids, callers = append(ids, agent.ID), append(callers, &agents[i])
		}
	}
	calls, err := s.history.Unchained(ctx, c.Workspace, ids)
	if err != nil {
		slog.WarnContext(ctx, "agents are listed without a look at their chains", "workspace", c.Workspace, "cause", err)
		return
	}
	for i, call := range calls {
		if call.Hop == "" {
			continue
		}
		if callers[i].DroppedChain = (DroppedChain{call, adviseForwarding}); !c.speakers[ids[i]] {
			callers[i].DroppedChain.Advice = adviseNaming
		}
	}
}
