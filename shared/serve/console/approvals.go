package console

import "github.com/hopgate/hopgate/shared/serve/admin"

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
