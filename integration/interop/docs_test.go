package interop

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// Each paragraph of a snippet is in the source, whatever its indentation there.
func TestTheManualShowsTheCodeThatTheTestsRun(t *testing.T) {
	chain, _, _ := strings.Cut(read(t, "../../docs/guides/delegation.md"), "\n## Report usage")
	manual := read(t, "../../docs/*/clients.md", "../../docs/guides/peers.md") + chain
	for language, patterns := range map[string][]string{
		"go": {"go*_test.go"}, "ts": {"js/src/*.ts"}, "python": {"python/*/*.py", "python/*/*/*.py"}, "json": {"python/*/*/*.json"},
	} {
		code := unindented(read(t, patterns...))
		snippets := regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatch(manual, -1)
		if len(snippets) == 0 {
			t.Errorf("the manual shows no %s", language)
		}
		for _, snippet := range snippets {
			for paragraph := range strings.SplitSeq(snippet[1], "\n\n") {
				if !strings.Contains(code, unindented(paragraph)) {
					t.Errorf("this is not in %s:\n%s", patterns, paragraph)
				}
			}
		}
	}
}

func unindented(code string) string {
	return regexp.MustCompile(`(?m)^[ \t]+`).ReplaceAllString(code, "")
}

func read(t *testing.T, patterns ...string) string {
	var all strings.Builder
	var paths []string
	for _, pattern := range patterns {
		found, _ := filepath.Glob(pattern) // the patterns are well formed
		paths = append(paths, found...)
	}
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		all.Write(text)
	}
	return strings.ReplaceAll(all.String(), "\r\n", "\n")
}
