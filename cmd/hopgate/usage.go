package main

import (
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hopgate/hopgate/shared/audit/search"
	"github.com/hopgate/hopgate/shared/serve/admin"
)

func usageCommand() *cobra.Command {
	question := admin.UsageQuestion{Wait: true}
	cmd := verb("usage", "Total calls, tokens and money by caller, agent, user and day", func(cmd *cobra.Command, in admin.Named) error {
		question.Workspace = in.Workspace
		return run(cmd, admin.ShowUsage, question, showUsage)
	})
	flags := cmd.Flags()
	flags.StringVar(&question.By, "by", "caller", "caller, agent, user or day, with commas between several")
	pastFlag(cmd, &question.Since, "since", "from this UTC day, or the one this long ago (default the first of the month)")
	pastFlag(cmd, &question.Until, "until", "only the days that begin before this time, or this long ago")
	flags.StringVar(&question.Caller, "caller", "", "only this caller's calls")
	flags.StringVar(&question.Agent, "agent", "", "only the calls to this agent")
	flags.StringVar(&question.User, "user", "", "only the calls for this user, as \"hopgate users hash\" prints them")
	flags.IntVar(&question.Limit, "limit", 0, "print at most this many rows")
	flags.IntVar(&question.Offset, "offset", 0, "skip this many rows")
	completeFlag(cmd, "agent", agentNames)
	completeFlag(cmd, "by", cobra.FixedCompletions([]string{"caller", "agent", "user", "day"}, cobra.ShellCompDirectiveNoFileComp))
	return withJSON(cmd)
}

func showUsage(w io.Writer, page admin.UsagePage) {
	line := func(name func(search.Dimension) string, figures ...string) {
		var cells []string
		for _, d := range page.By {
			cells = append(cells, name(d))
		}
		row(w, append(cells, figures...)...)
	}
	figures := func(t search.Totals) []string {
		return []string{strconv.FormatInt(t.Calls, 10), strconv.FormatInt(t.Tokens, 10), t.Money.Price()}
	}
	if len(page.Rows) > 0 {
		line(func(d search.Dimension) string { return strings.ToUpper(string(d)) }, "CALLS", "TOKENS", "MONEY")
	}
	for _, r := range page.Rows {
		line(r.Name, figures(r.Totals)...)
	}
	if page.More > 0 {
		fmt.Fprintf(w, "There are %d more rows, which --offset reaches.\n", page.More)
	}
	fmt.Fprintf(w, "From %s to %s: %d calls, %d tokens, %s\n",
		page.FirstDay, page.LastDay, page.Total.Calls, page.Total.Tokens, page.Total.Money.Price())
	if page.Behind {
		fmt.Fprintln(w, "Sealing is behind, so the newest hops are not counted. `hopgate doctor` may say why.")
	}
}
