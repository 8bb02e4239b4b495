package main

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/hopgate/hopgate/shared/control/delegation/envelope"
)

// envelopeFlags set an envelope's members. One that is not given stays unset, since zero is a limit too.
func envelopeFlags(cmd *cobra.Command, e *envelope.Envelope) {
	count := func(into **int64, name string, lowest, highest int64, usage string) {
		cmd.Flags().Func(name, usage, func(text string) error {
			n, err := strconv.ParseInt(text, 10, 64)
			if *into = &n; err != nil || n < lowest || n > highest {
				return fmt.Errorf("must be a whole number from %d to %d", lowest, highest)
			}
			return nil
		})
	}
	count(&e.Budget.Tokens, "tokens", 0, envelope.MaxTokens, "the `number` of tokens that the agent and its delegates may use")
	count(&e.Budget.MaxFanout, "max-fanout", 0, envelope.MaxCount, "the `number` of delegates that the agent may have")
	count(&e.Budget.MaxRetries, "max-retries", 0, envelope.MaxCount, "the `number` of times that the work may be retried")
	count(&e.MaxHops, "max-hops", 1, envelope.MaxCount, "the `number` of hops deep that the work may go, this one included")
	cmd.Flags().Func("money-usd", "the `dollars` that the agent and its delegates may spend, such as 1.50", func(text string) error {
		e.Budget.Money = new(envelope.Money)
		return e.Budget.Money.UnmarshalJSON([]byte(strings.TrimPrefix(text, "$")))
	})
	cmd.Flags().Func("wall-clock", "the `duration` that the work may take, such as 90s or 10m", func(text string) error {
		if _, err := strconv.ParseUint(text, 10, 64); err == nil {
			text += "s"
		}
		d, err := time.ParseDuration(text)
		if e.Budget.WallClock = new(int64(d / time.Second)); err != nil || d < time.Second || d%time.Second != 0 {
			return errors.New("must be a duration in whole seconds, such as 90s or 10m")
		}
		return nil
	})
	cmd.Flags().StringVar(&e.Root, "root", "", "a `name` for the tree of work in the ledger (default the hop's ID)")
}
