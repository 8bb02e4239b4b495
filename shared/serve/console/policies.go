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
	operations := choices(string(policy.Operations[0]), policy.Operations[1:]...)
	data.Form = form{
		{Name: "source", Label: "From", into: &in.Source},
		{Name: "target", Label: "To", Required: true, into: &in.Target},
		{Name: "skill", Label: "Skill", into: &in.Skill},
		{Name: "operation", Label: "Operation", Options: operations, into: &in.Operation},
		{Name: "key", Label: "Key", Advanced: true, into: &in.Key},
		{Name: "session", Label: "Session", Advanced: true, into: &in.Session},
		{Name: "data", Label: "Data part (JSON)", Type: "textarea", Advanced: true, into: &in.Data},
		{Name: "metadata", Label: "Metadata (JSON)", Type: "textarea", Advanced: true, into: &in.Metadata},
	}
	if v.posted() {
		data.Form.submit(v, func() (err error) { data.Verdict, err = run(v, admin.TryPolicy, in); return err })
	}
	v.show("policies", "Policies", data)
	return nil
}
