package main

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hopgate/hopgate/shared/control/approval"
	"github.com/hopgate/hopgate/shared/serve/admin"
)

func approvalsCommand() *cobra.Command {
	return noun("approvals", "List and decide held calls",
		verb("list", "List the calls that wait for a decision", listing(admin.ListApprovals, showApprovals)),
		listDecidedCommand(),
		verb("show ID", "Show a held call, with PII masked", onNamed(admin.ShowApproval, showApproval)),
		voteCommand("approve ID", "Vote to approve a held call", admin.Approve),
		voteCommand("deny ID", "Deny a held call", admin.Deny),
	)
}

var showApprovals = table("No call is waiting for approval.", "ID\tFROM\tTO\tSKILL\tAPPROVALS\tTIME LEFT\tTHEN",
	func(a admin.ApprovalInfo) []string {
		return []string{
			a.ID, a.Source, a.Target, a.Skill, fmt.Sprintf("%d of %d", a.Approvals, a.Quorum),
			approval.TimeLeft(a.Deadline), string(a.Default),
		}
	})

func listDecidedCommand() *cobra.Command {
	show := table("No approval has been decided.", "ID\tFROM\tTO\tSKILL\tDECIDED\tDECISION\tDELIVERY\tCAUSE",
		func(a admin.ApprovalInfo) []string {
			return []string{
				a.ID, a.Source, a.Target, a.Skill, timestamp(a.Decided), a.Decision.Label(),
				a.Delivery.Label(), cmp.Or(a.DecisionCause, a.DeliveryCause),
			}
		})
	var limit uint
	return limitFlag(verb("decided", "List decided approvals and what became of their calls, latest first",
		func(cmd *cobra.Command, in admin.Named) error {
			return printList(cmd, limit, workspacePages(cmd, admin.ListDecided, in.Workspace), show)
		}), &limit)
}

func voteCommand(use, short string, op admin.Operation[admin.Ballot, admin.ApprovalInfo]) *cobra.Command {
	var reason string
	cmd := verb(use, short, func(cmd *cobra.Command, in admin.Named) error {
		return run(cmd, op, admin.Ballot{Named: in, Reason: reason}, showApproval)
	})
	cmd.Flags().StringVar(&reason, "reason", "", "why; it is audited, and a denial's is shown to the caller")
	return cmd
}

func showApproval(w io.Writer, a admin.ApprovalInfo) {
	fmt.Fprintf(w, "%s: %s asks %s for %q (%s)\n", a.Verdict, a.Source, a.Target, a.Skill, a.Rule)
	if a.DecisionCause != "" {
		fmt.Fprintf(w, "Cause: %s\n", a.DecisionCause)
	} else if a.State == approval.Pending {
		fmt.Fprintf(w, "In %s the default action is taken: %s\n", approval.TimeLeft(a.Deadline), a.Default)
	}
	fmt.Fprintf(w, "Delivery: %s (%s)\n", strings.ToLower(a.Delivery.Label()), a.DeliveryCause)
	if a.Warning != "" {
		fmt.Fprintln(w, "Warning:", a.Warning)
	}
	if len(a.Work.Path) > 1 {
		fmt.Fprintln(w, "Path:")
		for _, leg := range a.Work.Path {
			row(w, "  "+leg.From+" → "+leg.To, leg.Skill)
		}
	}
	for _, budget := range a.Work.Budgets {
		fmt.Fprintln(w, "Budget:", budget)
	}
	if user := a.Preview.User; user != nil {
		fmt.Fprintf(w, "For %q, as verified by %s\n", user.Subject, user.Issuer)
		for _, claim := range user.Claims {
			row(w, "  "+claim.Label, claim.Text)
		}
	}
	for _, vote := range a.Votes {
		voted := map[bool]string{true: "approved", false: "denied"}[vote.Approve]
		if vote.Void {
			voted += ", and was then removed"
		}
		row(w, "  "+vote.By, voted, vote.Reason)
	}
	for _, section := range a.Preview.Sections {
		fmt.Fprintf(w, "%s:\n  %s\n", section.Label, strings.ReplaceAll(section.Text, "\n", "\n  "))
	}
	if a.Preview.Omitted > 0 {
		fmt.Fprintf(w, "The message is too long to show: %d more bytes would be sent.\n", a.Preview.Omitted)
	}
}
