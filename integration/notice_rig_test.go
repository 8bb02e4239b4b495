//go:build aws && linux

package integration

import (
	"testing"

	"github.com/hopgate/hopgate/integration/rig"
)

func init() {
	locally := startMailing
	startMailing = func(t *testing.T) (*world, func(string) letter) {
		shared, ok := deployment.(*rig.Rig)
		if !ok {
			return locally(t)
		}
		w := worldOn(t, shared)
		return w, func(address string) letter {
			mailbox := shared.Mailbox(address)
			w.eventually("SES has the mail", func() bool { return len(mailbox) > 0 })
			mail := <-mailbox
			return letter{mail.Subject, mail.Text}
		}
	}
}
