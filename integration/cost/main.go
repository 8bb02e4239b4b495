// Cost prices hops on AWS. It runs the real pipeline and sealer on the embedded
// store, and counts their calls and the sizes of their items as AWS would.
package main

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"text/tabwriter"

	"golang.org/x/sync/errgroup"
)

var (
	trickle = load{instances: 1, workspaces: 1, window: 1, sweepEvery: 1} // each second stands for a minute
	busy    = []load{
		busyLoad(1, false), busyLoad(10, false), busyLoad(100, false),
		busyLoad(1, true), busyLoad(10, true), busyLoad(100, true),
	}
)

func main() {
	if err := run(context.Background()); err != nil {
		fmt.Fprintln(os.Stderr, "cost:", err)
		os.Exit(1)
	}
}

// run measures the loads together, since each mostly waits for its peer.
func run(ctx context.Context) error {
	agent := httptest.NewServer(http.HandlerFunc(answer))
	defer agent.Close()
	slog.SetDefault(slog.New(meteredLog{slog.NewTextHandler(os.Stderr, nil)}))
	loads := append([]load{trickle}, busy...)
	measured := make([]measurement, len(loads))
	group, ctx := errgroup.WithContext(ctx)
	for i, l := range loads {
		group.Go(func() (err error) {
			measured[i], err = l.measure(ctx, agent.URL)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	if err := report(measured[0], measured[1:]); err != nil {
		return err
	}
	ctx = context.WithoutCancel(ctx) // the group has ended it
	if err := reportTrees(ctx); err != nil {
		return err
	}
	return reportStreams(ctx)
}

func report(trickle measurement, busy []measurement) error {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 3, ' ', 0)
	cells := func(name string, of func(measurement) any) {
		fmt.Fprint(table, name)
		for _, m := range busy {
			fmt.Fprint(table, "\t", of(m))
		}
		fmt.Fprintln(table)
	}
	row := func(name string, scale float64, of func(bill) float64) {
		cells(name, func(m measurement) any { return fmt.Sprintf("%.2f", scale*m.perHop(of(m.hops))) })
	}
	heading := func(name string) { fmt.Fprintf(table, "%[2]s\n%[1]s%[2]s\n", name, strings.Repeat("\t", len(busy))) }
	cells("Workspaces sharing 100 hops/s, with a 1 s peer", func(m measurement) any { return m.workspaces })
	cells("In a session", func(m measurement) any { return map[bool]string{false: "no", true: "yes"}[m.inSession] })
	heading("Dollars a million hops")
	for _, line := range lines {
		row(line.name, 1e6, line.price)
	}
	row("Total", 1e6, bill.total)
	heading("For each hop")
	row("Write units, hop", 1, func(b bill) float64 { return b.send.writes })
	row("Read units, hop", 1, func(b bill) float64 { return b.send.reads })
	row("Write units, sealing", 1, func(b bill) float64 { return b.sealer.writes })
	row("Read units, sealing", 1, func(b bill) float64 { return b.sealer.reads })
	row("Signatures, for each 1,000", 1000, func(b bill) float64 { return b.sealer.signatures })
	row("Log bytes", 1, func(b bill) float64 { return b.send.logBytes + b.sealer.logBytes })

	fmt.Fprintf(table, "\nDollars a month\nIdle\t%.2f\n", standingCharges(1)+minutesAMonth*trickle.idleSweep.total())
	fmt.Fprintf(table, "One hop a minute\t%.2f\n", standingCharges(3)+minutesAMonth*trickle.perHop(trickle.hops.total()))
	return table.Flush()
}
