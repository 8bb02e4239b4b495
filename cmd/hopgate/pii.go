package main

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/spf13/cobra"

	"github.com/hopgate/hopgate/shared/base/document"
	"github.com/hopgate/hopgate/shared/control/pii"
	"github.com/hopgate/hopgate/shared/control/screen"
)

func piiCommand() *cobra.Command {
	return group("pii", "Try the PII detector, and reveal or erase tokens", scanCommand(), revealCommand(), eraseCommand())
}

func scanCommand() *cobra.Command {
	var jsonl bool
	scan := &cobra.Command{
		Use:   "scan [FILE...]",
		Short: "Find PII in files or standard input, offline",
		Long: `Prints FILE:LINE:COLUMN: TYPE for each value found, and never the value. It reads
documents and archives as the gateway does, and prints FILE: TYPE for those.

With --jsonl, each input line is {"text": "..."} and each output line is
{"spans": [{"type", "start", "end"}]}, in byte offsets of the text.`,
		RunE: func(cmd *cobra.Command, paths []string) error {
			if len(paths) == 0 {
				paths = []string{"-"}
			}
			out := bufio.NewWriter(cmd.OutOrStdout())
			var failures []error
			for _, path := range paths {
				failures = append(failures, scanFile(cmd, out, path, jsonl))
			}
			return errors.Join(append(failures, out.Flush())...)
		},
	}
	scan.Flags().BoolVar(&jsonl, "jsonl", false, "read and write JSON Lines")
	return scan
}

func scanFile(cmd *cobra.Command, out io.Writer, path string, jsonl bool) error {
	content, err := readText(cmd, path)
	if err != nil {
		return err
	}
	if path == "-" {
		path = "stdin"
	}
	if jsonl {
		return scanLines(out, path, content)
	}
	rules, err := screen.Compile(screen.Settings{})
	if err != nil {
		return err
	}
	if text, ok := document.AsText(string(content)); ok {
		printPlaces(out, path, text.Value, rules.Find(text))
		return nil
	}
	return scanDocument(out, cmd.ErrOrStderr(), path, string(content), rules)
}

func scanDocument(out, notes io.Writer, name, content string, rules *screen.Rules) error {
	result, err := new(document.Reader).Visit(content, func(text document.Text, _ func(int, int, []byte)) {
		for _, span := range rules.Find(text) {
			fmt.Fprintf(out, "%s: %s\n", name, span.Type)
		}
	})
	if err != nil {
		return fmt.Errorf("%s cannot be read: %w", name, err)
	}
	if result.Opaque {
		fmt.Fprintf(notes, "%s is or holds an image or other data that was not scanned\n", name)
	}
	return nil
}

func printPlaces(out io.Writer, name, text string, spans []pii.Span) {
	line, lineStart, counted := 1, 0, 0
	for _, span := range spans {
		passed := text[counted:span.Start]
		if n := strings.Count(passed, "\n"); n > 0 {
			line, lineStart = line+n, counted+strings.LastIndexByte(passed, '\n')+1
		}
		counted = span.Start
		fmt.Fprintf(out, "%s:%d:%d: %s\n", name, line, span.Start-lineStart+1, span.Type)
	}
}

func scanLines(out io.Writer, name string, content []byte) error {
	number := 0
	for line := range bytes.Lines(content) {
		if number++; len(bytes.TrimSpace(line)) == 0 {
			continue
		}
		var in struct {
			Text *string `json:"text"`
		}
		// The decoder's own error can quote the text.
		if json.Unmarshal(line, &in, json.MatchCaseInsensitiveNames(true)) != nil || in.Text == nil {
			return fmt.Errorf(`%s:%d: each line must be one JSON object in UTF-8 with a "text" string`, name, number)
		}
		result, err := json.Marshal(struct {
			Spans []pii.Span `json:"spans"`
		}{new(pii.Detector).Find(*in.Text)})
		if err != nil {
			return err
		}
		fmt.Fprintf(out, "%s\n", result)
	}
	return nil
}
