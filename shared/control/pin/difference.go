package pin

import (
	"maps"
	"regexp"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/base/visible"
)

// A Difference is one member that a change adds, alters or removes. Its values are as [Show] gives them.
type Difference struct {
	Path   string `json:"path"` // such as inputSchema.properties.to
	Before string `json:"before,omitzero"`
	After  string `json:"after,omitzero"`
}

// Show returns JSON for a person to read, with all that a model would read in it.
func Show(value rawjson.Value) string {
	text := jsontext.Value(value.String())
	_ = text.Format(jsontext.WithIndent("  "), jsontext.AllowInvalidUTF8(true)) // an absent value stays empty
	return visible.Text(string(text))
}

// Differences compares the definitions, if there are two.
func (c Change) Differences() []Difference {
	if c.Before.IsZero() || c.After.IsZero() {
		return nil
	}
	return compare("", c.Before, c.After)
}

// longestPath keeps a long name from being repeated for each member beneath it.
const longestPath = 200

var plainName = regexp.MustCompile(`^[\w$-]+$`)

func compare(path string, before, after rawjson.Value) (found []Difference) {
	was, _ := before.Sorted() // an absent value has no text
	is, _ := after.Sorted()
	if string(was) == string(is) {
		return nil
	} else if !before.IsObject() || !after.IsObject() || len(path) > longestPath {
		return []Difference{{path, Show(before), Show(after)}}
	}
	if path != "" {
		path += "."
	}
	old, now := maps.Collect(before.Members()), maps.Collect(after.Members())
	names := slices.AppendSeq(slices.Collect(maps.Keys(old)), maps.Keys(now))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		step := name
		if !plainName.MatchString(name) {
			step = Show(rawjson.String(name))
		}
		found = append(found, compare(path+step, old[name], now[name])...)
	}
	return found
}
