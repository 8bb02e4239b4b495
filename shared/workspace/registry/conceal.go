package registry

import (
	"net/url"
	"slices"
	"strings"

	"github.com/hopgate/hopgate/shared/base/field"
	"github.com/hopgate/hopgate/shared/control/approval"
)

// hidden takes the place of a webhook's path and query, since whoever knows
// those can post to the channel.
const hidden = "/(hidden)"

func conceal(webhook string) string {
	u, err := url.Parse(webhook)
	if err != nil || webhook == "" {
		return ""
	}
	return u.Scheme + "://" + u.Host + hidden
}

// Concealed returns the settings as they can be shown or exported.
func (s Settings) Concealed() Settings {
	s.Approval.Approvers = slices.Clone(s.Approval.Approvers)
	for i, a := range s.Approval.Approvers {
		s.Approval.Approvers[i].Webhook = conceal(a.Webhook)
	}
	return s
}

// Restored is the inverse of Concealed, given the settings that are stored.
func (s Settings) Restored(stored Settings) (Settings, error) {
	s.Approval.Approvers = slices.Clone(s.Approval.Approvers)
	for i, a := range s.Approval.Approvers {
		if !strings.HasSuffix(a.Webhook, hidden) {
			continue
		}
		j := slices.IndexFunc(stored.Approval.Approvers, func(old approval.Approver) bool {
			return old.ID == a.ID && conceal(old.Webhook) == a.Webhook
		})
		if j < 0 {
			return s, field.Errorf(field.Index("approval.approvers", i)+".webhook",
				"an export hid this URL, and none is stored for the approver; give it in full, or name a variable with webhook-env")
		}
		s.Approval.Approvers[i].Webhook = stored.Approval.Approvers[j].Webhook
	}
	return s, nil
}
