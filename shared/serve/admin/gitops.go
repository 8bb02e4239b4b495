package admin

import (
	"context"
	"slices"

	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/protocol/call"
	"github.com/hopgate/hopgate/shared/workspace/registry"
	"github.com/hopgate/hopgate/shared/workspace/trial"
)

// Operations on a workspace's configuration as a whole. Plan takes an admin
// because it fetches cards and tells whether a secret is the stored one.
var (
	Plan = define("POST", "/plan", admins, (*Service).plan,
		"Show what applying a configuration file would change")
	ExportConfig = define("GET", "/workspaces/{workspace}/config", auditors, (*Service).exportConfig,
		"Get a workspace as a file would declare it, without secrets")
	ShowSettings = define("GET", "/workspaces/{workspace}/settings", auditors, (*Service).showSettings,
		"Show a workspace's policies and settings")
	TryPolicy = define("POST", "/workspaces/{workspace}/policy/try", auditors, (*Service).tryPolicy,
		"Say which rule would decide a hop, and why")
)

func (s *Service) exportConfig(ctx context.Context, _ Operator, in InWorkspace) (registry.Workspace, error) {
	c, err := s.catalog(ctx, in.Workspace)
	if err != nil {
		return registry.Workspace{}, err
	}
	return registry.Workspace{ID: c.Workspace, Settings: c.Settings.Concealed(), Keys: slices.Clone(c.keys), Agents: slices.Clone(c.agents)}, nil
}

// SettingsInfo describes what a workspace tells the controls.
type SettingsInfo struct {
	WorkspaceInfo
	Settings registry.Settings `json:"settings"`
}

func (s *Service) showSettings(ctx context.Context, _ Operator, in InWorkspace) (SettingsInfo, error) {
	view, err := s.registry.View(ctx, in.Workspace)
	if err != nil {
		return SettingsInfo{}, err
	}
	return SettingsInfo{describeWorkspace(view), view.Concealed()}, nil
}

func (s *Service) showSkills(ctx context.Context, _ Operator, in Named) (call.Offer, error) {
	view, err := s.registry.View(ctx, in.Workspace)
	if err != nil {
		return call.Offer{}, err
	}
	return s.pipeline.Offer(ctx, view, in.ID, "", ""), nil
}

// A Trial is a call to try the rules on.
type Trial struct {
	Workspace string `json:"workspace"`
	trial.Call
}

func (s *Service) tryPolicy(ctx context.Context, by Operator, in Trial) (verdict trial.Verdict, err error) {
	workspace, err := s.exportConfig(ctx, by, InWorkspace{in.Workspace})
	if err != nil {
		return verdict, err
	}
	bench, err := trial.New(workspace, func(agent string) call.Offer {
		offer, _ := s.showSkills(ctx, by, Named{in.Workspace, agent}) // an agent that is not there has none that are known
		return offer
	})
	if err != nil {
		return verdict, err
	}
	if verdict, err = bench.Try(in.Call); err != nil {
		return verdict, refusal.InvalidParams.New("%v", err).Because(err)
	}
	return verdict, nil
}
