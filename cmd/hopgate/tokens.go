package main

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/hopgate/hopgate/shared/control/screen"
	"github.com/hopgate/hopgate/shared/serve/admin"
)

func revealCommand() *cobra.Command {
	return withJSON(verb("reveal TOKEN", "Print the value behind a PII token; this is audited",
		onNamed(admin.RevealToken, func(w io.Writer, entry screen.Entry) {
			fmt.Fprintln(w, entry.Value)
		})))
}

func eraseCommand() *cobra.Command {
	return withJSON(verb("erase TOKEN", "Erase the value behind a PII token, for good",
		onNamed(admin.EraseToken, func(w io.Writer, erased admin.Erased) {
			fmt.Fprintln(w, erased.Token, "no longer stands for anything")
		})))
}
