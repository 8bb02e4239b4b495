package proof_test

import (
	"bytes"
	"crypto/elliptic"
	"encoding/asn1"
	"errors"
	"io"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/iotest"

	"github.com/hopgate/hopgate/shared/audit/proof"
)

func at(fault proof.Fault, line int, seq uint64) proof.Error {
	return proof.Error{Fault: fault, Line: line, Seq: seq}
}

// rewrite returns the lines with a change to the checkpoint at an index.
func (l lines) rewrite(at int, change func(*proof.Checkpoint)) lines {
	c := must(proof.ParseCheckpoint(l[at]))
	change(c)
	return l.replace(at, c.Line())
}

// Lines 1-3 are seq 1-3, line 5 is seq 4, and lines 7-10 are seq 5-8. Lines 4, 6 and 11 are checkpoints.
func TestEachKindOfTamperingIsNamed(t *testing.T) {
	empty := newHistory(t)
	h := empty.seal("genuine", 3, 1, 4)
	l := h.lines
	forged := bytes.Replace(l[7], []byte("genuine"), []byte("forged"), 1)
	rehash := func(c *proof.Checkpoint) { c.Leaves[1] = proof.Leaf(bytes.TrimSpace(forged)) }
	workspace, deployment := empty, empty
	workspace.head.Workspace, deployment.head.Deployment = "globex", "two"

	for name, c := range map[string]struct {
		file lines
		want proof.Error
	}{
		"nothing":                 {l, proof.Error{}},
		"an edited event":         {l.replace(7, forged), at(proof.Edited, 8, 6)},
		"after blank lines":       {l.replace(7, forged).with(0, []byte("\n\n")), at(proof.Edited, 10, 6)},
		"a reformatted event":     {l.replace(7, append([]byte(" "), l[7]...)), at(proof.Unreadable, 8, 6)},
		"a deleted event":         {l.without(7, 8), at(proof.Missing, 8, 6)},
		"a deleted last event":    {l.without(9, 10), at(proof.Missing, 10, 8)},
		"an inserted event":       {l.with(7, forged), at(proof.Inserted, 8, 6)},
		"a repeated event":        {l.with(8, l[7]), at(proof.Inserted, 9, 7)},
		"swapped events":          {l.without(8, 9).with(7, l[8]), at(proof.Reordered, 8, 6)},
		"a deleted checkpoint":    {l.without(5, 6), at(proof.Missing, 6, 4)},
		"a repeated checkpoint":   {l.with(6, l[5]), at(proof.Inserted, 7, 4)},
		"a deleted batch":         {l.without(4, 6), at(proof.Missing, 5, 4)},
		"a repeated batch":        {l.with(6, l[:4]...), at(proof.Inserted, 7, 1)},
		"a missing head":          {l[4:], at(proof.Missing, 1, 1)},
		"an unsealed tail":        {l[:10], at(proof.Unsealed, 7, 5)},
		"an appended event":       {l.with(11, forged), at(proof.Unsealed, 12, 6)},
		"an empty file":           {nil, at(proof.Empty, 0, 0)},
		"only blank lines":        {lines{[]byte("\r\n\n")}, at(proof.Empty, 0, 0)},
		"an endless line":         {l.with(4, make([]byte, proof.MaxLineBytes)), at(proof.Unreadable, 5, 4)},
		"endless events":          {l.with(4, bytes.Repeat(l[4], 3*proof.MaxBatchEvents)), at(proof.Unsealed, 5, 4)},
		"another workspace":       {l[:4].with(4, workspace.seal("", 3, 1).lines[4:]...), at(proof.Foreign, 5, 4)},
		"another deployment":      {l[:4].with(4, deployment.seal("", 3, 1).lines[4:]...), at(proof.Foreign, 5, 4)},
		"another history":         {l[:4].with(4, empty.seal("", 3, 1).lines[4:]...), at(proof.Forked, 5, 4)},
		"another key":             {newHistory(t).seal("genuine", 3, 1, 4).lines, at(proof.BadCheckpoint, 4, 1)},
		"no leaves":               {l.rewrite(10, func(c *proof.Checkpoint) { c.Leaves = nil }), at(proof.BadCheckpoint, 11, 5)},
		"the root as a leaf":      {l.rewrite(10, func(c *proof.Checkpoint) { c.Leaves = []proof.Hash{c.Root} }), at(proof.BadCheckpoint, 11, 5)},
		"a claim of pruning":      {l.rewrite(10, func(c *proof.Checkpoint) { c.PrunedThrough = 4 })[6:], at(proof.BadCheckpoint, 5, 5)},
		"an edited salt":          {l.rewrite(10, func(c *proof.Checkpoint) { c.Salt[15]++ }), at(proof.BadCheckpoint, 11, 5)},
		"an edited round path":    {l.rewrite(10, func(c *proof.Checkpoint) { c.RoundPath[6][0]++ }), at(proof.BadCheckpoint, 11, 5)},
		"the twin of a signature": {l.rewrite(10, negateS), at(proof.BadCheckpoint, 11, 5)},
		"an edit with a new leaf": {l.replace(7, forged).rewrite(10, rehash), at(proof.BadCheckpoint, 11, 5)},
		"an edit with a new root": {
			l.replace(7, forged).rewrite(10, func(c *proof.Checkpoint) { rehash(c); c.Root = proof.Root(c.Leaves) }),
			at(proof.BadCheckpoint, 11, 5),
		},
		"a deletion with its leaf": {
			l.rewrite(10, func(c *proof.Checkpoint) { c.Leaves = slices.Delete(c.Leaves, 1, 2) }).without(7, 8),
			at(proof.Edited, 8, 6),
		},
	} {
		if got := fault(t, c.file.file(), h.keys, nil); got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}

func TestTheFirstOfManyForgedSignaturesIsNamed(t *testing.T) {
	h := newHistory(t).seal("genuine", slices.Repeat([]int{1}, 200)...)
	l := h.lines[:len(h.lines)-1] // a later fault, which the reader meets first
	for line := 301; line < len(l); line += 2 {
		l = l.rewrite(line, negateS)
	}
	if got, want := fault(t, l.file(), h.keys, nil), at(proof.BadCheckpoint, 302, 151); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func negateS(c *proof.Checkpoint) {
	var signature struct{ R, S *big.Int }
	must(asn1.Unmarshal(c.Signature, &signature))
	signature.S.Sub(elliptic.P256().Params().N, signature.S)
	c.Signature = must(asn1.Marshal(signature))
}

func TestAnEditToAnyByteNamesItsLine(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	l, keys := linesOf(vector("export.jsonl"))[:8], vectorKeys()
	for i, line := range l {
		for j := range len(line) - 1 {
			flipped, recased := slices.Clone(line), slices.Clone(line)
			flipped[j] ^= 1 << random.IntN(5)
			recased[j] ^= 'a' - 'A'
			edits := [][]byte{flipped, recased, slices.Concat(line[:j], line[j+1:]), slices.Concat(line[:j+1], []byte(" "), line[j+1:])}
			for _, edited := range edits {
				if got := fault(t, l.replace(i, edited).file(), keys, nil); got.Line != i+1 {
					t.Fatalf("line %d as %s: %+v", i+1, edited, got)
				}
			}
		}
	}
}

func TestAnyDeletionInsertionOrSwapIsNamed(t *testing.T) {
	h := newHistory(t).seal("genuine", 3, 1, 4)
	l := h.lines
	// A checkpoint that ends up missing or early may be named by its batch.
	check := func(what string, i, j int, file lines) {
		t.Helper()
		first, last := min(i, j)+1, min(i, j)+1
		if isCheckpoint(l[i]) || isCheckpoint(l[j]) {
			first, last = first-4, max(i, j)+2
		}
		if got := fault(t, file.file(), h.keys, nil); got.Fault == "" || got.Line < first || got.Line > last {
			t.Errorf("%s line %d (%d): %+v", what, i+1, j+1, got)
		}
	}
	for i := range l {
		check("deleting", i, i, l.without(i, i+1))
		for j := range i {
			check("swapping", i, j, l.replace(i, l[j]).replace(j, l[i]))
			check("copying", i, j, l.with(j, l[i]))
		}
		if got := fault(t, l.with(i, l[i]).file(), h.keys, nil); got.Fault != proof.Inserted || got.Line != i+2 {
			t.Errorf("repeating line %d: %+v", i+1, got)
		}
	}
}

func TestPruningExcusesOnlyWhatItCovers(t *testing.T) {
	l := linesOf(vector("export.jsonl"))
	if got, want := fault(t, l[6:].file(), vectorKeys(), nil), at(proof.Missing, 1, 3); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestAKeptCheckpointExposesACutOffTailOrAFork(t *testing.T) {
	early := newHistory(t).seal("genuine", 3)
	middle := early.seal("genuine", 1)
	whole := middle.seal("genuine", 4)
	pruned := whole.seal("genuine", 1)
	pruned.pruned = 4
	pruned = pruned.seal("genuine", 1)
	other := early
	other.head.Workspace = "globex"
	forged := whole.head
	forged.Last++

	for name, c := range map[string]struct {
		file lines
		kept proof.Checkpoint
		want proof.Error
	}{
		"the last":          {whole.lines, whole.head, proof.Error{}},
		"an earlier one":    {whole.lines, early.head, proof.Error{}},
		"a cut-off tail":    {middle.lines, whole.head, at(proof.CutOff, 7, 5)},
		"a shorter fork":    {middle.seal("forged", 1).lines, whole.head, at(proof.Forked, 8, 5)},
		"a longer fork":     {early.seal("forged", 9, 9).lines, whole.head, at(proof.Forked, 14, 5)},
		"another workspace": {whole.lines, other.seal("", 1).head, at(proof.Foreign, 0, 0)},
		"a forged one":      {whole.lines, forged, at(proof.BadCheckpoint, 0, 0)},
		"the last pruned":   {pruned.lines[6:], middle.head, proof.Error{}},
		"one long pruned":   {pruned.lines[6:], early.head, at(proof.Unrelated, 0, 0)},
	} {
		if got := fault(t, c.file.file(), whole.keys, &c.kept); got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}

func TestAFailureToReadIsNotCalledTampering(t *testing.T) {
	h := newHistory(t).seal("genuine", 2000)
	for _, size := range []int{100, 70_000} {
		broken := io.MultiReader(bytes.NewReader(h.lines.file()[:size]), iotest.ErrReader(io.ErrClosedPipe))
		if _, err := proof.Verify(broken, h.keys, nil); !errors.Is(err, io.ErrClosedPipe) {
			t.Errorf("after %d bytes: %v", size, err)
		}
	}
}

func TestTheLargestBatchVerifies(t *testing.T) {
	h := newHistory(t).seal("genuine", proof.MaxBatchEvents)
	if got := fault(t, h.lines.file(), h.keys, nil); got.Fault != "" {
		t.Errorf("got %+v", got)
	}
}

func TestTheErrorReadsAsASentenceAboutTheRecord(t *testing.T) {
	l := linesOf(vector("export.jsonl"))
	for want, file := range map[string]lines{
		"line 3, seq 5: the event was edited": l.replace(2,
			bytes.Replace(l[2], []byte(`"status":403`), []byte(`"status":200`), 1)),
		"line 6: the checkpoint of seq 3 to 7 cannot be trusted: its signature is not valid": l.rewrite(5, negateS),
		"the file holds no records": nil,
	} {
		if _, err := proof.Verify(bytes.NewReader(file.file()), vectorKeys(), nil); err == nil || err.Error() != want {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
