package config

import (
	_ "embed"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/hopgate/hopgate/shared/base/schema"
	"github.com/hopgate/hopgate/shared/control/policy"
	"github.com/hopgate/hopgate/shared/control/screen"
)

// descriptions has a line for each setting: its path within a workspace, a
// space, and what an editor should say of it.
//
//go:embed descriptions.txt
var descriptions string

// Schema returns the JSON Schema of a configuration file, for editors. It knows
// only the manual's spelling of each key and value, though Parse takes others.
func Schema() *schema.Schema {
	said := map[string]string{}
	for line := range strings.Lines(descriptions) {
		path, text, _ := strings.Cut(strings.TrimSpace(line), " ")
		said[path] = text
	}
	file := schema.Generator{}.For(reflect.TypeFor[File]())
	file.Dialect, file.Title = schema.Dialect, "Hopgate configuration"
	workspaces := file.Properties["workspaces"]
	workspaces.Description = "The tenants. Nothing is shared between them."
	describe(workspaces.Items, "", said)

	// These settings take only some of their type's values.
	settings := workspaces.Items.Properties
	omit(settings["default-policy"], string(policy.Warn), string(policy.RequireApproval))
	omit(settings["pii"].Properties["action"], string(screen.Ignore))
	omit(settings["agents"].Items.Properties["pii"].Properties["action"], string(screen.Ignore))
	return file
}

func omit(s *schema.Schema, choices ...any) {
	s.Enum = slices.DeleteFunc(s.Enum, func(choice any) bool { return slices.Contains(choices, choice) })
}

// describe also allows for how YAML reads what people type without quotes.
func describe(s *schema.Schema, prefix string, said map[string]string) {
	s.Format = "" // a date will do for a time
	for _, choice := range s.Enum {
		if number, err := strconv.ParseFloat(choice.(string), 64); err == nil {
			s.Type, s.Enum = "", append(s.Enum, number)
		}
	}
	if s.Items != nil {
		describe(s.Items, prefix, said)
	}
	for name, property := range s.Properties {
		property.Description = said[prefix+name]
		describe(property, prefix+name+".", said)
	}
}
