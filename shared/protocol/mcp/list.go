package mcp

import (
	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/protocol/call"
)

// A List says how a method's result lists what a server offers.
type List struct {
	Member string // of the result, which holds the entries
	Use    Method // that uses one of them
	name   string // the member of an entry that names it
}

var lists = map[Method]List{
	ListTools:     {"tools", CallTool, "name"},
	ListPrompts:   {"prompts", GetPrompt, "name"},
	ListResources: {"resources", ReadResource, "uri"},
	ListTemplates: {"resourceTemplates", ReadResource, "uriTemplate"},
}

// List returns the method's list, if it has one.
func (m Method) List() (List, bool) {
	list, ok := lists[m]
	return list, ok
}

// Describes reports whether the method's result is the server's account of what it offers.
func (m Method) Describes() bool {
	_, isList := lists[m]
	return isList || m == Initialize || m == Discover
}

// Name returns an entry's name, or "" if it has none or clients could read two.
func (l List) Name(entry rawjson.Value) string {
	if entry.Ambiguous(l.name) != "" {
		return ""
	}
	return entry.Get(l.name).Text()
}

// Skills returns the names under which the use of an entry would be judged.
func (l List) Skills(name string) []string {
	if l == lists[ListResources] {
		return uriSkills(name)
	}
	return []string{call.SkillName(name)}
}

// Private returns a result that no shared cache may keep, since what one caller may
// see says nothing of the next.
func (r Request) Private(result rawjson.Value) rawjson.Value {
	if r.Method == CallTool || result.Get("cacheScope").Text() != "public" {
		return result
	}
	return result.With(rawjson.String("private"), "cacheScope")
}
