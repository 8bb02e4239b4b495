package admin

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/base/visible"
	"github.com/hopgate/hopgate/shared/control/pin"
	"github.com/hopgate/hopgate/shared/workspace/registry"
)

// Operations on the tools that MCP servers have listed. A tool goes by the digest of its
// latest definition, so what an operator accepts is what they were shown.
var (
	ListTools = define("GET", "/workspaces/{workspace}/agents/{id}/tools", auditors, (*Service).listTools,
		"List the tools that a server has listed to its callers")
	ShowTool = define("GET", "/workspaces/{workspace}/agents/{id}/tools/{digest}", auditors, (*Service).showTool,
		"Show a tool's definition, and how it differs from the accepted one before it")
	AcceptTool = define("POST", "/workspaces/{workspace}/agents/{id}/tools/{digest}/accept", admins, (*Service).acceptTool,
		"Accept a tool's latest definition")
	ListWithheld = define("GET", "/workspaces/{workspace}/tools/withheld", auditors, (*Service).listWithheld,
		"List the active servers that have withheld tools")
)

// A NamedTool is the input of an operation on one definition of a server's tool.
type NamedTool struct {
	Named
	Digest string `json:"digest"`
}

// ToolInfo describes a tool. Characters that nobody could see are spelt out in its name.
type ToolInfo struct {
	Name     string    `json:"name"` // empty if it was not fit to keep
	Digest   string    `json:"digest"`
	Previous string    `json:"previous,omitzero"`
	Since    time.Time `json:"since"` // when that definition was first listed
	Withheld bool      `json:"withheld"`
}

// ToolDetail is a tool and its definition, as JSON text with PII masked and invisible characters spelt out.
type ToolDetail struct {
	ToolInfo
	Server      string           `json:"server"`
	Definition  string           `json:"definition,omitzero"` // absent if it could not be kept
	Compared    bool             `json:"compared"`            // with an accepted definition before it
	Differences []pin.Difference `json:"differences"`
}

// Withholding says how many of a server's tools wait for an operator.
type Withholding struct {
	Server string `json:"server"`
	Tools  int    `json:"tools"`
}

func describeTool(server pin.Server, t *pin.Tool) ToolInfo {
	return ToolInfo{visible.Text(t.Name), t.Digest, t.Previous, t.Since.UTC(), server.Pinned && !t.IsAccepted()}
}

func (s *Service) toolsOf(ctx context.Context, in Named) (server pin.Server, _ []*pin.Tool, _ error) {
	c, err := s.catalog(ctx, in.Workspace)
	if err != nil {
		return server, nil, err
	}
	agent, err := findAgent(c.Contents, in.ID)
	if err != nil {
		return server, nil, err
	} else if !agent.IsMCP() {
		return server, nil, refusal.NotFound.New("%s is an A2A agent, so it has no tools", in.ID)
	}
	server = s.pipeline.Tools(in.Workspace, &agent)
	tools, err := server.Tools(ctx)
	return server, tools, err
}

func (s *Service) listTools(ctx context.Context, _ Operator, in Named) (infos []ToolInfo, _ error) {
	server, tools, err := s.toolsOf(ctx, in)
	for _, t := range tools {
		infos = append(infos, describeTool(server, t))
	}
	return infos, err
}

func (s *Service) showTool(ctx context.Context, _ Operator, in NamedTool) (ToolDetail, error) {
	server, tools, err := s.toolsOf(ctx, in.Named)
	if err != nil {
		return ToolDetail{}, err
	}
	i := slices.IndexFunc(tools, func(t *pin.Tool) bool { return t.Digest == in.Digest })
	if i < 0 {
		return ToolDetail{}, notListed(pin.ErrNotListed)
	}
	change, err := server.Change(ctx, tools[i])
	return ToolDetail{
		ToolInfo: describeTool(server, tools[i]), Server: in.ID, Definition: pin.Show(change.After),
		Compared: !change.Before.IsZero() && !change.After.IsZero(), Differences: change.Differences(),
	}, notListed(err)
}

func (s *Service) acceptTool(ctx context.Context, by Operator, in NamedTool) (ToolInfo, error) {
	server, _, err := s.toolsOf(ctx, in.Named)
	if err != nil {
		return ToolInfo{}, err
	}
	event := audit.Event{Time: time.Now()}
	event.Operator = by.Name
	tool, err := server.Accept(ctx, in.Digest, event)
	if err != nil {
		return ToolInfo{}, notListed(err)
	}
	return describeTool(server, tool), nil
}

func notListed(err error) error {
	if errors.Is(err, pin.ErrNotListed) {
		return refusal.NotFound.New("%v", err)
	}
	return err
}

func (s *Service) listWithheld(ctx context.Context, _ Operator, in InWorkspace) (found []Withholding, _ error) {
	c, err := s.catalog(ctx, in.Workspace)
	if err != nil {
		return nil, err
	}
	var servers []AgentInfo
	for _, agent := range c.agents {
		if agent.PinTools && c.StatusOf(agent) == registry.Active {
			servers = append(servers, AgentInfo{Agent: agent})
		}
	}
	s.addWithheld(ctx, in.Workspace, servers)
	for _, server := range servers {
		if server.WithheldTools > 0 {
			found = append(found, Withholding{server.ID, server.WithheldTools})
		}
	}
	return found, nil
}

// addWithheld counts the pinned servers' withheld tools. Agents are listed even if
// that fails, since an operator may be about to suspend one.
func (s *Service) addWithheld(ctx context.Context, workspace string, agents []AgentInfo) {
	var reads errgroup.Group
	reads.SetLimit(16)
	for i := range agents {
		if a := &agents[i]; a.PinTools {
			reads.Go(func() error {
				tools, err := s.pipeline.Tools(workspace, &a.Agent).Tools(ctx)
				a.WithheldTools = len(slices.DeleteFunc(tools, (*pin.Tool).IsAccepted))
				return err
			})
		}
	}
	if err := reads.Wait(); err != nil {
		slog.WarnContext(ctx, "servers are listed without a look at their tools", "workspace", workspace, "cause", err)
	}
}
