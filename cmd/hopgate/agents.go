package main

import (
	"cmp"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/hopgate/hopgate/shared/protocol/card"
	"github.com/hopgate/hopgate/shared/serve/admin"
	"github.com/hopgate/hopgate/shared/workspace/config"
	"github.com/hopgate/hopgate/shared/workspace/registry"
)

func agentsCommand() *cobra.Command {
	show := table("No agents yet. Add one with `hopgate agents register CARD-URL`.",
		"ID\tSTATUS\tHEALTH\tTRUST\tPROTOCOL\tAUTH\tENDPOINT\tCHAIN\tCARD MISMATCH", func(a admin.AgentInfo) []string {
			auth := a.Auth.Auth
			if a.Survey.Auth.Scheme != "" {
				auth = a.Survey.Auth
			}
			chain := ""
			if a.DroppedChain.Hop != "" {
				chain = "dropped"
			}
			return []string{
				a.ID, string(a.Status), healthOf(a.Checkup), string(a.Checkup.Trust),
				cmp.Or(string(a.Protocol), "from card"), auth.Presented(), a.Endpoint, chain, a.Survey.Finding,
			}
		})
	return noun("agents", "Register, check and manage agents",
		verb("list", "List a workspace's agents", listing(admin.ListAgents, func(w io.Writer, agents []admin.AgentInfo) {
			show(w, agents)
			showDroppedChains(w, agents)
			showWithheld(w, agents)
		})),
		naming(agentNames, verb("show ID", "Show an agent and its settings", onNamed(admin.ShowAgent, func(w io.Writer, a admin.AgentInfo) {
			show(w, []admin.AgentInfo{a})
			settings, _ := config.Encode(a.Declared()) // plain data
			fmt.Fprintf(w, "\n%s", settings)
			showDroppedChains(w, []admin.AgentInfo{a})
			showWithheld(w, []admin.AgentInfo{a})
		}))),
		registerAgentCommand(),
		naming(agentNames, verb("check ID", "Call an agent as a hop would; exit 1 if it is not healthy", checkAgent)),
		naming(agentNames, verb("disable ID", "Set an agent's status to disabled", onNamed(admin.DisableAgent, showSaved))),
		naming(agentNames, verb("enable ID", "Set an agent's status to active", onNamed(admin.EnableAgent, showSaved))),
		naming(agentNames, verb("suspend ID", "Refuse every call to an agent, whatever files are applied",
			onNamed(admin.SuspendAgent, showResult))),
		naming(agentNames, verb("resume ID", "Lift an agent's suspension", onNamed(admin.ResumeAgent, showResult))),
		naming(agentNames, verb("delete ID", "Remove an agent and its stored credential", onNamed(admin.DeleteAgent, showResult))),
	)
}

func showDroppedChains(w io.Writer, agents []admin.AgentInfo) {
	for _, a := range agents {
		if d := a.DroppedChain; d.Hop != "" {
			fmt.Fprintf(w, "\n%s was sent work and then called %s with no chain (hop %s), "+
				"so that work's budget and limits did not follow.\nWhat to do: %s.\n",
				a.ID, inert(d.Target, ""), inert(d.Hop, ""), inert(d.Advice, ""))
		}
	}
}

func showWithheld(w io.Writer, agents []admin.AgentInfo) {
	for _, a := range agents {
		if a.WithheldTools > 0 {
			fmt.Fprintf(w, "\n%s has tools that are withheld until you accept them: %d. See `hopgate tools list %[1]s`.\n",
				a.ID, a.WithheldTools)
		}
	}
}

func healthOf(c admin.Checkup) string {
	switch {
	case c.Checked.IsZero():
		return "not checked"
	case c.Healthy:
		return "healthy"
	}
	return "unhealthy"
}

func registerAgentCommand() *cobra.Command {
	var r admin.Registration
	cmd := verb("register URL", "Register an agent from its Agent Card's URL, or a tool server from its endpoint",
		func(cmd *cobra.Command, in admin.Named) error {
			r.Workspace, r.CardURL, r.Credential = in.Workspace, in.ID, os.Getenv(r.Auth.CredentialEnv)
			if r.Protocol == registry.MCP {
				r.CardURL, r.Endpoint = "", cmp.Or(r.Endpoint, in.ID)
			}
			if r.Auth.CredentialEnv != "" && r.Credential == "" {
				return fmt.Errorf("the variable %s is empty or not set; export it and try again", r.Auth.CredentialEnv)
			}
			return run(cmd, admin.RegisterAgent, r, showSaved)
		})
	cmd.Aliases = []string{"add"}
	cmd.Flags().Func("protocol", "mcp for a tool server, or a version of A2A (default from the card)", func(text string) error {
		return r.Protocol.UnmarshalText([]byte(text))
	})
	cmd.Flags().BoolVar(&r.PinTools, "pin-tools", false, "withhold a tool server's new or changed tools until they are accepted")
	cmd.Flags().StringVar(&r.ID, "id", "", "the agent's ID (default from the card's name)")
	cmd.Flags().StringVar(&r.Endpoint, "endpoint", "", "where the agent takes calls (default from the card)")
	cmd.Flags().StringVar(&r.Auth.CredentialEnv, "credential-env", "", "the variable that holds the agent's credential")
	cmd.Flags().Func("scheme", "how to present the credential (default from the card)", func(text string) error {
		return r.Auth.Scheme.UnmarshalText([]byte(text))
	})
	return cmd
}

func showSaved(w io.Writer, saved admin.SavedAgent) {
	showResult(w, saved.Result)
	showWarnings(w, saved.Warnings)
}

func checkAgent(cmd *cobra.Command, in admin.Named) error {
	health, err := request(cmd, admin.CheckAgent, in)
	if err == nil {
		err = output(cmd, health, showHealth)
	}
	if err == nil && !health.Healthy {
		return fmt.Errorf("%s is not healthy: %s", in.ID, health.Problem)
	}
	return err
}

func showHealth(w io.Writer, h card.Health) {
	row(w, "healthy", fmt.Sprintf("%t (%.0f ms)", h.Healthy, h.LatencyMillis))
	if h.Protocol != "" {
		row(w, "protocol", h.Protocol)
		return
	}
	row(w, "interface", fmt.Sprintf("%s %s %s", h.Interface.Version, h.Interface.Binding, h.Interface.URL))
	row(w, "card", cmp.Or(h.CardProblem, string(h.Trust)))
	if h.AuthFinding != "" {
		row(w, "card mismatch", h.AuthFinding)
	}
}
