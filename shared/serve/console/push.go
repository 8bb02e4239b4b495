package console

import (
	"github.com/hopgate/hopgate/shared/control/push"
	"github.com/hopgate/hopgate/shared/serve/admin"
)

// undelivered is a page of dead letters, and the start of the backlog.
type undelivered struct {
	admin.Page[push.DeadLetter]
	Backlog admin.Page[push.Backlog]
}

func deadLetters(v *visit) (err error) {
	const backlogRows = 10
	var found undelivered
	if found.Page, err = run(v, admin.ListDeadLetters, v.paged()); err != nil {
		return err
	}
	if found.Backlog, err = run(v, admin.ListBacklogs, admin.Paged{Workspace: v.Workspace, Limit: backlogRows}); err != nil {
		return err
	}
	v.show("push", "Dead letters", found)
	return nil
}
