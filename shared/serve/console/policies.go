package console

import (
	"github.com/hopgate/hopgate/shared/control/policy"
	"github.com/hopgate/hopgate/shared/serve/admin"
	"github.com/hopgate/hopgate/shared/workspace/registry"
	"github.com/hopgate/hopgate/shared/workspace/trial"
)

// policies takes the tester's form as a POST, which keeps a message's data out of addresses.
func policies(v *visit) (err error) {
	var data struct {
		admin.SettingsInfo
		Controls registry.Settings // all but the policy
		Form     form
		Verdict  trial.Verdict
	}
	if data.SettingsInfo, err = run(v, admin.ShowSettings, v.whole()); err != nil {
		return err
	}
	data.Controls = data.Settings
	data.Controls.Settings = policy.Settings{RequireSkill: data.Settings.RequireSkill}

	in := admin.Trial{Workspace: v.Workspace}
	operations := choices("message/send, or tools/call", policy.Operations...)
	data.Form = form{
		{Name: "source", Label: "From", into: &in.Source, Hint: "An agent, or a key's ID."},
		{Name: "target", Label: "To", Required: true, into: &in.Target},
		{Name: "skill", Label: "Skill or tool", into: &in.Skill},
		{Name: "operation", Label: "Operation", Options: operations, into: &in.Operation},
		{Name: "key", Label: "Key", Advanced: true, into: &in.Key},
		{Name: "session", Label: "Session", Advanced: true, into: &in.Session},
		{Name: "text", Label: "Text", Type: "textarea", Advanced: true, into: &in.Text},
		{Name: "data", Label: "Data part or arguments (JSON)", Type: "textarea", Advanced: true, into: &in.Data},
		{Name: "metadata", Label: "Metadata (JSON)", Type: "textarea", Advanced: true, into: &in.Metadata},
		{
			Name: "user.subject", Label: "User", Advanced: true, into: &in.User.Subject,
			Hint: "The subject of the person whom the hop is for.",
		},
		{Name: "user.issuer", Label: "User's issuer", Advanced: true, into: &in.User.Issuer},
		{Name: "user.claims", Label: "User's claims (JSON)", Type: "textarea", Advanced: true, into: &in.User.Claims},
		{Name: "chain.depth", Label: "Depth in the chain", Type: "number", Advanced: true, into: &in.Chain.Depth},
		{Name: "chain.root", Label: "Root caller", Advanced: true, into: &in.Chain.Root},
		{
			Name: "chain.authority", Label: "Authority", Type: "textarea",
			Advanced: true, into: &in.Chain.Authority, Hint: "One scope on each line.",
		},
	}
	if v.posted() {
		data.Form.submit(v, func() (err error) { data.Verdict, err = run(v, admin.TryPolicy, in); return err })
	}
	v.show("policies", "Policies", data)
	return nil
}
