package main

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/hopgate/hopgate/shared/control/session"
	"github.com/hopgate/hopgate/shared/serve/admin"
)

func sessionsCommand() *cobra.Command {
	return noun("sessions", "Inspect, kill and release sessions",
		verb("list", "List a workspace's killed sessions", listing(admin.ListKilled, showKilled)),
		verb("suspected", "List the sessions that are suspected of a loop", listing(admin.ListSuspected, showSuspected)),
		verb("timeline ID", "List a session's events, oldest first", timeline),
		verb("show ID", "Say whether a session is killed or suspected of a loop", onNamed(admin.ShowSession, showSession)),
		verb("kill ID", "Refuse a session's hops, and ask its open tasks to stop", onNamed(admin.KillSession, showKill)),
		verb("tasks ID", "List a session's tasks that are not known to have ended",
			onNamed(admin.ListSessionTasks, func(w io.Writer, t admin.SessionTasks) {
				showOpenTasks(w, t.Open)
			})),
		verb("stop-tasks ID", "Ask a killed session's open tasks to stop", onNamed(admin.StopSessionTasks, showKill)),
		verb("release ID", "Lift a session's kill and clear its history", onNamed(admin.ReleaseSession, showSession)),
	)
}

var showKilled = table("No session is killed.", "ID\tCAUSE\tKILLED UNTIL", func(s session.Status) []string {
	return []string{s.ID, s.Cause, timestamp(s.KilledUntil)}
})

var showSuspected = table("No session is suspected of a loop.", "ID\tPATTERN", func(s session.Status) []string {
	return []string{s.ID, s.Suspected}
})

var showOpenTasks = table("The session has no open task.", "AGENT\tTASK\tBEGAN\tPROBLEM", func(t admin.OpenTask) []string {
	return []string{t.Agent, t.Task, timestamp(t.Began), t.Problem}
})

func showKill(w io.Writer, k admin.KilledSession) {
	if showSession(w, k.Status); k.Stopped > 0 {
		fmt.Fprintf(w, "Tasks that have stopped: %d\n", k.Stopped)
	}
	if len(k.Open) > 0 {
		fmt.Fprintln(w, "These tasks may still be running; `hopgate sessions stop-tasks` asks again:")
		showOpenTasks(w, k.Open)
	}
}

func showSession(w io.Writer, s session.Status) {
	if s.Killed {
		fmt.Fprintf(w, "%s is killed (%s) until %s\n", s.ID, s.Cause, timestamp(s.KilledUntil))
	} else {
		fmt.Fprintf(w, "%s is not killed\n", s.ID)
	}
	if s.Suspected != "" {
		fmt.Fprintf(w, "A loop is suspected: a %s of hops whose content differs\n", s.Suspected)
	}
}
