package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/control/policy"
	"github.com/hopgate/hopgate/shared/serve/admin"
	"github.com/hopgate/hopgate/shared/workspace/registry"
	"github.com/hopgate/hopgate/shared/workspace/trial"
)

func policyCommand() *cobra.Command {
	return noun("policy", "Show, try and test a workspace's rules",
		verb("show", "List the rules in force", onWorkspace(admin.ShowSettings, showPolicy)),
		tryPolicyCommand(),
		testPolicyCommand(),
	)
}

func showPolicy(w io.Writer, info admin.SettingsInfo) {
	table("There are no rules.", "ID\tACTION\tSOURCE\tTARGET\tSKILL\tOPERATION\tWHEN", func(r policy.Rule) []string {
		action := string(r.Action)
		if r.Shadow || info.Settings.Shadow {
			action += " (shadow)"
		}
		return []string{r.ID, action, r.Source, r.Target, r.Skill, r.Operation, r.When}
	})(w, info.Settings.Policies)
	fmt.Fprintln(w, "When no rule decides:", cmp.Or(info.Settings.Default, policy.Allow))
}

func tryPolicyCommand() *cobra.Command {
	var hop trial.Call
	cmd := naming(agentNames,
		verb("try TARGET", "Say what the gateway would do to a hop, and why", func(cmd *cobra.Command, in admin.Named) error {
			hop.Target = in.ID
			return run(cmd, admin.TryPolicy, admin.Trial{Workspace: in.Workspace, Call: hop}, showVerdict)
		}))
	cmd.Flags().StringVar(&hop.Source, "source", "", "the calling agent, or the ID of its key")
	cmd.Flags().StringVar(&hop.Key, "key", "", "the ID of the caller's key, in place of --source")
	cmd.Flags().StringVar(&hop.Skill, "skill", "", "the skill that the message names, or the tool, prompt or resource")
	cmd.Flags().StringVar(&hop.Operation, "operation", "",
		"the A2A 0.3 or MCP method, or delegation/admit (default message/send, or tools/call)")
	cmd.Flags().StringVar(&hop.Session, "session", "", "the session's ID")
	cmd.Flags().StringVar(&hop.Text, "text", "", "the message's text")
	jsonFlag(cmd, &hop.Data, "data", "a data part, a list of them, or a tool's arguments, as JSON")
	jsonFlag(cmd, &hop.Metadata, "metadata", "the message's metadata, as JSON")
	cmd.Flags().StringVar(&hop.User.Subject, "user", "", "the subject of the person whom the hop is for")
	cmd.Flags().StringVar(&hop.User.Issuer, "issuer", "", "that person's issuer (default the first with users)")
	jsonFlag(cmd, &hop.User.Claims, "claims", "that person's claims, as JSON")
	cmd.Flags().IntVar(&hop.Chain.Depth, "depth", 0, "the hop's depth in its chain (default 1, or 2 with --root)")
	cmd.Flags().StringVar(&hop.Chain.Root, "root", "", "the caller that began the chain (default the source)")
	cmd.Flags().StringSliceVar(&hop.Chain.Authority, "authority", nil, "the authority that the hop's tree gives it")
	completeFlag(cmd, "key", keyNames)
	return cmd
}

func jsonFlag(cmd *cobra.Command, into *rawjson.Value, name, usage string) {
	cmd.Flags().Func(name, usage, func(text string) (err error) {
		*into, err = rawjson.Parse([]byte(text))
		return err
	})
}

func showVerdict(w io.Writer, v trial.Verdict) {
	fmt.Fprintf(w, "%s: %s\n", v.Outcome, inert(v.Reason, ""))
	for _, step := range v.Steps {
		fmt.Fprintf(w, "  %s\t%s\n", step.Rule, inert(step.Reason, ""))
	}
}

type policyTestFlags struct {
	config, workspace, users string
	replay                   bool
	since                    time.Time
}

func testPolicyCommand() *cobra.Command {
	f := policyTestFlags{since: time.Now().Add(-24 * time.Hour)}
	cmd := &cobra.Command{
		Use:   "test {TESTS | --replay}",
		Short: "Run a file of expected decisions, or replay recorded hops, against a configuration file",
		Long: `With a file of tests, checks each expected decision offline, and exits 1 if any fails.

With --replay, fetches the workspace's recorded hops and shows which of them the
configuration file would decide differently. The file is not sent anywhere.`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			switch {
			case f.replay == (len(args) == 1):
				return errors.New("give either a file of tests or --replay")
			case f.replay:
				return f.runReplay(cmd)
			}
			return f.runSuite(cmd, args[0])
		},
	}
	cmd.Flags().StringVar(&f.config, "config", defaultConfig, "the configuration file")
	cmd.Flags().BoolVar(&f.replay, "replay", false, "replay recorded hops")
	cmd.Flags().StringVar(&f.users, "users", "", "a file that lists users with their claims, to replay rules that read them")
	pastFlag(cmd, &f.since, "since", "how far back to replay (default 24h)")
	workspaceFlag(cmd, &f.workspace)
	return cmd
}

// declared returns a workspace of the configuration file. Its only one need not be named.
func (f policyTestFlags) declared(cmd *cobra.Command, id string) (none registry.Workspace, err error) {
	file, err := readConfig(cmd, f.config, anyDeployment)
	if err != nil {
		return none, err
	} else if id == "" && len(file.Workspaces) > 1 {
		return none, fmt.Errorf("%s declares several workspaces; name one with -w", f.config)
	}
	i := slices.IndexFunc(file.Workspaces, func(w registry.Workspace) bool { return w.ID == cmp.Or(id, w.ID) })
	if i < 0 {
		return none, fmt.Errorf("%s does not declare the workspace %q", f.config, id)
	}
	return file.Workspaces[i], nil
}

func (f policyTestFlags) runSuite(cmd *cobra.Command, path string) error {
	suite, err := parseYAML(cmd, path, trial.ParseSuite)
	if err != nil {
		return err
	}
	if cmd.Flags().Changed("workspace") {
		suite.Workspace = f.workspace
	}
	workspace, err := f.declared(cmd, cmp.Or(suite.Workspace, f.workspace))
	if err != nil {
		return err
	}
	bench, err := trial.New(workspace, trial.Declared(workspace))
	if err != nil {
		return err
	}
	results, err := suite.Run(bench)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	if err := output(cmd, results, showResults); err != nil {
		return err
	}
	if failed := slices.DeleteFunc(slices.Clone(results), func(r trial.Result) bool { return r.Passed }); len(failed) > 0 {
		return fmt.Errorf("%s: %d of %d tests failed", path, len(failed), len(results))
	}
	return nil
}

func showResults(w io.Writer, results []trial.Result) {
	for _, r := range results {
		if r.Passed {
			fmt.Fprintf(w, "ok    %s: %s by %s\n", inert(r.Name, ""), r.Verdict.Outcome, r.Verdict.Rule)
			continue
		}
		fmt.Fprint(w, "FAIL  "+inert(r.Name, "")+" (line "+strconv.Itoa(r.Line)+"): expected "+r.Expected+", got ")
		showVerdict(w, r.Verdict)
	}
}
