// Bench measures governed hops beside a bare reverse proxy, in one run on one
// machine. Compare the ratios; the absolute figures belong to the machine.
package main

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"regexp"
	"runtime"
	"strings"
	"text/tabwriter"
	"time"
)

var (
	window = flag.Duration("window", time.Second, "how long each measurement lasts")
	rounds = flag.Int("rounds", 5, "how many times each is taken; the median is printed")
	only   = flag.String("only", ".", "run the suites whose names match this regular expression")
	soak   = flag.Duration("soak", 0, "in place of the suites, keep up the load this long and print the gateway's memory")

	others    []trial // of -beside
	agentAddr = flag.String("agent", "127.0.0.1:0", "where the stub agent listens; fix the port for -beside")

	proxy  = flag.String("proxy", "", "run as a baseline proxy for the agent at this URL (the benchmark does this itself)")
	synced = flag.String("synced", "", "with -proxy, sync two writes for each request to a store in this directory")
)

var suites = []struct {
	name string
	run  func(*testbed, *report) error
}{
	{"hops", (*testbed).hops},
	{"kinds", (*testbed).kinds},
	{"sizes", (*testbed).sizes},
	{"calls", (*testbed).calls},
	{"streams", (*testbed).streams},
	{"scale", (*testbed).scale},
	{"memory", (*testbed).memory},
}

func main() {
	flag.Func("beside",
		"also measure another gateway, which forwards to the stub agent: its `URL` and, after a comma, its bearer key; repeatable",
		func(value string) error {
			url, key, _ := strings.Cut(value, ",")
			others = append(others, trial{name: url, url: url, key: key, body: sends(1000)})
			return nil
		})
	flag.Parse()
	run := benchmark
	if *proxy != "" {
		run = func() error { return serveProxy(*proxy, *synced) }
	}
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func benchmark() error {
	chosen, err := regexp.Compile(*only)
	if err != nil {
		return err
	}
	bed, err := newTestbed()
	if err != nil {
		return err
	}
	defer bed.Close()
	if *soak > 0 {
		return bed.soak(*soak)
	}

	fmt.Printf("Hopgate has a key, %d policy rules, REDACT, a session, the chain and synced audit writes, with the sealer running.\n",
		policyRules)
	fmt.Printf("Load, gateway and agent share %d cores. Medians of %d rounds of %v.\n", runtime.NumCPU(), *rounds, *window)
	for _, suite := range suites {
		if !chosen.MatchString(suite.name) {
			continue
		}
		fmt.Println()
		out := &report{tabwriter.NewWriter(os.Stdout, 0, 0, 3, ' ', 0)}
		if err := cmp.Or(suite.run(bed, out), out.Flush()); err != nil {
			return fmt.Errorf("%s: %w", suite.name, err)
		}
	}
	return nil
}

// A report is one table.
type report struct{ *tabwriter.Writer }

func (r *report) row(format string, args ...any) { fmt.Fprintf(r, format+"\n", args...) }

func ms(d time.Duration) float64 { return d.Seconds() * 1000 }
