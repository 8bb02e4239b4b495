package registry

import (
	"bytes"
	"slices"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/rawjson"
)

// A Detail is one setting that a change adds, alters or removes.
type Detail struct {
	Path string        `json:"path"` // such as policies[no-deletes].action
	Old  rawjson.Value `json:"old,omitzero"`
	New  rawjson.Value `json:"new,omitzero"`
}

// detail fills in the values that the draft's changes are between.
func (d draft) detail() {
	oldKeys, newKeys := d.before.KeysByID(), d.after.KeysByID()
	for i := range min(len(d.changes), defaults.MaxPlanDetails) {
		switch c := &d.changes[i]; c.Type {
		case audit.WorkspaceCreated, audit.WorkspaceUpdated:
			c.Details = d.settingsDetails()
		case audit.KeyCreated, audit.KeyUpdated:
			c.Details = compare(flatten(oldKeys, c.Key), flatten(newKeys, c.Key))
		case audit.AgentCreated, audit.AgentUpdated:
			c.Details = append(compare(flatten(d.before.Agents, c.Agent), flatten(d.after.Agents, c.Agent)),
				secretDetail("credential", d.before.Credentials[c.Agent], d.after.Credentials[c.Agent])...)
		default:
		}
	}
}

func (d draft) settingsDetails() []Detail {
	before, after := d.before.Settings, d.after.Settings
	details := compare(leavesOf(before), leavesOf(after))
	old, now := leavesOf(before.Concealed()), leavesOf(after.Concealed())
	for i, detail := range details {
		details[i].Old, details[i].New = old[detail.Path], now[detail.Path]
	}
	for _, name := range union(d.before.Secrets, d.after.Secrets) {
		details = append(details, secretDetail("$"+name, d.before.Secrets[name], d.after.Secrets[name])...)
	}
	return details
}

func secretDetail(path string, old, now []byte) []Detail {
	if bytes.Equal(old, now) {
		return nil
	}
	detail := Detail{Path: path}
	if old != nil {
		detail.Old = rawjson.String("(secret)")
	}
	if now != nil {
		detail.New = rawjson.String("(new secret)")
	}
	return []Detail{detail}
}

// leaves are a declaration's values, by path.
type leaves map[string]rawjson.Value

func compare(old, now leaves) (details []Detail) {
	for _, path := range union(old, now) {
		if old[path] != now[path] {
			details = append(details, Detail{path, old[path], now[path]})
		}
	}
	return details
}

func flatten[T any](entries map[string]T, id string) leaves {
	if !has(entries, id) {
		return nil
	}
	return leavesOf(entries[id])
}

func leavesOf(declaration any) leaves {
	l := leaves{}
	l.addMembers("", rawjson.Marshal(declaration))
	return l
}

func (l leaves) addMembers(prefix string, object rawjson.Value) {
	for name, value := range object.Members() {
		if name != "id" { // it is in the path
			l.add(prefix+name, value)
		}
	}
}

// add files a list's entries by their IDs, so that inserting a rule does not
// look like a change to each one after it. The list's own value is their order.
func (l leaves) add(path string, value rawjson.Value) {
	var ids []rawjson.Value
	for entry := range value.Elements() {
		ids = append(ids, entry.Get("id"))
	}
	switch {
	case value.IsObject():
		l.addMembers(path+".", value)
	case len(ids) == 0 || slices.Contains(ids, rawjson.Value{}):
		l[path] = value
	default:
		l[path] = rawjson.Array(ids...)
		for entry := range value.Elements() {
			l.addMembers(path+"["+entry.Get("id").Text()+"].", entry)
		}
	}
}
