package config

import (
	"fmt"
	"strings"

	"go.yaml.in/yaml/v3"
)

type position struct{ line, column int }

// exclamations finds each "!", counting as the YAML library does. The library
// drops a lone one from the start of a value and leaves no other trace of it.
func exclamations(text string) map[position]bool {
	found, at := map[position]bool{}, position{1, 1}
	for _, r := range strings.ReplaceAll(strings.TrimPrefix(text, "\ufeff"), "\r\n", "\n") {
		switch r {
		case '\n', '\r', '\u0085', '\u2028', '\u2029':
			at = position{at.line + 1, 0}
		case '!':
			found[at] = true
		}
		at.column++
	}
	return found
}

// refuseTags keeps `when: !has(metadata.ok)` from reading as no condition at
// all, and `when: ! has(metadata.ok)` as its opposite.
func refuseTags(node *yaml.Node, exclamations map[position]bool) error {
	if node.Style&yaml.TaggedStyle != 0 || exclamations[position{node.Line, node.Column}] {
		return fmt.Errorf(`line %d: YAML takes a value that starts with "!" for a tag; put the value in quotes`, node.Line)
	}
	for _, child := range node.Content {
		if err := refuseTags(child, exclamations); err != nil {
			return err
		}
	}
	return nil
}
