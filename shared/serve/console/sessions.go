package console

import (
	"slices"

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
	latest, err := run(v, admin.ListHops, admin.HopSearch{
		Search: admin.Search{Paged: admin.Paged{Workspace: v.Workspace, Limit: defaults.MaxPageSize}},
	})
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
