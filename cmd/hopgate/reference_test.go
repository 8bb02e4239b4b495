package main

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

var update = flag.Bool("update", false, "rewrite the reference of commands")

func TestTheReferenceHasEveryCommand(t *testing.T) {
	const path = "../../docs/reference/commands.md"
	var page strings.Builder
	page.WriteString("# Commands\n\n<!-- This page is written by `make reference`. -->\n\n" +
		"Administration commands reach the gateway at `HOPGATE_URL` with the operator token in `HOPGATE_TOKEN`. " +
		"`-w` or `HOPGATE_WORKSPACE` names the workspace if there are several, and `--json` prints JSON. `--help` explains each flag.\n\n" +
		"| Command | Does | Flags |\n|---|---|---|\n")
	listCommands(&page, rootCommand())

	if *update {
		if err := os.WriteFile(path, []byte(page.String()), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if have, err := os.ReadFile(path); err != nil || string(have) != page.String() {
		t.Errorf("%s is out of date; run `make reference`", path)
	}
}

func listCommands(page *strings.Builder, parent *cobra.Command) {
	for _, cmd := range parent.Commands() {
		if listCommands(page, cmd); cmd.HasSubCommands() || cmd.Hidden {
			continue
		}
		var flags []string
		for _, name := range regexp.MustCompile(`(?m)^ +(?:-\w, )?(--[\w-]+)`).FindAllStringSubmatch(cmd.LocalFlags().FlagUsages(), -1) {
			if name[1] != "--json" && name[1] != "--workspace" {
				flags = append(flags, "`"+name[1]+"`")
			}
		}
		usage := strings.ReplaceAll(parent.CommandPath()+" "+cmd.Use, "|", `\|`)
		fmt.Fprintf(page, "| `%s` | %s | %s |\n", usage, cmd.Short, strings.Join(flags, " "))
	}
}
