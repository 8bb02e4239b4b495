package proof

import "slices"

// A record is what a verifier remembers of an event's line.
type record struct {
	line int
	seq  uint64 // as claimed
	leaf Hash
}

// A batch is the events that stand before a checkpoint in an export.
type batch []record

// lineOf returns the line of the record at i, or end if the batch is shorter.
func (b batch) lineOf(i, end int) int {
	if i < len(b) {
		return b[i].line
	}
	return end
}

// before counts the events at the start that look like a whole earlier batch:
// numbered in a run that ends before c's, and more than c has room for.
func (b batch) before(c *Checkpoint) int {
	n := 0
	for n < len(b) && b[n].seq == b[0].seq+uint64(n) && b[n].seq < c.First {
		n++
	}
	if n == 0 || b[0].seq == 0 || b[n-1].seq != c.First-1 || len(b) <= c.size() {
		return 0
	}
	return n
}

// match checks the batch against its genuine checkpoint, which is on the given line.
func (b batch) match(c *Checkpoint, line int) error {
	got := make([]Hash, len(b))
	for i, r := range b {
		got[i] = r.leaf
	}
	if Root(c.Leaves) != c.Root {
		return b.blameWithoutLeaves(c, line, Root(got) == c.Root)
	}
	// An inner node passed off as a leaf would give the same root.
	if len(c.Leaves) != c.size() {
		return fail(BadCheckpoint, line, c.First, "the checkpoint of seq %d to %d has %d leaves", c.First, c.Last, len(c.Leaves))
	}
	i := 0
	for i < len(got) && i < len(c.Leaves) && got[i] == c.Leaves[i] {
		i++
	}
	if i == len(got) && i == len(c.Leaves) {
		return nil
	}
	fault := difference(got[i:], c.Leaves[i:])
	return fail(fault, b.lineOf(i, line), c.First+uint64(i), "%s", differences[fault])
}

var differences = map[Fault]string{
	Edited:    "the event was edited",
	Missing:   "the event belongs before this line; it was deleted or moved",
	Inserted:  "the line was inserted, or moved from elsewhere",
	Reordered: "the event belongs on this line; the events were reordered",
}

// difference explains why two runs of leaves differ at their start.
func difference(got, sealed []Hash) Fault {
	if len(got) == 0 {
		return Missing
	} else if len(sealed) == 0 {
		return Inserted
	}
	early, delayed := slices.Contains(sealed, got[0]), slices.Contains(got, sealed[0])
	switch {
	case early && delayed:
		return Reordered
	case early:
		return Missing
	case delayed:
		return Inserted
	}
	return Edited
}

// blameWithoutLeaves narrows down a change as far as it can once the leaves
// have been rewritten too, and only the root and the numbering are left.
func (b batch) blameWithoutLeaves(c *Checkpoint, line int, eventsIntact bool) error {
	if eventsIntact {
		return fail(BadCheckpoint, line, c.First, "the leaves of the checkpoint of seq %d to %d were edited", c.First, c.Last)
	}
	for i := range max(len(b), c.size()) {
		if seq := c.First + uint64(i); i >= len(b) || i >= c.size() || b[i].seq != seq {
			return fail(Edited, b.lineOf(i, line), seq,
				"the numbering breaks here, and the leaves on line %d were rewritten to hide it", line)
		}
	}
	return fail(BadCheckpoint, line, c.First,
		"an event on lines %d to %d was edited, and this checkpoint's leaves were rewritten to hide it", b[0].line, b[len(b)-1].line)
}
