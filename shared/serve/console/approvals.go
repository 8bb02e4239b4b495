package console

import "github.com/hopgate/hopgate/shared/serve/admin"

// decided is a page of decided approvals.
type decided struct {
	admin.Page[admin.ApprovalInfo]
	Readable bool // the operator may open each
}

func (v *visit) decided(in admin.Paged) (decided, error) {
	page, err := run(v, admin.ListDecided, in)
	return decided{page, v.May(admin.ShowApproval.Need)}, err
}

// inbox shows the latest decisions too, so that whoever has just voted sees what comes of it.
func inbox(v *visit) (err error) {
	const recent = 10
	var found struct {
		admin.Page[admin.ApprovalInfo]
		Decided decided
	}
	if found.Page, err = run(v, admin.ListApprovals, v.paged()); err != nil {
		return err
	}
	if found.Decided, err = v.decided(admin.Paged{Workspace: v.Workspace, Limit: recent}); err != nil {
		return err
	}
	v.show("approvals", "Approvals", found)
	return nil
}

func decidedApprovals(v *visit) error {
	found, err := v.decided(v.paged())
	if err == nil {
		v.show("decided", "Decided approvals", found)
	}
	return err
}

// deciders returns those whose votes made the decision.
func deciders(a admin.ApprovalInfo) (names []string) {
	for _, vote := range a.Votes {
		if !vote.Void && vote.Approve == a.Decision.Grants() {
			names = append(names, vote.By)
		}
	}
	return names
}

// vote returns to the inbox, for the next call. A refused vote shows the
// approval as it now stands, with the reason still typed in.
func vote(op admin.Operation[admin.Ballot, admin.ApprovalInfo], done string) func(*visit) error {
	return func(v *visit) error {
		if _, err := run(v, op, admin.Ballot{Named: v.named(), Reason: v.Param("reason")}); err != nil {
			v.refuse(err)
			return detail("approval", "Approval", admin.ShowApproval)(v)
		}
		v.redirect(v.Base() + "approvals?done=" + done)
		return nil
	}
}
