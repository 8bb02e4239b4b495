package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/netip"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/hopgate/hopgate/shared/port/egress"
	"github.com/hopgate/hopgate/shared/serve/admin"
	"github.com/hopgate/hopgate/shared/workspace/config"
	"github.com/hopgate/hopgate/shared/workspace/registry"
)

// anyDeployment allows every address that some deployer could, since a file
// does not say where it will be applied.
var anyDeployment = egress.Rules{
	AllowHTTP: true, AllowLoopback: true, AllowRanges: []netip.Prefix{netip.MustParsePrefix("0.0.0.0/0"), netip.MustParsePrefix("::/0")},
}

func readConfig(cmd *cobra.Command, path string, rules egress.Rules) (*config.File, error) {
	return parseYAML(cmd, path, func(text string) (*config.File, error) { return validConfig(text, rules) })
}

func validConfig(text string, rules egress.Rules) (*config.File, error) {
	file, err := config.Parse(text)
	if err != nil {
		return nil, err
	}
	return file, file.Validate(rules)
}

// A validation describes a file that is valid.
type validation struct {
	Workspaces []string `json:"workspaces"`
	Variables  []string `json:"variables"`
}

func validateCommand() *cobra.Command {
	var strict bool
	cmd := &cobra.Command{
		Use: "validate [FILE]", Short: "Check a configuration file, offline", Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			rules := anyDeployment
			if strict {
				rules = egress.Rules{}
			}
			file, err := readConfig(cmd, cmp.Or(strings.Join(args, ""), defaultConfig), rules)
			if err != nil {
				return err
			}
			found := validation{Variables: file.Variables()}
			for _, w := range file.Workspaces {
				found.Workspaces = append(found.Workspaces, w.ID)
			}
			return output(cmd, found, showValidation)
		},
	}
	cmd.Flags().BoolVar(&strict, "strict", false, "apply the production rules: HTTPS and public addresses only")
	return withJSON(cmd)
}

func showValidation(w io.Writer, v validation) {
	fmt.Fprintln(w, "OK: the file declares", strings.Join(v.Workspaces, ", "))
	if len(v.Variables) > 0 {
		fmt.Fprintln(w, "Applying it reads", strings.Join(v.Variables, ", "))
	}
}

func exportCommand() *cobra.Command {
	var workspace string
	cmd := &cobra.Command{
		Use: "export", Short: "Write the configuration of one workspace, or of all, without secrets", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			file, err := exportConfig(cmd, workspace)
			if err != nil {
				return err
			} else if wantsJSON(cmd) {
				return writeJSON(cmd.OutOrStdout(), file)
			}
			text, err := config.Encode(file)
			if err == nil {
				_, err = io.WriteString(cmd.OutOrStdout(), inert(string(text), layout))
			}
			return err
		},
	}
	workspaceFlag(cmd, &workspace)
	return withJSON(cmd)
}

const exportsAtOnce = 4

func exportConfig(cmd *cobra.Command, only string) (file config.File, err error) {
	workspaces := []admin.WorkspaceInfo{{ID: only}}
	if only == "" {
		if workspaces, err = gather(0, deploymentPages(cmd, admin.ListWorkspaces)); err != nil {
			return file, err
		}
	}
	file.Workspaces = make([]registry.Workspace, len(workspaces))
	group, failed := errgroup.WithContext(context.WithoutCancel(cmd.Context()))
	group.SetLimit(exportsAtOnce)
	for i := 0; i < len(workspaces) && failed.Err() == nil; i++ {
		group.Go(func() (err error) {
			file.Workspaces[i], err = request(cmd, admin.ExportConfig, admin.InWorkspace{Workspace: workspaces[i].ID})
			return err
		})
	}
	return file, group.Wait()
}

func schemaCommand() *cobra.Command {
	return withJSON(&cobra.Command{
		Use: "schema", Short: "Write the JSON Schema of a configuration file, for editors", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return writeJSON(cmd.OutOrStdout(), config.Schema()) },
	})
}
