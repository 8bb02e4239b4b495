package main

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hopgate/hopgate/shared/serve/admin"
)

func toolsCommand() *cobra.Command {
	showTools := table("No caller has listed the server's tools yet.", "NAME\tSTATE\tSINCE\tDIGEST", func(t admin.ToolInfo) []string {
		return []string{t.Name, toolState(t), timestamp(t.Since), t.Digest}
	})
	return noun("tools", "Review the tools of MCP servers",
		naming(agentNames, verb("list SERVER", "List the tools that a server has listed to its callers",
			onNamed(admin.ListTools, showTools))),
		toolVerb("show SERVER TOOL", "Show a tool, by its name or digest, and what has changed in it", showTool),
		toolVerb("accept SERVER DIGEST", "Accept the definition that `tools show` gave that digest for",
			func(cmd *cobra.Command, in admin.Named, digest string) error {
				if len(digest) != 64 { // a server could make two definitions whose digests begin alike
					return fmt.Errorf("give the whole digest, which `hopgate tools show %s TOOL` prints with the definition", in.ID)
				}
				return run(cmd, admin.AcceptTool, admin.NamedTool{Named: in, Digest: strings.ToLower(digest)},
					func(w io.Writer, t admin.ToolInfo) {
						fmt.Fprintf(w, "%s is accepted.\n", inert(cmp.Or(t.Name, "The tool"), ""))
					})
			}),
	)
}

// toolVerb is a verb whose arguments are a server and one of its tools.
func toolVerb(use, short string, act func(_ *cobra.Command, server admin.Named, tool string) error) *cobra.Command {
	return naming(agentNames, verb(use, short, func(cmd *cobra.Command, in admin.Named) error {
		in.ID = cmd.Flags().Arg(0)
		return act(cmd, in, cmd.Flags().Arg(1))
	}))
}

func toolState(t admin.ToolInfo) string {
	if t.Withheld {
		return "withheld"
	}
	return "accepted"
}

func showTool(cmd *cobra.Command, server admin.Named, name string) error {
	tools, err := request(cmd, admin.ListTools, server)
	if err != nil {
		return err
	}
	i := slices.IndexFunc(tools, func(t admin.ToolInfo) bool { return t.Name == name || strings.EqualFold(t.Digest, name) })
	if i < 0 {
		return fmt.Errorf("%s has listed no such tool; see `hopgate tools list %[1]s`", server.ID)
	}
	return run(cmd, admin.ShowTool, admin.NamedTool{Named: server, Digest: tools[i].Digest}, func(w io.Writer, t admin.ToolDetail) {
		row(w, "name", t.Name)
		row(w, "state", toolState(t.ToolInfo))
		row(w, "since", timestamp(t.Since))
		row(w, "digest", t.Digest)
		fmt.Fprintf(w, "\n%s\n", cmp.Or(t.Definition, "The definition was too large to keep. Read it at the server."))
		showDifferences(w, t)
		if t.Withheld {
			fmt.Fprintf(w, "\nTo accept it: hopgate tools accept %s %s -w %s\n", server.ID, t.Digest, server.Workspace)
		}
	})
}

func showDifferences(w io.Writer, t admin.ToolDetail) {
	if t.Compared && len(t.Differences) == 0 && t.Withheld {
		fmt.Fprintln(w, "\nIt differs from the accepted definition only in personal data, which is masked.")
	}
	for _, d := range t.Differences {
		fmt.Fprintf(w, "\nChanged: %s\n", d.Path)
		for _, side := range [][2]string{{"-", d.Before}, {"+", d.After}} {
			for line := range strings.Lines(side[1]) {
				fmt.Fprintln(w, side[0], strings.TrimSuffix(line, "\n"))
			}
		}
	}
}
