package docs

import (
	"cmp"
	"flag"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/base/schema"
	"github.com/hopgate/hopgate/shared/workspace/config"
)

var update = flag.Bool("update", false, "rewrite the generated parts of the reference")

// wantGenerated holds a page, from its marker on, to what the code gives.
func wantGenerated(t *testing.T, path, generated string) {
	const marker = "<!-- The rest is written by `make reference`. -->\n"
	page := read(t, path)
	before, _, _ := strings.Cut(page, marker)
	switch want := before + marker + generated; {
	case *update:
		if err := os.WriteFile(path, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	case page != want:
		t.Errorf("%s is out of date; run `make reference`", path)
	}
}

func TestTheReferenceHasEveryRefusal(t *testing.T) {
	var table strings.Builder
	table.WriteString("\n| Code | HTTP | JSON-RPC | Retry | What to do |\n|---|---|---|---|---|\n")
	for _, kind := range refusal.All() {
		fmt.Fprintf(&table, "| `%s` | %d | %d | %s | %s |\n",
			kind.Code, kind.Status, kind.RPC, map[bool]string{true: "yes"}[kind.Retryable], kind.Advice)
	}
	wantGenerated(t, "reference/errors.md", table.String())
}

func TestTheReferenceHasEverySetting(t *testing.T) {
	var page strings.Builder
	workspace := config.Schema().Properties["workspaces"].Items
	for _, name := range slices.Sorted(maps.Keys(workspace.Properties)) {
		setting := workspace.Properties[name]
		fmt.Fprintf(&page, "\n## %s\n\n%s\n", name, plain(setting.Description))
		if rows := settingRows("", setting); rows != "" {
			page.WriteString("\n| Setting | Takes | Meaning |\n|---|---|---|\n" + rows)
		} else {
			fmt.Fprintf(&page, "\nIt takes %s.\n", takes(setting))
		}
	}
	wantGenerated(t, "reference/settings.md", page.String())
}

func settingRows(prefix string, s *schema.Schema) (rows string) {
	members := cmp.Or(s.Items, s).Properties
	for _, name := range slices.Sorted(maps.Keys(members)) {
		member := members[name]
		rows += fmt.Sprintf("| `%s%s` | %s | %s |\n", prefix, name, takes(member), plain(member.Description))
		if name != "pii" { // an agent's are the workspace's, which have a section of their own
			rows += settingRows(prefix+name+".", member)
		}
	}
	return rows
}

// plain keeps a description's globs and conditions from being read as Markdown.
var plain = strings.NewReplacer("*", `\*`, "|", `\|`, "<", `\<`).Replace

func takes(s *schema.Schema) string {
	var choices []string
	for _, value := range s.Enum {
		if choice := fmt.Sprintf("`%v`", value); !slices.Contains(choices, choice) { // a version can be text or a number
			choices = append(choices, choice)
		}
	}
	for _, other := range s.AnyOf {
		choices = append(choices, takes(other))
	}
	if choices = slices.Compact(choices); len(choices) > 0 {
		list := strings.Join(choices, ", ")
		if last := strings.LastIndex(list, ", "); last >= 0 {
			return list[:last] + " or" + list[last+1:]
		}
		return list
	}
	return cmp.Or(map[string]string{
		"array": "a list", "object": "a map", "string": "text", "integer": "a whole number", "number": "a number", "boolean": "true or false",
	}[s.Type], "an amount") // money alone has no type in the schema
}
