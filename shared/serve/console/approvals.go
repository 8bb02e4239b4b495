package console

import (
	"slices"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/control/approval"
	"github.com/hopgate/hopgate/shared/serve/admin"
)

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

// waitEnded says how an event ended a call's wait for approval, or returns nil if it did
// not. The gateway's own refusals are audited as denials, but no person denied those.
func waitEnded(e audit.Event) *notice {
	switch {
	case e.Type == audit.ApprovalApproved:
		return &notice{"Approved by " + e.Approver, "good"}
	case e.Type == audit.ApprovalDenied && e.Approver != "":
		return &notice{"Denied by " + e.Approver, "bad"}
	case e.Type == audit.ApprovalCancelled:
		return &notice{"Cancelled by its caller", "warn"}
	case !slices.Contains([]audit.Type{audit.ApprovalDenied, audit.ApprovalTimeout, audit.ApprovalUnavailable}, e.Type):
		return nil
	case e.ApprovalState == string(approval.Approved):
		return &notice{"Allowed by default", "warn"}
	case e.ErrorCode == refusal.OutcomeUnknown.Code:
		return &notice{"The agent may have acted", "warn"}
	}
	return &notice{"Never sent (" + words(e.ErrorCode) + ")", "bad"}
}
