package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hopgate/hopgate/shared/serve/admin"
	"github.com/hopgate/hopgate/shared/workspace/registry"
)

// errDrift ends the process with status 2, so that a script can tell it from a failure.
var errDrift = errors.New("the gateway differs from the file")

func applyCommand() *cobra.Command {
	return reconcileCommand("apply", "Apply a configuration file, unless any of it is wrong",
		func(cmd *cobra.Command, in admin.Application) error {
			applied, err := sendFile(cmd, admin.Apply, in, func(parts *admin.Parts) (admin.Applied, error) {
				return parts.Apply(sender(cmd, admin.Plan), sender(cmd, admin.Apply))
			})
			if err != nil && len(applied.Workspaces) == 0 {
				return err
			}
			return errors.Join(output(cmd, applied, showApplied), err)
		})
}

type fileOperation = admin.Operation[admin.Application, admin.Applied]

func sender(cmd *cobra.Command, op fileOperation) admin.Sender {
	return func(in admin.Application) (admin.Applied, error) { return request(cmd, op, in) }
}

// sendFile runs an operation on a file as it is or, if that is too much for one request, in parts.
func sendFile(
	cmd *cobra.Command, op fileOperation, in admin.Application, inParts func(*admin.Parts) (admin.Applied, error),
) (admin.Applied, error) {
	if in.FitsOneRequest() {
		return request(cmd, op, in)
	}
	file, err := validConfig(in.File, anyDeployment)
	if err != nil {
		return admin.Applied{}, err
	}
	parts, err := admin.Split(in, file)
	if err != nil {
		return admin.Applied{}, err
	}
	return inParts(parts)
}

func planCommand() *cobra.Command {
	var exitCode bool
	cmd := reconcileCommand("plan", "Show what applying a configuration file would change",
		func(cmd *cobra.Command, in admin.Application) error {
			plan, err := sendFile(cmd, admin.Plan, in, func(parts *admin.Parts) (admin.Applied, error) {
				return parts.Plan(sender(cmd, admin.Plan))
			})
			if err == nil {
				err = output(cmd, plan, showPlan)
			}
			if err == nil && exitCode && drifts(plan) {
				return errDrift
			}
			return err
		})
	cmd.Flags().BoolVar(&exitCode, "exit-code", false, "exit 2 if anything would change")
	return cmd
}

func reconcileCommand(name, short string, act func(*cobra.Command, admin.Application) error) *cobra.Command {
	var prune bool
	cmd := &cobra.Command{
		Use: name + " FILE", Short: short, Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			application, err := readApplication(cmd, args[0])
			if err != nil {
				return err
			}
			application.Prune = prune
			return act(cmd, application)
		},
	}
	cmd.Flags().BoolVar(&prune, "prune", false, "remove the keys and agents that the file's workspaces leave out")
	return withJSON(cmd)
}

func readApplication(cmd *cobra.Command, path string) (admin.Application, error) {
	text, err := readYAML(cmd, path)
	return admin.NewApplication(text, os.Getenv), err
}

func drifts(plan admin.Applied) bool {
	return slices.ContainsFunc(plan.Workspaces, func(r registry.Result) bool { return len(r.Changes) > 0 })
}

func showApplied(w io.Writer, applied admin.Applied) {
	for _, result := range applied.Workspaces {
		showResult(w, result)
	}
	showWarnings(w, applied.Warnings)
}

func showWarnings(w io.Writer, warnings []string) {
	for _, warning := range warnings {
		fmt.Fprintln(w, "warning:", inert(warning, ""))
	}
}

func showPlan(w io.Writer, plan admin.Applied) {
	for _, result := range plan.Workspaces {
		if len(result.Changes) == 0 {
			showResult(w, result)
			continue
		}
		fmt.Fprintf(w, "%s: would become version %d\n", result.Workspace, result.Version)
		for _, change := range result.Changes {
			showPlanned(w, change)
		}
	}
	showWarnings(w, plan.Warnings)
	if drifts(plan) {
		fmt.Fprintln(w, "Nothing was changed. `hopgate apply` makes these changes.")
	}
}

func showPlanned(w io.Writer, change registry.Change) {
	what, how, _ := strings.Cut(eventName(change.Type), " ")
	sign := cmp.Or(map[string]string{"created": "+", "deleted": "-"}[how], "~")
	fmt.Fprintln(w, " ", sign, strings.TrimSpace(what+" "+change.Key+change.Agent))
	for _, d := range change.Details {
		switch {
		case d.Old.IsZero():
			fmt.Fprintf(w, "      + %s: %s\n", d.Path, d.New)
		case d.New.IsZero():
			fmt.Fprintf(w, "      - %s: %s\n", d.Path, d.Old)
		default:
			fmt.Fprintf(w, "      ~ %s: %s -> %s\n", d.Path, d.Old, d.New)
		}
	}
}
