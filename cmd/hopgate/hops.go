package main

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/spf13/cobra"

	"github.com/hopgate/hopgate/shared/audit/search"
	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/serve/admin"
)

const (
	tailBacklog  = 10
	tailInterval = time.Second
)

func hopsCommand() *cobra.Command {
	return noun("hops", "List, inspect and follow hops",
		listHopsCommand(),
		verb("show ID", "Show each control's verdict on a hop", onNamed(admin.ShowHop, showHop)),
		tailHopsCommand(),
		statsCommand(),
	)
}

// searchCommand returns a verb that prints the first entries of a list.
func searchCommand[In any](
	use, short string, op admin.Operation[In, admin.HistoryPage], in *In, search *admin.Search, show func(io.Writer, []admin.Entry),
) *cobra.Command {
	var limit uint
	cmd := verb(use, short, func(cmd *cobra.Command, named admin.Named) error {
		search.Workspace, search.Limit = named.Workspace, int(min(cmp.Or(limit, defaults.MaxHistoryPage), defaults.MaxHistoryPage))
		return printList(cmd, limit, searchPages(cmd, op, in, search), show)
	})
	limitFlag(cmd, &limit)
	pastFlag(cmd, &search.Since, "since", "only from this time, or this long ago")
	pastFlag(cmd, &search.Until, "until", "only before this time, or this long ago")
	searchFlags(cmd, search)
	return cmd
}

func searchFlags(cmd *cobra.Command, search *admin.Search) {
	cmd.Flags().StringVar(&search.Session, "session", "", "only this session's")
	cmd.Flags().StringVar(&search.Trace, "trace", "", "only this trace's")
	cmd.Flags().StringVar(&search.Agent, "agent", "", "only those from or to this agent")
	completeFlag(cmd, "agent", agentNames)
}

func outcomeFlags(cmd *cobra.Command, search *admin.HopSearch) *cobra.Command {
	cmd.Flags().Func("decision", "only allowed, held, denied or failed ones", func(text string) error {
		return search.Decision.UnmarshalText([]byte(text))
	})
	cmd.Flags().StringVar(&search.Source, "source", "", "only those from this agent")
	cmd.Flags().StringVar(&search.Target, "target", "", "only those to this agent")
	cmd.Flags().StringVar(&search.Code, "code", "", "only those that ended in this error code")
	cmd.Flags().BoolVar(&search.Supporting, "supporting", false, "include card fetches, and MCP's handshakes, lists and notifications")
	completeFlag(cmd, "decision",
		cobra.FixedCompletions([]string{"allowed", "held", "denied", "failed"}, cobra.ShellCompDirectiveNoFileComp))
	return cmd
}

func listHopsCommand() *cobra.Command {
	var search admin.HopSearch
	show := table("No such hops. Make one with `hopgate send AGENT TEXT`.",
		"TIME\tHOP\tSOURCE\tTARGET\tOPERATION\tSKILL\tSESSION\tOUTCOME\tMS", func(entry admin.Entry) []string {
			e := entry.Event
			return []string{
				timestamp(e.Time), e.HopID, e.Source, e.Target, e.Operation, e.Skill,
				e.SessionID, outcome(entry), fmt.Sprintf("%.1f", e.LatencyMillis),
			}
		})
	return outcomeFlags(searchCommand("list", "List hops, newest first", admin.ListHops, &search, &search.Search, show), &search)
}

func outcome(entry admin.Entry) string { return cmp.Or(entry.Event.Failure(), string(entry.Decision)) }

func showHop(w io.Writer, hop admin.HopDetail) {
	e := hop.Summary.Event
	row(w, "hop", e.HopID)
	row(w, "time", timestamp(e.Time))
	row(w, "call", e.Operation+" to "+e.Target)
	row(w, "skill", e.Skill)
	row(w, "trace", e.TraceID)
	for _, verdict := range hop.Verdicts {
		row(w, verdict.Control, verdict.Finding)
	}
	fmt.Fprintln(w)
	showEvents(w, hop.Events)
}

func tailHopsCommand() *cobra.Command {
	var search admin.HopSearch
	cmd := verb("tail", "Print the latest hops, then each new one as it is sealed", func(cmd *cobra.Command, in admin.Named) error {
		search.Workspace = in.Workspace
		if err := tail(cmd, search); cmd.Context().Err() == nil {
			return err
		}
		return nil // an interrupt is how it ends
	})
	searchFlags(cmd, &search.Search)
	return outcomeFlags(cmd, &search)
}

func tail(cmd *cobra.Command, search admin.HopSearch) error {
	search.Limit = tailBacklog
	page, err := request(cmd, admin.ListHops, search)
	slices.Reverse(page.Items)
	search.Limit, page.Next = defaults.MaxHistoryPage, ""
	for pace := time.Tick(tailInterval); err == nil; page, err = request(cmd, admin.TailHops, search) {
		for _, entry := range page.Items {
			if err := printTailed(cmd, entry); err != nil {
				return err
			}
		}
		if search.From = page.Tail; page.Next == "" {
			select {
			case <-pace:
			case <-cmd.Context().Done():
			}
		}
	}
	return err
}

// printTailed writes one line, since the columns of rows yet to come cannot be measured.
func printTailed(cmd *cobra.Command, entry admin.Entry) error {
	e := entry.Event
	line := fmt.Sprintf("%s  %s  %-22s %7.1f ms  %s -> %s  %s %s",
		timestamp(e.Time), e.HopID, outcome(entry), e.LatencyMillis, e.Source, e.Target, e.Operation, e.Skill)
	if wantsJSON(cmd) {
		encoded, err := json.Marshal(entry, json.Deterministic(true))
		if err != nil {
			return err
		}
		line = string(encoded)
	}
	_, err := fmt.Fprintln(cmd.OutOrStdout(), inert(line, ""))
	return err
}

func statsCommand() *cobra.Command {
	var window search.Window
	cmd := verb("stats", "Count recent hops and refusals", func(cmd *cobra.Command, in admin.Named) error {
		return run(cmd, admin.Stats, admin.Period{Workspace: in.Workspace, Window: window}, func(w io.Writer, s search.Stats) {
			t := s.Total
			row(w, "last "+string(s.Window),
				fmt.Sprintf("%d allowed, %d held, %d denied, %d failed", t.Allowed, t.Held, t.Denied, t.Failed))
			row(w, "latency", fmt.Sprintf("p50 %.1f ms, p95 %.1f ms, p99 %.1f ms", t.P50Millis, t.P95Millis, t.P99Millis))
			for _, count := range s.Refusals {
				row(w, count.Name, fmt.Sprint(count.Hops))
			}
		})
	})
	cmd.Flags().Func("window", "hour, day or week (default hour)", func(text string) error { return window.UnmarshalText([]byte(text)) })
	return cmd
}
