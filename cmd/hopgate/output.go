package main

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/workspace/registry"
)

func withJSON(cmd *cobra.Command) *cobra.Command {
	cmd.PersistentFlags().Bool("json", false, "print JSON")
	return cmd
}

func wantsJSON(cmd *cobra.Command) bool {
	asJSON, _ := cmd.Flags().GetBool("json")
	return asJSON
}

func writeJSON(w io.Writer, value any) error {
	text, err := json.Marshal(value, json.Deterministic(true), jsontext.WithIndent("  "))
	if err == nil {
		_, err = fmt.Fprintln(w, inert(string(text), layout))
	}
	return err
}

// output prints JSON for a script, or lets show print for a person. Tabs in
// what show writes line up as columns.
func output[Out any](cmd *cobra.Command, out Out, show func(io.Writer, Out)) error {
	if wantsJSON(cmd) {
		return writeJSON(cmd.OutOrStdout(), out)
	}
	var shown strings.Builder
	show(&shown, out)
	columns := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
	fmt.Fprint(columns, inert(shown.String(), layout))
	return columns.Flush()
}

// row writes one line of columns. No cell can break out of its own.
func row(w io.Writer, cells ...string) {
	for i, cell := range cells {
		cells[i] = cmp.Or(inert(cell, ""), "-")
	}
	fmt.Fprintln(w, strings.Join(cells, "\t"))
}

// table returns a show function for a list. If the list is empty it prints the
// hint instead.
func table[T any](hint, header string, cells func(T) []string) func(io.Writer, []T) {
	return func(w io.Writer, items []T) {
		if len(items) == 0 {
			fmt.Fprintln(w, hint)
			return
		}
		fmt.Fprintln(w, header)
		for _, item := range items {
			row(w, cells(item)...)
		}
	}
}

func showResult(w io.Writer, result registry.Result) {
	if len(result.Changes) == 0 {
		fmt.Fprintf(w, "%s: no change (version %d)\n", result.Workspace, result.Version)
		return
	}
	fmt.Fprintf(w, "%s: version %d\n", result.Workspace, result.Version)
	for _, change := range result.Changes {
		line := eventName(change.Type)
		if name := change.Key + change.Agent; name != "" {
			line += ": " + name
		}
		if len(change.Changed) > 0 {
			line += " (" + strings.Join(change.Changed, ", ") + ")"
		}
		fmt.Fprintln(w, "  "+line)
	}
}

// eventName returns words such as "key created".
func eventName(kind audit.Type) string {
	return strings.ToLower(strings.ReplaceAll(strings.TrimPrefix(string(kind), "A2A_"), "_", " "))
}

func timestamp(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format(time.RFC3339)
}
