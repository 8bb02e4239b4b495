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
		verb("dead-letters", "List the notifications that could not be delivered", listing(admin.ListDeadLetters, showDeadLetters)),
		verb("replay ID", "Give a dead letter another day of tries", onNamed(admin.ReplayDeadLetter, func(w io.Writer, letter admin.Named) {
			fmt.Fprintln(w, letter.ID, "is queued again")
		})),
		verb("secret KEY", "Print the secret that verifies a key's notifications", onNamed(admin.PushSecret, func(w io.Writer, s admin.SigningSecret) {
			fmt.Fprintln(w, s.Secret)
		})),
	)
}

var showDeadLetters = table("No notification is undelivered.", "ID\tAGENT\tCALLER\tTASK\tDIED\tTRIES\tPROBLEM", func(l push.DeadLetter) []string {
	return []string{l.ID, l.Agent, l.Caller, l.TaskID, timestamp(l.Died), strconv.Itoa(l.Tries), l.Problem}
})
