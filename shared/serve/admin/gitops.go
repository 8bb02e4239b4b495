package admin

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/hopgate/hopgate/shared/base/field"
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
		"Say what the gateway would do to a hop, and why")
)

func (s *Service) exportConfig(ctx context.Context, _ Operator, in InWorkspace) (registry.Workspace, error) {
	c, err := s.catalog(ctx, in.Workspace)
	if err != nil {
		return registry.Workspace{}, err
	}
	// A file cannot hold a revocation, so a revoked key is written as expired, and stays shut
	// on any deployment. Leaving it out would let its subject in through a wider key.
	keys := slices.Clone(c.keys)
	for i, key := range keys {
		if at, revoked := c.Revoked[key.Hash()]; revoked && !key.Expired(at) {
			keys[i].Expires = at.Truncate(time.Second)
		}
	}
	return registry.Workspace{ID: c.Workspace, Settings: c.Settings.Concealed(), Keys: keys, Agents: slices.Clone(c.agents)}, nil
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
	bench, err := trial.New(workspace, nil)
	if err != nil {
		return verdict, err
	}
	verdict, err = bench.TryOn(func(supposed trial.Supposed) trial.Run { return s.pipeline.Try(ctx, supposed) }, in.Call)
	if _, misdescribed := errors.AsType[*field.Error](err); misdescribed {
		err = refusal.InvalidParams.New("%v", err).Because(err)
	}
	return verdict, err
}
