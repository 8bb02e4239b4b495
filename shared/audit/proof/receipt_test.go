package proof_test

import (
	"bytes"
	stdjson "encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/hopgate/hopgate/shared/audit/proof"
)

func TestAReformattedReceiptVerifies(t *testing.T) {
	var tree any
	if err := stdjson.Unmarshal(vector("receipt.json"), &tree); err != nil {
		t.Fatal(err)
	}
	// On one line, with its members sorted and <, & and > escaped.
	if got := fault(t, must(stdjson.Marshal(tree)), vectorKeys(), nil); got.Fault != "" {
		t.Errorf("got %+v", got)
	}
}

func TestEveryEventOfEverySizeOfBatchCanBeProved(t *testing.T) {
	empty := newHistory(t)
	for size := 1; size <= 33; size++ {
		h := empty.seal("genuine", size)
		receipt := proof.Receipt{Version: proof.Version, Workspace: "acme", HopID: "H", Checkpoints: []proof.Checkpoint{h.head}}
		receipt.Checkpoints[0].Leaves = nil
		for i, line := range h.lines[:size] {
			receipt.Events = append(receipt.Events, proof.Inclusion{Line: string(bytes.TrimSpace(line)), Path: proof.Path(h.head.Leaves, i)})
		}
		if got := fault(t, must(json.Marshal(receipt)), h.keys, nil); got.Fault != "" {
			t.Errorf("a batch of %d: %+v", size, got)
		}
	}
}

func TestATamperedReceiptFails(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*proof.Receipt)
		want   proof.Error
	}{
		"an edited event": {
			func(r *proof.Receipt) { r.Events[1].Line = strings.Replace(r.Events[1].Line, ":200", ":403", 1) }, at(proof.Edited, 0, 8),
		},
		"a renumbered event": {
			func(r *proof.Receipt) { r.Events[0].Line = strings.Replace(r.Events[0].Line, ":6", ":5", 1) }, at(proof.Edited, 0, 5),
		},
		"not an event":         {func(r *proof.Receipt) { r.Events[0].Line = "" }, at(proof.Unsealed, 0, 0)},
		"an edited path":       {func(r *proof.Receipt) { r.Events[0].Path[1][0]++ }, at(proof.Edited, 0, 6)},
		"a shorter path":       {func(r *proof.Receipt) { r.Events[0].Path = r.Events[0].Path[1:] }, at(proof.Edited, 0, 6)},
		"a longer path":        {func(r *proof.Receipt) { r.Events[1].Path = []proof.Hash{{}} }, at(proof.Edited, 0, 8)},
		"a repeated event":     {func(r *proof.Receipt) { r.Events = append(r.Events, r.Events[1]) }, at(proof.Reordered, 0, 8)},
		"swapped events":       {func(r *proof.Receipt) { slices.Reverse(r.Events) }, at(proof.Missing, 0, 3)},
		"no events":            {func(r *proof.Receipt) { r.Events = nil }, at(proof.Empty, 0, 0)},
		"no checkpoints":       {func(r *proof.Receipt) { r.Checkpoints = nil }, at(proof.Unsealed, 0, 6)},
		"an edited checkpoint": {func(r *proof.Receipt) { r.Checkpoints[1].Epoch++ }, at(proof.BadCheckpoint, 0, 8)},
		"unsigned leaves":      {func(r *proof.Receipt) { r.Checkpoints[1].Leaves = []proof.Hash{{}} }, at(proof.BadCheckpoint, 0, 8)},
		"another hop":          {func(r *proof.Receipt) { r.HopID = "other" }, at(proof.Foreign, 0, 6)},
		"another workspace":    {func(r *proof.Receipt) { r.Workspace = "globex" }, at(proof.Foreign, 0, 3)},
	} {
		var receipt proof.Receipt
		if err := json.Unmarshal(vector("receipt.json"), &receipt); err != nil {
			t.Fatal(err)
		}
		c.change(&receipt)
		if got := fault(t, must(json.Marshal(receipt)), vectorKeys(), nil); got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}

func TestAReceiptHoldsNothingThatIsNotChecked(t *testing.T) {
	receipt := vector("receipt.json")
	for _, file := range [][]byte{
		bytes.Replace(receipt, []byte(`"path"`), []byte(`"approved": true, "path"`), 1),
		bytes.Replace(receipt, []byte(`"line"`), []byte(`"line": "forged", "line"`), 1),
		slices.Concat(receipt, receipt),
		receipt[:len(receipt)/2],
	} {
		if got := fault(t, file, vectorKeys(), nil); got.Fault != proof.Unreadable {
			t.Errorf("got %+v for %s", got, file)
		}
	}
	if got := fault(t, receipt, vectorKeys(), must(proof.ParseCheckpoint(vector("checkpoint.json")))); got.Fault != proof.Unrelated {
		t.Errorf("with a kept checkpoint, got %+v", got)
	}
}
