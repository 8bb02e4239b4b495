package console

import (
	"slices"
	"strings"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/control/session"
	"github.com/hopgate/hopgate/shared/serve/admin"
)

func timeline(v *visit) (err error) {
	var data struct {
		session.Status
		admin.HistoryPage
		Tasks  admin.SessionTasks
		Unseen bool
	}
	id := strings.TrimSpace(v.Param("id")) // as HTTP trims the header
	if data.Status, err = run(v, admin.ShowSession, admin.Named{Workspace: v.Workspace, ID: id}); err != nil {
		return err
	}
	if data.Tasks, err = run(v, admin.ListSessionTasks, admin.Named{Workspace: v.Workspace, ID: id}); err != nil {
		return err
	}
	in := admin.EventSearch{Search: admin.Search{Paged: v.paged(), Session: id}}
	in.Limit = defaults.MaxPageSize
	if data.HistoryPage, err = run(v, admin.ListEvents, in); err == nil && len(data.Items) == 0 && data.Next == "" && !v.polled() {
		in.Wait = true
		data.HistoryPage, err = run(v, admin.ListEvents, in)
	}
	if err != nil {
		return err
	}
	data.Items = moments(data.Items, in.From == "")
	data.Unseen = in.From == "" && data.Next == "" && !slices.ContainsFunc(data.Items, func(e admin.Entry) bool {
		return e.Event.HopID != ""
	})
	v.show("session", "Session", data)
	return nil
}

// moments keeps, of events that are newest first, one for each hop, and those that
// changed the session or ended a wait for approval. A hop with no ending is under way,
// unless that is on an earlier page.
func moments(events []admin.Entry, newest bool) []admin.Entry {
	listed := map[string]bool{}
	return slices.DeleteFunc(events, func(e admin.Entry) bool {
		switch kind := e.Event.Type; {
		case kind == audit.SessionKilled, kind == audit.SessionReleased, kind == audit.LoopSuspected, waitEnded(e.Event) != nil:
			return false
		case listed[e.Event.HopID], e.Decision == "" && (kind != audit.HopIntent || !newest):
			return true
		}
		listed[e.Event.HopID] = true
		return false
	})
}
