package main

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/control/push"
	"github.com/hopgate/hopgate/shared/serve/admin"
)

func pushCommand() *cobra.Command {
	return noun("push", "Look after push notifications",
		filtered("dead-letters", "List the notifications that could not be delivered, and any backlog", listUndelivered),
		filtered("backlog", "List the tasks whose notifications are still being tried",
			func(cmd *cobra.Command, in admin.LetterSearch) error {
				return printList(cmd, 0, letterPages(cmd, admin.ListBacklogs, in), showBacklogs)
			}),
		verb("replay ID", "Give a dead letter another day of tries", onNamed(admin.ReplayDeadLetter, func(w io.Writer, r admin.Replayed) {
			showFates(w, []push.Fate{r.Fate})
		})),
		filtered("replay-all", "Replay every dead letter that matches", replayAll),
		verb("discard ID", "Drop a dead letter for good", func(cmd *cobra.Command, in admin.Named) error {
			return run(cmd, admin.DiscardDeadLetters, admin.Letters{Workspace: in.Workspace, IDs: []string{in.ID}},
				func(w io.Writer, fates admin.Page[push.Fate]) {
					showFates(w, fates.Items)
				})
		}),
		verb("secret KEY", "Print the secret that verifies a key's notifications",
			onNamed(admin.PushSecret, func(w io.Writer, s admin.SigningSecret) {
				fmt.Fprintln(w, s.Secret)
			})),
	)
}

// filtered returns a verb that takes a filter of notifications.
func filtered(use, short string, act func(*cobra.Command, admin.LetterSearch) error) *cobra.Command {
	var search admin.LetterSearch
	cmd := verb(use, short, func(cmd *cobra.Command, in admin.Named) error {
		search.Workspace = in.Workspace
		return act(cmd, search)
	})
	cmd.Flags().StringVar(&search.Agent, "agent", "", "only notifications from this agent")
	cmd.Flags().StringVar(&search.Caller, "caller", "", "only notifications for this caller")
	cmd.Flags().StringVar(&search.Task, "task", "", "only notifications about this task")
	return cmd
}

func letterPages[T any](cmd *cobra.Command, op admin.Operation[admin.LetterSearch, admin.Page[T]], in admin.LetterSearch) pager[T] {
	return func(from string) (admin.Page[T], error) {
		in.From = from
		return request(cmd, op, in)
	}
}

// replayAll lists first, since a letter that dies again goes back on the list.
func replayAll(cmd *cobra.Command, in admin.LetterSearch) error {
	dead, err := gather(0, letterPages(cmd, admin.ListDeadLetters, in))
	if err != nil {
		return err
	}
	fates := []push.Fate{}
	for batch := range slices.Chunk(dead, defaults.MaxPageSize) {
		letters := admin.Letters{Workspace: in.Workspace}
		for _, l := range batch {
			letters.IDs = append(letters.IDs, l.ID)
		}
		replayed, err := request(cmd, admin.ReplayDeadLetters, letters)
		if err != nil {
			return err
		}
		fates = append(fates, replayed.Items...)
	}
	return output(cmd, fates, showFates)
}

var showFates = table("There are no dead letters.", "ID\tSTATE\tPROBLEM", func(f push.Fate) []string {
	return []string{f.ID, string(f.State), f.Problem}
})

// listUndelivered follows the dead letters with the backlog, so that it never says
// that all is well while notifications wait. Its JSON has only what can be replayed.
func listUndelivered(cmd *cobra.Command, in admin.LetterSearch) error {
	backlogs, err := gather(0, letterPages(cmd, admin.ListBacklogs, in))
	if err != nil {
		return err
	}
	return printList(cmd, 0, letterPages(cmd, admin.ListDeadLetters, in), func(w io.Writer, dead []push.DeadLetter) {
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

var showBacklogs = table("No notification is waiting.", "AGENT\tCALLER\tTASK\tWAITING\tOLDEST\tTRIES\tNEXT TRY\tPROBLEM",
	func(b push.Backlog) []string {
		return []string{
			b.Agent, b.Caller, b.TaskID, strconv.Itoa(b.Waiting), timestamp(b.Oldest),
			strconv.Itoa(b.Tries), timestamp(b.NextTry), b.Problem,
		}
	})

var showDeadLetters = table("There are no dead letters.", "ID\tSTATE\tAGENT\tCALLER\tTASK\tDIED\tTRIES\tPROBLEM",
	func(l push.DeadLetter) []string {
		return []string{
			l.ID, string(l.State), l.Agent, l.Caller, l.TaskID, timestamp(l.Died), strconv.Itoa(l.Tries), cmp.Or(l.Obstacle, l.Problem),
		}
	})
