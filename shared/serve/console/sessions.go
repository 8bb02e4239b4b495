package console

import (
	"slices"
	"strings"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/control/session"
	"github.com/hopgate/hopgate/shared/serve/admin"
)

func sessions(v *visit) (err error) {
	var data struct {
		admin.Page[session.Status]
		Suspected admin.Page[session.Status]
		Recent    []admin.Entry // the latest hop of each
	}
	if data.Page, err = run(v, admin.ListKilled, v.paged()); err != nil {
		return err
	}
	if data.Suspected, err = run(v, admin.ListSuspected, admin.Paged{Workspace: v.Workspace, Limit: defaults.MaxPageSize}); err != nil {
		return err
	}
	latest, err := run(v, admin.ListHops, admin.HopSearch{Search: admin.Search{Paged: admin.Paged{Workspace: v.Workspace, Limit: defaults.MaxPageSize}}})
	if err != nil {
		return err
	}
	seen := map[string]bool{"": true}
	data.Recent = slices.DeleteFunc(latest.Items, func(hop admin.Entry) (again bool) {
		again, seen[hop.Event.SessionID] = seen[hop.Event.SessionID], true
		return again
	})
	v.show("sessions", "Sessions", data)
	return nil
}

func timeline(v *visit) (err error) {
	var data struct {
		session.Status
		admin.HistoryPage
		Tasks admin.SessionTasks
	}
	id := strings.TrimSpace(v.Param("id")) // as HTTP trims the header
	if data.Status, err = run(v, admin.ShowSession, admin.Named{Workspace: v.Workspace, ID: id}); err != nil {
		return err
	}
	if data.Tasks, err = run(v, admin.ListSessionTasks, admin.Named{Workspace: v.Workspace, ID: id}); err != nil {
		return err
	}
	in := admin.InSession{Paged: v.paged(), Session: id}
	if data.HistoryPage, err = run(v, admin.Timeline, in); err != nil {
		return err
	}
	v.show("session", "Session", data)
	return nil
}
