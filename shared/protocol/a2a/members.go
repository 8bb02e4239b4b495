package a2a

import (
	"slices"
	"strings"

	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/base/refusal"
)

// The members of each object that the gateway decides on.
var (
	ofCall          = []string{"jsonrpc", "id", "method", "params"}
	ofParams        = []string{"message", "metadata", "configuration", "skill", "id", "taskId", "name", "tenant"}
	ofConfiguration = []string{"blocking", "returnImmediately", "pushNotificationConfig", "taskPushNotificationConfig"}
	ofMetadata      = []string{"skill", "delegation"}
	ofMessage       = []string{"kind", "role", "parts", "messageId", "taskId", "contextId", "referenceTaskIds", "metadata"}
	ofPart          = []string{"kind", "text", "data", "file", "raw", "url"}
	ofReply         = []string{"jsonrpc", "id", "result", "error"}
)

// members are some of an object's members, found in one pass. Each
// [rawjson.Value.Get] would read through the whole message again.
type members struct {
	names  []string
	values [8]rawjson.Value
	twice  string // a name that peers could read in two ways
}

// pick finds up to eight members, under any spelling of their names.
func pick(object rawjson.Value, names []string) members {
	m := members{names: names}
	for name, value := range object.Members() {
		switch i := slices.IndexFunc(names, func(want string) bool { return rawjson.SameName(name, want) }); {
		case i < 0:
		case m.values[i].IsZero():
			m.values[i] = value
		case value == m.values[i] && names[i] != strings.ToLower(names[i]): // in camelCase and in snake_case, to suit any peer
		default:
			m.twice = names[i]
		}
	}
	return m
}

// get returns a member that was picked.
func (m *members) get(name string) rawjson.Value { return m.values[slices.Index(m.names, name)] }

// unambiguous refuses an object of which peers could read a member in two ways.
func (m *members) unambiguous(path string) error {
	if m.twice == "" {
		return nil
	}
	return refusal.InvalidJSON.New("%s has a duplicate key: %q under two spellings", path, m.twice)
}
