package main

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hopgate/hopgate/shared/serve/admin"
)

var showEvents = table("No such events.", "SEQ\tTIME\tTYPE\tBY\tABOUT\tHOP\tDETAIL", func(entry admin.Entry) []string {
	e := entry.Event
	return []string{
		fmt.Sprint(entry.Seq), timestamp(e.Time), string(e.Type),
		cmp.Or(e.Operator, e.Source), cmp.Or(e.Target, e.Subject, e.KeyID, e.SessionID),
		e.HopID, cmp.Or(e.Failure(), strings.Join(e.Changed, ", "), strings.Join(e.Grants, ", ")),
	}
})

func eventsCommand() *cobra.Command {
	var search admin.EventSearch
	cmd := searchCommand("events", "List audit events, newest first", admin.ListEvents, &search, &search.Search, showEvents)
	cmd.Flags().StringVar((*string)(&search.Type), "type", "", "only those of this type, such as A2A_KEY_CREATED")
	cmd.Flags().StringVar(&search.Key, "key", "", "only this key's")
	cmd.Flags().StringVar(&search.Operator, "operator", "", "only this operator's")
	completeFlag(cmd, "key", keyNames)
	return cmd
}

func timeline(cmd *cobra.Command, named admin.Named) error {
	return printList(cmd, 0, func(from string) (admin.Page[admin.Entry], error) {
		page, err := request(cmd, admin.Timeline, admin.InSession{
			Paged: pagedFrom(named.Workspace, from), Session: named.ID, Wait: from == "",
		})
		return page.Page, err
	}, showEvents)
}

func showChain(w io.Writer, c admin.ChainStatus) {
	if c.LastSeq == 0 {
		fmt.Fprintln(w, "Nothing is sealed yet.")
	} else {
		fmt.Fprintf(w, "Events %d to %d are sealed, in epoch %d, most recently at %s with the key %s.\n",
			c.PrunedThrough+1, c.LastSeq, c.Epoch, timestamp(c.SealedAt), c.KeyID)
	}
	if c.ArchivedThrough > 0 {
		fmt.Fprintf(w, "Events %d to %d are in the archive.\n", c.ArchivedFrom, c.ArchivedThrough)
	}
	if c.Behind {
		fmt.Fprintln(w, "warning: the sealer is behind")
	}
}

func checkChain(cmd *cobra.Command, in admin.Named) error {
	v, err := request(cmd, admin.VerifyChain, admin.InWorkspace{Workspace: in.Workspace})
	if err == nil && (v.Verified || wantsJSON(cmd)) {
		err = output(cmd, v, func(w io.Writer, v admin.Verification) { showSummary(w, v.Summary) })
	}
	if err == nil && !v.Verified {
		return fmt.Errorf("the chain of %s does not verify: %w", in.Workspace, v.Problem)
	}
	return err
}
