// Package docs tests the manual against the code.
package docs

import (
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/port/egress"
	"github.com/hopgate/hopgate/shared/serve/api"
	"github.com/hopgate/hopgate/shared/serve/rotation"
	"github.com/hopgate/hopgate/shared/workspace/config"
)

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func pages(t *testing.T) map[string]string {
	paths, _ := filepath.Glob("*/*.md")
	texts := map[string]string{}
	for _, path := range append(paths, "tutorial.md", "concepts.md", "../README.md", "../CONTRIBUTING.md", "../CHANGELOG.md") {
		texts[path] = read(t, path)
	}
	return texts
}

func TestEveryRouteIsInTheManual(t *testing.T) {
	page := read(t, "reference/api.md")
	for _, route := range api.Routes {
		hint := strings.HasPrefix(route.Path, "/a2a/.well-known") // it only points to the right path
		if route.Function != api.Admin && !hint && !strings.Contains(page, "`"+strings.TrimSpace(route.Method+" "+route.Path)+"`") {
			t.Errorf("api.md lacks %s %s", route.Method, route.Path)
		}
	}
}

// names returns the JSON names of a type's fields, at any depth.
func names(t reflect.Type) (all []string) {
	for t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice || t.Kind() == reflect.Map {
		t = t.Elem()
	}
	if t.Kind() != reflect.Struct {
		return nil
	}
	for f := range t.Fields() {
		if name, _, _ := strings.Cut(f.Tag.Get("json"), ","); name != "" {
			all = append(all, name)
		}
		if f.IsExported() {
			all = append(all, names(f.Type)...)
		}
	}
	return all
}

func TestEveryEventAndFieldIsInTheManual(t *testing.T) {
	wanted := names(reflect.TypeFor[audit.Event]())
	sources, _ := filepath.Glob("../shared/audit/*.go")
	for _, source := range sources {
		for _, match := range regexp.MustCompile(`Type = "(\w+)"`).FindAllStringSubmatch(read(t, source), -1) {
			wanted = append(wanted, match[1])
		}
	}
	page := read(t, "reference/events.md")
	for _, name := range wanted {
		if !strings.Contains(page, "`"+name+"`") {
			t.Errorf("events.md lacks %s", name)
		}
	}
}

func TestEveryPurposeOfADataKeyIsInTheManual(t *testing.T) {
	page := read(t, "reference/keys.md")
	for _, purpose := range append(rotation.Names(), rotation.Fixed...) {
		if !strings.Contains(page, "`"+string(purpose)+"`") {
			t.Errorf("keys.md lacks %s", purpose)
		}
	}
}

func TestEveryCodeInTheManualExists(t *testing.T) {
	var source strings.Builder
	err := filepath.WalkDir("../shared", func(path string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(path, ".go") && !strings.HasSuffix(path, "_test.go") {
			source.WriteString(read(t, path))
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	for path, page := range pages(t) {
		for _, code := range regexp.MustCompile(`\bA2A_[A-Z0-9_]+[A-Z]\b`).FindAllString(page, -1) {
			if !strings.Contains(source.String(), code) {
				t.Errorf("%s names %s, which the code does not", path, code)
			}
		}
	}
}

func TestEveryConfigurationFileInTheManualLoads(t *testing.T) {
	loaded := 0
	for path, page := range pages(t) {
		for _, block := range regexp.MustCompile("(?s)```yaml\n(workspaces:\n +- .*?)```").FindAllStringSubmatch(page, -1) {
			file, err := config.Parse(block[1])
			if err == nil {
				err = file.Validate(egress.Rules{})
			}
			if loaded++; err != nil {
				t.Errorf("%s: %v", path, err)
			}
		}
	}
	if loaded == 0 {
		t.Error("no example was found")
	}
}

func TestEveryLinkLeadsSomewhere(t *testing.T) {
	for path, page := range pages(t) {
		for _, link := range regexp.MustCompile(`\]\(([^):#]*)(?:#([\w-]+))?\)`).FindAllStringSubmatch(page, -1) {
			target := path
			if link[1] != "" {
				target = filepath.Join(filepath.Dir(path), link[1])
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s links to %s, which is not there", path, link[1])
			} else if link[2] != "" && !regexp.MustCompile(`(?im)^#+ `+strings.ReplaceAll(link[2], "-", `\W+`)+`$`).MatchString(read(t, target)) {
				t.Errorf("%s links to the heading %s, which %s lacks", path, link[2], target)
			}
		}
	}
}
