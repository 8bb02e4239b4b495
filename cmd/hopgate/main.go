// Hopgate runs the gateway on one machine, and administers any deployment of it.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/spf13/cobra"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	if err := rootCommand().ExecuteContext(ctx); err != nil {
		fmt.Fprintln(os.Stderr, "hopgate:", inert(err.Error(), layout))
		if errors.Is(err, errDrift) {
			os.Exit(2)
		}
		os.Exit(1)
	}
}

// version is set by `make dist`.
var version string

func builtVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		return info.Main.Version
	}
	return ""
}

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "hopgate",
		Short: "Govern agent-to-agent calls",
		Long: `Hopgate governs agent-to-agent (A2A) calls. Try "hopgate demo".

Administration commands reach the gateway at HOPGATE_URL (default ` + defaultURL + `)
with the operator token in HOPGATE_TOKEN.`,
		Version:       cmp.Or(version, builtVersion()),
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.AddCommand(
		demoCommand(),
		initCommand(),
		devCommand(),
		sendCommand(),
		validateCommand(),
		planCommand(),
		applyCommand(),
		exportCommand(),
		schemaCommand(),
		policyCommand(),
		hopsCommand(),
		usageCommand(),
		operatorsCommand(),
		workspacesCommand(),
		keysCommand(),
		usersCommand(),
		agentsCommand(),
		toolsCommand(),
		sessionsCommand(),
		auditCommand(),
		piiCommand(),
		approvalsCommand(),
		pushCommand(),
		ledgerCommand(),
		doctorCommand(),
		restoreCommand(),
		rotateCommand(),
	)
	return root
}
