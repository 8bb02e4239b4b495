package console

import (
	"net/url"
	"slices"

	"github.com/hopgate/hopgate/shared/control/push"
	"github.com/hopgate/hopgate/shared/serve/admin"
)

// undelivered is a page of dead letters, and the start of the backlog.
type undelivered struct {
	admin.Page[push.DeadLetter]
	Form    form
	Backlog admin.Page[push.Backlog]
}

// Replayable returns the dead letters that a replay would not refuse.
func (u undelivered) Replayable() []push.DeadLetter {
	return slices.DeleteFunc(slices.Clone(u.Items), func(l push.DeadLetter) bool { return l.State != push.Dead })
}

func letterFilters(in *admin.LetterSearch) form {
	return form{
		{Name: "agent", Label: "Agent", into: &in.Agent},
		{Name: "caller", Label: "Caller", into: &in.Caller},
		{Name: "task", Label: "Task", into: &in.Task},
		{Name: "state", Label: "State", Options: worded("Any", push.Dead, push.Blocked, push.Retrying), into: &in.State},
	}
}

func deadLetters(v *visit) error {
	const backlogRows = 10
	in := admin.LetterSearch{Paged: v.paged()}
	found := undelivered{Form: letterFilters(&in)}
	found.Form.submit(v, func() (err error) {
		if found.Page, err = run(v, admin.ListDeadLetters, in); err == nil {
			in.From, in.Limit = "", backlogRows
			found.Backlog, err = run(v, admin.ListBacklogs, in)
		}
		return err
	})
	v.show("push", "Dead letters", found)
	return nil
}

func backlog(v *visit) error {
	in := admin.LetterSearch{Paged: v.paged()}
	var found admin.Page[push.Backlog]
	letterFilters(&in).submit(v, func() (err error) {
		found, err = run(v, admin.ListBacklogs, in)
		return err
	})
	v.show("backlog", "Backlog", found)
	return nil
}

func (v *visit) letters() admin.Letters {
	return admin.Letters{Workspace: v.Workspace, IDs: v.r.Form["id"]}
}

// onLetters acts on the chosen dead letters. It leads to a page that says where
// each stands whenever it is loaded, so a reload never shows a stale success.
func onLetters(op admin.Operation[admin.Letters, admin.Page[push.Fate]]) func(*visit) error {
	return func(v *visit) error {
		found, err := run(v, op, v.letters())
		switch {
		case err != nil:
			return err
		case slices.ContainsFunc(found.Items, func(f push.Fate) bool { return f.State == push.Blocked }): // only this answer says why
			v.show("fates", "Notifications", found)
		default:
			v.redirect(v.Base() + "push/show?" + url.Values{"id": v.letters().IDs}.Encode())
		}
		return nil
	}
}

func fates(v *visit) error {
	found, err := run(v, admin.ShowLetters, v.letters())
	if err == nil {
		v.show("fates", "Notifications", found)
	}
	return err
}
