// The approvalstep function notifies approvers, ends approvals and dispatches deferred messages.
package main

import (
	"github.com/hopgate/hopgate/shared/control/approval"
	"github.com/hopgate/hopgate/shared/deploy/aws/function"
	"github.com/hopgate/hopgate/shared/deploy/aws/sesmail"
)

func main() {
	i := function.Load()
	if i.MailFrom != "" {
		i.Mailer = sesmail.New(i.AWS, i.MailFrom)
	}
	i.RunStep(approval.Timer)
}
