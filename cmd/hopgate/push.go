package main

import (
	"fmt"
	"io"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/hopgate/hopgate/shared/control/push"
	"github.com/hopgate/hopgate/shared/serve/admin"
)

func pushCommand() *cobra.Command {
	return noun("push", "Look after push notifications",
		verb("dead-letters", "List the notifications that could not be delivered, and any backlog", listUndelivered),
		verb("backlog", "List the tasks whose notifications are still being tried", listing(admin.ListBacklogs, showBacklogs)),
		verb("replay ID", "Give a dead letter another day of tries", onNamed(admin.ReplayDeadLetter, func(w io.Writer, letter admin.Named) {
			fmt.Fprintln(w, letter.ID, "is queued again")
		})),
		verb("secret KEY", "Print the secret that verifies a key's notifications", onNamed(admin.PushSecret, func(w io.Writer, s admin.SigningSecret) {
			fmt.Fprintln(w, s.Secret)
		})),
	)
}

// listUndelivered follows the dead letters with the backlog, so that it never says
// that all is well while notifications wait. Its JSON has only what can be replayed.
func listUndelivered(cmd *cobra.Command, in admin.Named) error {
	backlogs, err := gather(0, workspacePages(cmd, admin.ListBacklogs, in.Workspace))
	if err != nil {
		return err
	}
	return printList(cmd, 0, workspacePages(cmd, admin.ListDeadLetters, in.Workspace), func(w io.Writer, dead []push.DeadLetter) {
		if len(dead)+len(backlogs) == 0 {
			fmt.Fprintln(w, "No notification is undelivered.")
			return
		}
		if showDeadLetters(w, dead); len(backlogs) > 0 {
			fmt.Fprintln(w, "\nStill being tried:")
			showBacklogs(w, backlogs)
		}
	})
}

var showBacklogs = table("No notification is waiting.", "AGENT\tCALLER\tTASK\tWAITING\tOLDEST\tTRIES\tNEXT TRY\tPROBLEM", func(b push.Backlog) []string {
	return []string{b.Agent, b.Caller, b.TaskID, strconv.Itoa(b.Waiting), timestamp(b.Oldest), strconv.Itoa(b.Tries), timestamp(b.NextTry), b.Problem}
})

var showDeadLetters = table("There are no dead letters.", "ID\tAGENT\tCALLER\tTASK\tDIED\tTRIES\tPROBLEM", func(l push.DeadLetter) []string {
	return []string{l.ID, l.Agent, l.Caller, l.TaskID, timestamp(l.Died), strconv.Itoa(l.Tries), l.Problem}
})
