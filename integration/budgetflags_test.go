package integration

import (
	"strings"
	"testing"
)

func TestSendTakesABudget(t *testing.T) {
	w := newWorld(t, "")
	w.env["HOPGATE_KEY"] = w.secrets["planner"]
	send := func(flags string) error {
		_, err := w.tryCLI(strings.Fields("send researcher Hello " + flags)...)
		return err
	}
	metadata := func() string { return w.peer.last().body.Get("params", "metadata").String() }
	equal(t, "sending", send("--skill summarize"), nil)
	equal(t, "the metadata with no budget", metadata(), `{"skill":"summarize"}`)

	equal(t, "sending",
		send("--skill summarize --tokens 4000 --money-usd 1.50 --wall-clock 10m --max-fanout 0 --max-retries 1 --max-hops 3 --root q3"), nil)
	contains(t, "the metadata", metadata(), `"skill":"summarize"`, `"root_task_id":"q3"`, `"max_hops":3`,
		`"tokens":4000`, `"money_usd":1.5`, `"wall_clock_s":`, `"max_retries":1`, `"max_fanout":0`)
	contains(t, "the ledger", w.cli("ledger", "tree", "q3"), "$1.5")

	for flags, want := range map[string]string{
		"--tokens -1": "whole number", "--tokens 4k": "whole number", "--max-hops 0": "from 1",
		"--money-usd 1,50": "dollars", "--money-usd -1": "dollars", "--wall-clock 0": "whole seconds", "--wall-clock soon": "whole seconds",
	} {
		contains(t, flags, send(flags), strings.Fields(flags)[0], want)
	}
	w.peer.wantCalls(2)
}
