// Package shared_test holds the rules of the tree's layout.
package shared_test

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"testing"
)

const prefix = "github.com/hopgate/hopgate/shared/"

// layers are the folders of shared/, lowest first.
var layers = []string{"base", "port", "audit", "protocol", "control", "workspace", "hop", "serve", "deploy"}

// betweenControls lists the controls that import another. It may only shrink.
var betweenControls = []string{
	"approval → delegation",
	"approval → pii",
	"approval → session",
	"approval → task",
	"push → screen",
	"push → task",
	"screen → pii",
}

// imports returns the packages of shared/ that each package there imports,
// tests aside, as the elements of their paths.
func imports(t *testing.T) (pairs [][2][]string) {
	err := fs.WalkDir(os.DirFS("."), ".", func(file string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(file, ".go") || strings.HasSuffix(file, "_test.go") {
			return err
		}
		source, err := parser.ParseFile(token.NewFileSet(), file, nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		for _, spec := range source.Imports {
			if to, ours := strings.CutPrefix(strings.Trim(spec.Path.Value, `"`), prefix); ours {
				pairs = append(pairs, [2][]string{strings.Split(path.Dir(file), "/"), strings.Split(to, "/")})
			}
		}
		return nil
	})
	if err != nil || len(pairs) == 0 {
		t.Fatalf("found %d imports: %v", len(pairs), err)
	}
	return pairs
}

func TestImportsPointDown(t *testing.T) {
	for _, pair := range imports(t) {
		from, to := slices.Index(layers, pair[0][0]), slices.Index(layers, pair[1][0])
		if from < 0 || to < 0 || to > from {
			t.Errorf("%s imports %s, which is not in its layer or a lower one", strings.Join(pair[0], "/"), strings.Join(pair[1], "/"))
		}
	}
}

func TestControlsImportOneAnotherOnlyAsListed(t *testing.T) {
	var found []string
	for _, pair := range imports(t) {
		if from, to := pair[0], pair[1]; from[0] == "control" && to[0] == "control" && from[1] != to[1] {
			found = append(found, from[1]+" → "+to[1])
		}
	}
	slices.Sort(found)
	if found = slices.Compact(found); !slices.Equal(found, betweenControls) {
		t.Errorf("the imports between controls are\n\t%q\nand the list, which may only shrink, is\n\t%q", found, betweenControls)
	}
}
